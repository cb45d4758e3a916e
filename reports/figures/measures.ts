import type { Pricing } from "../../records/prices.ts";
import { hasEnded, isGraded, type Trial } from "../../records/trial.ts";
import { type FileScore, scoreFiles } from "../../retrievers/metrics.ts";
import type { Measure } from "../../stats/arms.ts";
import { moneyMetric, NET_TOKENS, ROUNDS } from "../../stats/metrics.ts";

/** What arms are compared in. A trial that waits for its verdict has no rounds or tokens to compare. */
export const MEASURES = {
  resolved: (trial) => (isGraded(trial) ? Number(isResolved(trial)) : null),
  unresolved: (trial) => (isGraded(trial) ? Number(!isResolved(trial)) : null),
  rounds: ROUNDS.measure,
  tokens: (trial) => (hasEnded(trial) && trial.episode?.tokens.total) || null,
  netTokens: NET_TOKENS.measure,
  retrieverTokens: (trial) => trial.retrieval?.tokens.total ?? null,
  firstPrompt: (trial) => (hasEnded(trial) ? (trial.episode?.first_prompt_tokens ?? null) : null),
  precision: (trial) => scoreOf(trial)?.precision ?? null,
  recall: (trial) => scoreOf(trial)?.recall ?? null,
} satisfies Record<string, Measure>;

export function moneyAt(pricing: Pricing): Measure {
  return moneyMetric(pricing).measure;
}

export function isResolved(trial: Trial): boolean {
  return trial.outcome === "resolved";
}

function scoreOf({ retrieval, instance }: Trial): FileScore | null {
  return retrieval && instance.gold_files.length ? scoreFiles(retrieval.files, instance.gold_files) : null;
}
