import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { writeAtomic, writeJson } from "../io/disk/atomic.ts";
import { tryLock } from "../io/disk/lock.ts";
import { InputError, messageOf } from "../io/errors.ts";
import { VERSION } from "../io/package.ts";
import { fingerprintOf, type Identity, refuseMixing } from "./identity.ts";
import { type Pricing, pricingOf } from "./prices.ts";
import { ARTIFACTS, type Artifact, readArtifact, readRun, type StoredRun, trialDir } from "./read.ts";
import { differences, FORMAT_VERSION, type Plan, type Run } from "./run.ts";
import { openSpendingLog, type SpendingLog } from "./spending.ts";
import { keyOf, type Trial, type TrialKey } from "./trial.ts";

/** What a command is about to add to a run. */
export interface RunRequest extends Identity {
  readonly runsDir: string;
  readonly name: string;
}

export type Artifacts = Partial<Record<Artifact, string | Uint8Array>>;

/** The one writer of a run folder. */
export interface Store {
  /** The run as it was when opened. */
  readonly stored: StoredRun;
  readonly spending: SpendingLog;
  savePlan(plan: Plan): Promise<void>;
  /** Remembers the prices that are given, and keeps the others. Returns them all. */
  savePrices(given: Pricing): Promise<Pricing>;
  /** The artifacts go first and trial.json last, so a trial on disk always has its files. Gives the trial as stored. */
  save(trial: Trial, artifacts?: Artifacts): Promise<Trial>;
  /** Saves a trial that starts afresh, and moves what its folder held into a subfolder of this name. */
  setAside(trial: Trial, name: string): Promise<Trial>;
  close(): Promise<void>;
}

/** Creates or resumes a run. Refuses a second writer, and anything that would mix unlike results. */
export async function openStore(request: RunRequest): Promise<Store> {
  const dir = runDirOf(request);
  const lock = await tryLock(join(dir, ".lock")).catch((error: unknown) => {
    throw new InputError(`Cannot write to ${dir}: ${messageOf(error)}. Choose another folder with --runs.`);
  });
  if (!lock.held) {
    throw new InputError(`${dir} is in use by ${lock.holder}. Wait for it, or choose another --name.`);
  }
  try {
    if (!existsSync(join(dir, "run.json"))) await writeJson(join(dir, "run.json"), newRun(request), DURABLE);
    const stored = readRun(dir);
    refuseMixing(stored, request);
    const spending = openSpendingLog(dir, stored.trials, request.arms);
    const store: Store = {
      stored,
      spending,
      savePlan: (plan) => writeJson(join(dir, "plan.json"), plan),
      async savePrices(given) {
        const pricing = pricingOf(given, stored.pricing);
        if (differences(pricingOf(stored.pricing), pricing).length > 0)
          await writeJson(join(dir, "prices.json"), pricing);
        return pricing;
      },
      async save(trial, artifacts = {}) {
        const folder = trialDir(dir, keyOf(trial));
        await Promise.all(
          Object.entries(artifacts).map(([name, data]) => writeAtomic(join(folder, name), data, DURABLE)),
        );
        const stamped = { ...trial, fingerprint: stored.run.fingerprint ?? undefined };
        // Only an agent's work is dear enough to wait for the disk.
        await writeJson(join(folder, "trial.json"), stamped, { flush: request.kind === "agent" });
        return stamped;
      },
      async setAside(trial, name) {
        const folder = trialDir(dir, keyOf(trial));
        const files = Object.keys(await readArtifacts(dir, keyOf(trial)));
        for (const file of [...files, "trial.json"]) await cp(join(folder, file), join(folder, name, file));
        const saved = await store.save(trial);
        for (const file of files) await rm(join(folder, file));
        return saved;
      },
      close() {
        spending.close();
        return lock.release();
      },
    };
    return store;
  } catch (error) {
    await lock.release();
    throw error;
  }
}

const DURABLE = { flush: true };

/** All the files beside a trial.json. */
export async function readArtifacts(dir: string, key: TrialKey): Promise<Artifacts> {
  const artifacts: Artifacts = {};
  for (const name of ARTIFACTS) {
    const data = await readArtifact(dir, key, name);
    if (data) artifacts[name] = data;
  }
  return artifacts;
}

export function runDirOf({ runsDir, name }: Pick<RunRequest, "runsDir" | "name">): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it refuses
  if (!name.trim() || name.startsWith(".") || name.length > 120 || /[/\\\x00-\x1f]/.test(name)) {
    throw new InputError(
      `"${name}" cannot name a run. Give --name a plain folder name, and its parent to --runs.`,
    );
  }
  return resolve(runsDir, name);
}

function newRun({ kind, setup, dataset }: RunRequest): Run {
  return {
    format_version: FORMAT_VERSION,
    kind,
    setup,
    dataset,
    fingerprint: fingerprintOf({ setup, dataset }),
    created_at: new Date().toISOString(),
    bench_version: VERSION,
  };
}
