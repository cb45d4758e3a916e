import { episodeCost, type Pricing, trialCost } from "../records/prices.ts";
import { hasEnded, hasVerdict, netTokens, type Trial, UNKNOWN_EPISODE } from "../records/trial.ts";
import type { Measure } from "./arms.ts";
import type { Scale } from "./effects.ts";

/** What arms are compared in: the verdict, which is a rate, or an amount that was spent. */
export interface Metric {
  readonly scale: Scale;
  readonly measure: Measure;
  /** The amount with the trial's abandoned attempts, which the arm may or may not have caused. */
  readonly atMost?: Measure;
}

/** An arm's own rate counts a blank verdict as unresolved, as a leaderboard does. A comparison cannot. */
export const RESOLVED: Metric = {
  scale: "difference",
  measure: (trial) => (hasVerdict(trial) ? Number(trial.outcome === "resolved") : null),
};

export const ROUNDS: Metric = {
  scale: "ratio",
  measure: (trial) => (hasEnded(trial) ? (trial.episode?.rounds ?? null) : null),
};

export const NET_TOKENS = spending(netTokens, ({ episode }) => episode?.tokens.total ?? null);

export function moneyMetric(pricing: Pricing): Metric {
  return spending(
    (trial) => trialCost(trial, pricing),
    (trial) => episodeCost(trial, pricing),
  );
}

/** The trial's abandoned attempts as a trial of their own, so that they are counted and priced as any other. */
export function abandonedPart(trial: Trial): Trial | null {
  if (!trial.abandoned_tokens.total) return null;
  const episode = {
    ...UNKNOWN_EPISODE,
    tokens: trial.abandoned_tokens,
    verifier_tokens: trial.abandoned_verifier_tokens,
  };
  return { ...trial, retrieval: null, shared_with: null, episode };
}

function spending(amount: Measure, ofAgent: Measure): Metric {
  // No agent works for nothing, so a zero is a blank that someone filled in.
  const measure: Measure = (trial) => (hasEnded(trial) && ofAgent(trial) && amount(trial)) || null;
  return {
    scale: "ratio",
    measure,
    atMost(trial) {
      // What --redo set aside was the user's choice.
      const [own, abandoned] = [measure(trial), trial.redone ? null : abandonedPart(trial)];
      return own && own + ((abandoned && amount(abandoned)) ?? 0);
    },
  };
}
