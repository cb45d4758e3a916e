import { type Pricing, priceOf, type Spent } from "../../records/prices.ts";
import type { Plan } from "../../records/run.ts";
import type { Trial } from "../../records/trial.ts";
import { NO_TOKENS } from "../../records/usage.ts";
import { compareArms } from "../../stats/compare.ts";
import type { Effect, Scale } from "../../stats/effects.ts";
import { measuredNoise, publishedNoise, smallestDetectable } from "../../stats/power.ts";
import { ALPHA } from "../../stats/significance.ts";
import type { AgentArm } from "./experiment/arm.ts";

/** What a cap buys. */
export interface Budget {
  /** The instances that would be finished within it, those already done included. */
  readonly instances: number;
  /** Where the size of an episode comes from: this run's earlier trials, or the CodeGrep paper's mean. */
  readonly episode_size_from: "run" | "published";
  /** The smallest changes that so many instances would find 80% of the time. Null if they are too few to find any. */
  readonly detectable_cost: number | null;
  readonly detectable_resolve_rate: number | null;
  readonly noise_from: "run" | "published";
}

/** The mean of the CodeGrep paper's baseline (arXiv 2608.05886). */
const PUBLISHED_EPISODE_TOKENS = 631_000;

/** What an arm's episode is taken to spend while there is no trial to go by. All of it is priced as an uncached prompt. */
export function publishedEpisode({ identity, model }: AgentArm): Spent {
  const tokens = { ...NO_TOKENS, prompt: PUBLISHED_EPISODE_TOKENS, total: PUBLISHED_EPISODE_TOKENS };
  const [rates] = model?.rates ?? [];
  return { arm: identity, tokens: { ...tokens, list_cost: rates && priceOf(tokens, rates) } };
}

/** How many jobs, in order, fit into what is left of a cap. */
export function jobsWithin(costs: readonly number[], left: number): number {
  let spent = 0;
  const first = costs.findIndex((cost) => {
    spent += cost;
    return cost > 0 && spent > left;
  });
  return first === -1 ? costs.length : first;
}

/** What `instances` instances could detect, for the noisiest arm. */
export function detectableWith(
  instances: number,
  trials: readonly Trial[],
  { arms, repeats }: Plan,
  pricing: Pricing,
): Pick<Budget, "detectable_cost" | "detectable_resolve_rate" | "noise_from"> {
  const verdicts = compareArms({ trials, plan: null }, { pricing });
  const noisiest = (effects: readonly (Effect | null)[]): number =>
    Math.max(0, ...effects.map((effect) => measuredNoise(effect)?.deviation ?? 0));
  const cost = noisiest(verdicts.map((verdict) => verdict[verdict.cost_in].effect));
  const rate = noisiest(verdicts.map(({ resolve_rate }) => resolve_rate.effect));
  const smallest = (scale: Scale, deviation: number): number | null =>
    smallestDetectable(
      cost ? { scale, deviation, repeats } : publishedNoise(scale, repeats),
      instances,
      ALPHA / Math.max(1, arms.length - 1),
    );
  return {
    detectable_cost: smallest("ratio", cost),
    detectable_resolve_rate: smallest("difference", rate),
    noise_from: cost ? "run" : "published",
  };
}
