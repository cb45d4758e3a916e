import type { LineRange } from "../../records/trial.ts";
import { fScore, scoreFiles } from "../../retrievers/metrics.ts";

export const REWARD_VERSIONS = ["v1", "v2", "v3"] as const;
export type RewardVersion = (typeof REWARD_VERSIONS)[number];

/** A retriever's answer, or the target that it is held to. */
export interface Locations {
  readonly files: readonly string[];
  readonly line_ranges?: readonly LineRange[];
}

export interface RetrievalRollout {
  readonly answer: Locations;
  readonly target: Locations;
  readonly tool_calls: number;
  /** Model replies, the answering one included. */
  readonly turns: number;
}

export interface RetrievalReward {
  readonly reward: number;
  /** What this rollout's advantage is multiplied by. v2 and v3 apply efficiency here, not to the reward. */
  readonly advantage_scale: number;
  readonly file_f05: number;
  readonly range_f05: number;
  readonly calls_per_turn: number;
}

/** CodeGrep's rewards (arXiv 2608.05886). v3 is the one that its best model was trained with. */
export function retrievalReward(rollout: RetrievalRollout, version: RewardVersion = "v3"): RetrievalReward {
  const { answer, target, tool_calls, turns } = rollout;
  const file_f05 = answer.files.length + target.files.length ? scoreFiles(answer.files, target.files).f05 : 1;
  const range_f05 = rangeScore(answer.line_ranges ?? [], target.line_ranges ?? []);
  const calls_per_turn = turns && tool_calls / turns;
  const parts = { file_f05, range_f05, calls_per_turn };
  const quality = version === "v3" ? file_f05 : (file_f05 + range_f05) / 2;
  const load = calls_per_turn / EFFICIENT_CALLS;
  if (version === "v1") return { reward: quality / Math.max(1, load), advantage_scale: 1, ...parts };
  return { reward: load > 0 ? quality : 0, advantage_scale: Math.sqrt(Math.min(load, 1)), ...parts };
}

/** Per turn. v1 punishes more than this; v2 and v3 learn less from fewer. */
const EFFICIENT_CALLS = 4;

/** Each answered range in turn takes the free target that it covers most of, if that is at least half. */
function rangeScore(answered: readonly LineRange[], targets: readonly LineRange[]): number {
  if (answered.length === 0 || targets.length === 0) return Number(answered.length === targets.length);
  const free = [...targets];
  for (const range of answered) {
    const shares = free.map((target) => shareCovered(target, range));
    const best = shares.reduce((most, share) => Math.max(most, share), 0);
    if (best >= 0.5) free.splice(shares.indexOf(best), 1);
  }
  const matched = targets.length - free.length;
  return fScore(matched / answered.length, matched / targets.length);
}

function shareCovered(target: LineRange, by: LineRange): number {
  if (target.path !== by.path) return 0;
  const overlap = Math.min(target.end_line, by.end_line) - Math.max(target.start_line, by.start_line) + 1;
  return overlap / (target.end_line - target.start_line + 1);
}
