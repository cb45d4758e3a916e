import { normalQuantile } from "./distributions.ts";
import { FEWEST_INSTANCES, type Interval, meanInterval, percentileInterval } from "./intervals.ts";
import { standardError, sum } from "./moments.ts";
import { resampledSums } from "./resample.ts";
import { ALPHA, holm, signFlip } from "./significance.ts";

/** One instance's value in an arm and in its baseline. */
export type Pair = readonly [arm: number, baseline: number];

/** How an arm differs from its baseline in one measure, over paired instances. */
export interface Effect {
  readonly n: number;
  readonly arm_mean: number;
  readonly baseline_mean: number;
  /** A rate changes by a difference, and an amount by a ratio. */
  readonly scale: "difference" | "ratio";
  readonly estimate: number;
  readonly interval: Interval | null;
  /** Of the estimate, or for a ratio of its logarithm. Null for too few instances. */
  readonly standard_error: number | null;
  readonly p: number;
}

/** An effect as one of several that are tested together. */
export interface TestedEffect extends Effect {
  readonly p_holm: number;
  /** The least change found 80% of the time: a difference, or for a ratio a share such as 0.12. */
  readonly detectable: number | null;
}

/** For values from 0 to 1. Null when there are no pairs. */
export function differenceOfRates(pairs: readonly Pair[]): Effect | null {
  const n = pairs.length;
  if (n === 0) return null;
  const differences = differencesOf(pairs);
  const estimate = sum(differences) / n;
  const resampled = meanInterval(differences);
  // A bootstrap cannot draw what it has not seen: arms that agree on every instance would get [0, 0].
  // This is the exact upper bound on the share of a kind of instance that n draws all missed.
  const unseen = 1 - (ALPHA / 2) ** (1 / n);
  return {
    ...meansOf(pairs),
    scale: "difference",
    estimate,
    interval: resampled && [
      Math.max(-1, Math.min(resampled[0], estimate - unseen)),
      Math.min(1, Math.max(resampled[1], estimate + unseen)),
    ],
    standard_error: n < FEWEST_INSTANCES ? null : standardError(differences),
    p: signFlip(differences),
  };
}

/** Null when there are no pairs, or either side spent nothing. */
export function ratioOfMeans(pairs: readonly Pair[]): Effect | null {
  const means = meansOf(pairs);
  const { n, arm_mean, baseline_mean } = means;
  if (!(arm_mean > 0 && baseline_mean > 0)) return null;
  const baselines = resampledSums(pairs.map(([, baseline]) => baseline));
  const ratios = resampledSums(pairs.map(([arm]) => arm)).map((total, at) => total / (baselines[at] ?? 0));
  // The delta method: to first order, the ratio's logarithm moves as the mean of these does.
  const influences = pairs.map(([arm, baseline]) => arm / arm_mean - baseline / baseline_mean);
  return {
    ...means,
    scale: "ratio",
    estimate: arm_mean / baseline_mean,
    interval: percentileInterval(ratios, n),
    standard_error: n < FEWEST_INSTANCES ? null : standardError(influences),
    p: signFlip(differencesOf(pairs)),
  };
}

/** Corrects a family of effects for being tested together. Nulls keep their places and do not count. */
export function testTogether(effects: readonly (Effect | null)[]): (TestedEffect | null)[] {
  const family = effects.filter((effect) => effect !== null);
  const adjusted = holm(family.map((effect) => effect.p));
  return effects.map(
    (effect) =>
      effect && {
        ...effect,
        p_holm: adjusted[family.indexOf(effect)] ?? 1,
        detectable: detectable(effect, ALPHA / family.length),
      },
  );
}

/** 1 for a rise and -1 for a fall, when the corrected test and the interval agree on it. Otherwise 0. */
export function directionOf({ scale, interval, p_holm }: TestedEffect): -1 | 0 | 1 {
  if (!interval || p_holm >= ALPHA) return 0;
  const unchanged = scale === "ratio" ? 1 : 0;
  if (interval[0] > unchanged) return 1;
  return interval[1] < unchanged ? -1 : 0;
}

function detectable({ scale, standard_error, n }: Effect, alpha: number): number | null {
  // Even if every instance agrees, a sign-flip test cannot go below 2 / 2^n.
  if (standard_error === null || 2 ** (1 - n) >= alpha) return null;
  const z = normalQuantile(1 - alpha / 2) + normalQuantile(0.8);
  if (scale === "ratio") return Math.expm1(z * standard_error);
  // A difference of d takes d * n discordant instances, which are noise of their own: d >= z * sqrt(d / n).
  const least = Math.max(z * standard_error, z ** 2 / n);
  return least < 1 ? least : null;
}

function meansOf(pairs: readonly Pair[]): Pick<Effect, "n" | "arm_mean" | "baseline_mean"> {
  const n = pairs.length;
  return {
    n,
    arm_mean: sum(pairs.map(([arm]) => arm)) / n,
    baseline_mean: sum(pairs.map(([, baseline]) => baseline)) / n,
  };
}

function differencesOf(pairs: readonly Pair[]): number[] {
  return pairs.map(([arm, baseline]) => arm - baseline);
}
