import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { normalCdf, normalQuantile, studentQuantile } from "./distributions.ts";
import { ratioInfluences, standardError } from "./moments.ts";
import { resampledSums } from "./resampling/bootstrap.ts";
import { subsetSums } from "./resampling/subsets.ts";
import { ALPHA } from "./significance.ts";

/** A confidence interval, of at least 95%. */
export type Interval = readonly [low: number, high: number];

/** Below this, resampling says nothing about the instances that were not drawn. */
export const FEWEST_INSTANCES = 5;

const Z = normalQuantile(0.975);

export function wilson(rate: number, n: number): Interval {
  const centre = (rate + Z ** 2 / (2 * n)) / (1 + Z ** 2 / n);
  const half = (Z * Math.sqrt((rate * (1 - rate)) / n + Z ** 2 / (4 * n ** 2))) / (1 + Z ** 2 / n);
  return [Math.max(0, centre - half), Math.min(1, centre + half)];
}

/**
 * Wilson's interval for the mean of per-instance rates. Repeats of an instance are not independent, so it
 * counts as many trials as would give the variance seen between instances (Kish's effective sample size).
 */
export function rateInterval(rates: readonly number[], trials: number): Interval {
  const rate = sum(rates) / rates.length;
  const effective = (rate * (1 - rate)) / standardError(rates) ** 2 || 0;
  return wilson(rate, Math.min(trials, Math.max(rates.length, effective)));
}

/**
 * The percentile interval of a statistic's resampled values, widened for a sample of `n` as a t interval is
 * (Hesterberg's expanded percentile interval, The American Statistician 69(4), 2015).
 * Null when the sample is too small, or the statistic has no finite value in too many resamples.
 */
export function percentileInterval(values: ArrayLike<number>, n: number, alpha = ALPHA): Interval | null {
  if (n < FEWEST_INSTANCES) return null;
  const tail = normalCdf(-Math.sqrt(n / (n - 1)) * studentQuantile(1 - alpha / 2, n - 1));
  const sorted = Float64Array.from(values).sort();
  const cut = Math.floor(tail * sorted.length);
  const [low = Number.NaN, high = Number.NaN] = [sorted[cut], sorted.at(-1 - cut)];
  return Number.isFinite(low) && Number.isFinite(high) ? [low, high] : null;
}

/** For the mean of shares. If they are all alike, resampling shows no doubt at all, so it is Wilson's. */
export function meanInterval(shares: readonly number[]): Interval | null {
  const means = resampledSums(shares).map((total) => total / shares.length);
  const interval = percentileInterval(means, shares.length);
  return interval && interval[0] === interval[1] ? wilson(interval[0], shares.length) : interval;
}

/** Student's interval for a mean. */
export function studentInterval(values: readonly number[], alpha = ALPHA): Interval | null {
  const n = values.length;
  if (n < FEWEST_INSTANCES) return null;
  const [centre, half] = [sum(values) / n, studentQuantile(1 - alpha / 2, n - 1) * standardError(values)];
  return [centre - half, centre + half];
}

/** Random subsets are too few to place an end further out than this. */
const LEAST_ALPHA = 0.002;

/**
 * For the ratio of two paired sums: the values that the sign-flip test does not reject. Its ends are quantiles of the
 * same ratio over subsets of the instances (Hartigan, J. Am. Stat. Assoc. 64(328), 1969).
 */
export function subsetInterval(
  tops: readonly number[],
  bottoms: readonly number[],
  alpha: number,
): Interval | null {
  if (tops.length < FEWEST_INSTANCES) return null;
  const [ratios, below] = [subsetSums(tops), subsetSums(bottoms)];
  for (let at = 0; at < ratios.length; at++) ratios[at] = (ratios[at] ?? 0) / (below[at] ?? 0);
  ratios.sort();
  // An empty subset has no ratio, and sorts last.
  const count = ratios.findLastIndex((ratio) => !Number.isNaN(ratio)) + 1;
  const placed = Math.max(alpha, LEAST_ALPHA);
  const cut = Math.max(1, Math.floor((placed / 2) * (count + 1)));
  const [low = Number.NaN, high = Number.NaN] = [ratios[cut - 1], ratios[count - cut]];
  if (!Number.isFinite(low) || !Number.isFinite(high)) return null;

  const centre = sum(tops) / sum(bottoms);
  const further = normalQuantile(1 - alpha / 2) / normalQuantile(1 - placed / 2);
  return withinSeen(
    [low - (centre - low) * (further - 1), high + (high - centre) * (further - 1)],
    tops,
    bottoms,
  );
}

/**
 * For a ratio of amounts. A sample tends to miss the few very long episodes, so the interval also takes in Student's
 * 95% one for the ratio's logarithm, lengthened on the side of the heavy tail by Hall's transformation
 * (J. R. Stat. Soc. B 54(1), 1992).
 */
export function ratioInterval(
  tops: readonly number[],
  bottoms: readonly number[],
  alpha: number,
): Interval | null {
  const tested = subsetInterval(tops, bottoms, alpha);
  const influences = ratioInfluences(tops.map((top, at) => [top, bottoms[at] ?? 0]));
  const skew = sumBy(influences, (x) => x ** 3) / sumBy(influences, (x) => x ** 2) ** 1.5;
  if (!tested || !(Math.abs(skew) > 1e-6)) return tested;
  const t = studentQuantile(0.975, tops.length - 1);
  const endAt = (quantile: number): number => {
    const errors = (3 / skew) * (Math.cbrt(1 + skew * (quantile - skew / 6)) - 1);
    return (
      (sum(tops) / sum(bottoms)) *
      Math.exp(-Math.max(-2 * t, Math.min(2 * t, errors)) * standardError(influences))
    );
  };
  return withinSeen([Math.min(tested[0], endAt(t)), Math.max(tested[1], endAt(-t))], tops, bottoms);
}

/** No mix of these instances has a ratio beyond that of the most extreme one. */
function withinSeen([low, high]: Interval, tops: readonly number[], bottoms: readonly number[]): Interval {
  const own = Float64Array.from(tops, (top, at) => top / (bottoms[at] ?? 0))
    .filter((ratio) => !Number.isNaN(ratio))
    .sort();
  return [Math.max(low, own[0] ?? low), Math.min(high, own.at(-1) ?? high)];
}
