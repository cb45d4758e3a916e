import {
  flagsOf,
  hasEnded,
  OUT_OF_STEP,
  RETRIEVER_ERROR,
  type Trial,
  UNKNOWN_VERDICT,
} from "../records/trial.ts";
import type { Metric } from "./metrics.ts";

/** The flags by which something other than the agent may have decided the whole episode. */
const EPISODE_FLAGS = ["prompt_truncated", "model_changed", "read_installed_copy", OUT_OF_STEP] as const;

/** The flags that put only the verdict in doubt. `network_dependent` is not one, since it holds for every arm alike. */
const VERDICT_FLAGS = [
  "forged_output",
  "test_patch_failed",
  "touches_test_config",
  "environment_failure",
  "unparsable_log",
  "memory_limit",
  "process_limit",
  "log_truncated",
  "patch_too_large",
] as const;

/** Why a figure is in doubt. `missing` is a trial that the other arm has, and this one should. */
export type Cause =
  | "error"
  | "pending"
  | "missing"
  | "refused"
  | "not_reached"
  | "unknown_cost"
  | "abandoned"
  | typeof UNKNOWN_VERDICT
  | (typeof EPISODE_FLAGS)[number]
  | (typeof VERDICT_FLAGS)[number];

/** The trials of one arm that are in doubt for one cause. */
export interface Doubt {
  readonly arm: string;
  readonly cause: Cause;
  readonly trials: number;
  readonly instances: readonly string[];
}

/** Null if the trial's figure is known. */
export function causeOfDoubt(trial: Trial, { scale, measure, atMost = measure }: Metric): Cause | null {
  if (!hasEnded(trial)) return trial.outcome === "error" ? "error" : "pending";
  if (trial.episode?.stop_reason === "refused") return "refused";
  if (wasNotReached(trial)) return "not_reached";
  const flags = flagsOf(trial);
  const flag = (scale === "ratio" ? EPISODE_FLAGS : ALL_FLAGS).find((each) => flags.includes(each));
  if (flag) return flag;
  const value = measure(trial);
  if (value === null) return scale === "ratio" ? "unknown_cost" : UNKNOWN_VERDICT;
  return atMost(trial) === value ? null : "abandoned";
}

const ALL_FLAGS = [...EPISODE_FLAGS, ...VERDICT_FLAGS];

/** Why an arm's trials are no test of it at all. Null if it took effect, or may have. */
export function whyNoEffect(trials: readonly Trial[]): string | null {
  const ended = trials.filter(hasEnded);
  if (ended.length > 0 && ended.every(wasNotReached)) return "its change never reached the model";
  if (ended.length > 0 && ended.every((trial) => flagsOf(trial).includes(RETRIEVER_ERROR)))
    return "its retriever failed on every instance";
  const calls = trials.flatMap(({ retrieval }) => retrieval?.tools?.calls ?? []);
  return calls.length > 0 && calls.every(({ error }) => error) ? "every call of its tools failed" : null;
}

function wasNotReached({ episode }: Trial): boolean {
  return !!episode?.effects && Object.values(episode.effects).some(({ reached }) => reached === false);
}
