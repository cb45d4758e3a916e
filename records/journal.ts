import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "es-toolkit/util/attempt";
import { z } from "zod";
import { livenessOf, thisProcess } from "../io/disk/owner.ts";
import { tryJson } from "../io/read/json.ts";
import { trialDir } from "./read.ts";
import { Step } from "./trajectory.ts";
import type { TrialKey } from "./trial.ts";
import { addTokens, NO_TOKENS, Tokens } from "./usage.ts";

// A trial's live.jsonl holds what it has done since trial.json was last saved, and goes when that is saved again. So
// a run can be watched, and what a killed process had spent is not lost.

const Entry = z.object({
  /** A search or an episode begins. This names the process that writes the run. */
  started_by: z.string().optional(),
  tokens: Tokens.optional(),
  /** A step comes again once its calls have their results. */
  steps: z.array(Step).optional(),
});
type Entry = z.infer<typeof Entry>;

export interface Journal {
  /** Whether the process that began the latest attempt still runs. */
  readonly running: boolean;
  /** Of all its attempts. */
  readonly tokens: Tokens;
  /** The latest attempt's trajectory so far. */
  readonly steps: readonly Step[];
}

export function startJournal(dir: string, key: TrialKey): void {
  mkdirSync(trialDir(dir, key), { recursive: true });
  addToJournal(dir, key, { started_by: thisProcess() });
}

export function addToJournal(dir: string, key: TrialKey, entry: Entry): void {
  try {
    // The line break comes first, so that a line which a kill cut short spoils no other.
    appendFileSync(pathOf(dir, key), `\n${JSON.stringify(entry)}`);
  } catch {
    // On a full disk, saving the trial fails too, and that stops the run.
  }
}

export function removeJournal(dir: string, key: TrialKey): void {
  rmSync(pathOf(dir, key), { force: true });
}

/** Undefined for a trial that has done nothing since it was saved. */
export function readJournal(dir: string, key: TrialKey): Journal | undefined {
  const entries = attempt(() => readFileSync(pathOf(dir, key), "utf8"))[1]
    ?.split("\n")
    .flatMap((line) => tryJson(Entry, line) ?? []);
  if (!entries) return undefined;
  const latest = entries.slice(
    Math.max(
      0,
      entries.findLastIndex(({ started_by }) => started_by),
    ),
  );
  const steps = new Map(latest.flatMap(({ steps = [] }) => steps).map((step) => [step.step_id, step]));
  return {
    running: livenessOf(latest[0]?.started_by ?? "") !== "dead",
    tokens: entries.flatMap(({ tokens }) => tokens ?? []).reduce(addTokens, NO_TOKENS),
    steps: [...steps.values()],
  };
}

function pathOf(dir: string, key: TrialKey): string {
  return join(trialDir(dir, key), "live.jsonl");
}
