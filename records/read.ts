import { existsSync, readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { range } from "es-toolkit/math/range";
import { z } from "zod";
import { codeOf, InputError, messageOf } from "../io/errors.ts";
import { tryJsonFile } from "../io/read/json.ts";
import { describeIssues } from "../io/read/rows.ts";
import { didYouMean } from "../io/suggest.ts";
import { armFolder, BASELINE } from "./arm.ts";
import { refusePooled } from "./identity.ts";
import { Pricing } from "./prices.ts";
import { FORMAT_VERSION, Plan, Run } from "./run.ts";
import { Trajectory } from "./trajectory.ts";
import { isGraded, keyOf, Trial, type TrialKey, trialId } from "./trial.ts";

/** The files that may lie beside a trial.json. */
export const ARTIFACTS = ["trajectory.json", "patch.diff", "test_output.txt"] as const;
export type Artifact = (typeof ARTIFACTS)[number];

/** A run folder as it stands. Reading takes no lock, so it works on a run in progress. */
export interface StoredRun {
  readonly name: string;
  readonly dir: string;
  readonly run: Run;
  readonly plan: Plan | null;
  /** The prices that it was last given. */
  readonly pricing?: Pricing;
  readonly trials: readonly Trial[];
  /** Trial files that could not be read. The next `bench run` does those trials again. */
  readonly damaged: readonly { readonly path: string; readonly problem: string }[];
}

export function readRun(folder: string): StoredRun {
  const dir = resolve(folder);
  const run = readRunRecord(dir);
  const trials: Trial[] = [];
  const damaged: { path: string; problem: string }[] = [];
  // Synchronous on purpose: for thousands of small files it is several times faster than promises.
  for (const path of foldersIn(join(dir, "trials")).flatMap(foldersIn).flatMap(foldersIn)) {
    const file = join(path, "trial.json");
    try {
      const trial = Trial.parse(JSON.parse(readFileSync(file, "utf8")));
      if (trialDir(dir, keyOf(trial)) !== path) throw new Error("it belongs to another trial's folder");
      trials.push(trial);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") damaged.push({ path: file, problem: problemOf(error) });
    }
  }
  refusePooled(dir, run, trials);
  const plan = tryJsonFile(Plan, join(dir, "plan.json")) ?? null;
  const pricing = { ...tryJsonFile(Pricing, join(dir, "prices.json")), pricedModel: run.setup?.model?.name };
  return { name: basename(dir), dir, run, plan, pricing, trials, damaged };
}

export function readRunRecord(dir: string): Run {
  const path = join(dir, "run.json");
  let version: unknown;
  try {
    const value = JSON.parse(readFileSync(path, "utf8"));
    version = value?.format_version;
    return Run.parse(value);
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new InputError(`${dir} is not a run: it has no run.json.`);
    if (typeof version === "number" && version > FORMAT_VERSION) {
      throw new InputError(`${dir} has format ${version}, from a newer codegrep-bench. Upgrade to open it.`);
    }
    throw new InputError(`${path} is damaged (${problemOf(error)}). Restore it from a copy.`);
  }
}

/** The folders of the runs under `runsDir`, in order of name. */
export function listRuns(runsDir: string): string[] {
  return foldersIn(resolve(runsDir)).filter((dir) => existsSync(join(dir, "run.json")));
}

/** The folder of a run, given as a name under `runsDir` or as a path. */
export function findRun(nameOrPath: string, runsDir: string): string {
  const found = [resolve(runsDir, nameOrPath), resolve(nameOrPath)].find((dir) =>
    existsSync(join(dir, "run.json")),
  );
  if (found) return found;
  const names = listRuns(runsDir).map((dir) => basename(dir));
  const hint = names.length ? ` It holds: ${names.join(", ")}.` : " Point --runs at the folder of your runs.";
  throw new InputError(
    `There is no run "${nameOrPath}" in ${runsDir}.${didYouMean(nameOrPath, names) || hint}`,
  );
}

/** The planned trials that have no result yet: never started, waiting for a verdict, or ended in an error. */
export function unfinishedTrials({ run, plan, trials }: StoredRun): TrialKey[] {
  const isDone = (trial: Trial): boolean =>
    run.kind === "retrieval" ? trial.retrieval !== null : run.kind === "imported" || isGraded(trial);
  const done = new Set(trials.filter(isDone).map((trial) => trialId(keyOf(trial))));
  return allTrials({ plan, trials }).filter((key) => !done.has(trialId(key)));
}

/** The trials that are planned, and then any others that are stored. */
export function allTrials({ plan, trials }: Pick<StoredRun, "plan" | "trials">): TrialKey[] {
  return uniqBy([...(plan ? plannedTrials(plan) : []), ...trials.map(keyOf)], trialId);
}

/** An arm that --until-clear has stopped needs no further instances, and the baseline none once all have stopped. */
export function plannedTrials(plan: Plan): TrialKey[] {
  const stopOf = (arm: string): number => {
    const rule = plan.until_clear?.[arm];
    return rule?.stop && !rule.continued ? rule.stop.instances : Infinity;
  };
  const others = plan.arms.filter((arm) => arm !== BASELINE);
  const lengthOf = (arm: string): number =>
    arm === BASELINE && others.length > 0 ? Math.max(...others.map(stopOf)) : stopOf(arm);
  return plan.instances.flatMap((instance_id, place) =>
    range(1, plan.repeats + 1).flatMap((repeat) =>
      plan.arms.filter((arm) => place < lengthOf(arm)).map((arm) => ({ arm, instance_id, repeat })),
    ),
  );
}

/** One of the files beside a trial.json, or null if the trial has none. */
export async function readArtifact(runDir: string, key: TrialKey, name: Artifact): Promise<Buffer | null> {
  try {
    return await readFile(join(trialDir(runDir, key), name));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw error;
  }
}

/** Undefined if the trial has none, or a damaged one. */
export function readTrajectory(runDir: string, key: TrialKey): Trajectory | undefined {
  return tryJsonFile(Trajectory, join(trialDir(runDir, key), "trajectory.json"));
}

export function trialDir(runDir: string, key: TrialKey): string {
  return join(runDir, "trials", armFolder(key.arm), key.instance_id, String(key.repeat));
}

function foldersIn(dir: string): string[] {
  try {
    return readdirSync(dir, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() || entry.isSymbolicLink())
      .map((entry) => join(dir, entry.name))
      .sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

function problemOf(error: unknown): string {
  return error instanceof z.ZodError ? describeIssues(error) : messageOf(error);
}
