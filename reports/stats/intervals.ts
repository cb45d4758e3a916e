import { normalCdf, normalQuantile, studentQuantile } from "./distributions.ts";
import { standardError, sum } from "./moments.ts";
import { resampledSums } from "./resample.ts";

/** A 95% confidence interval. */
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
export function percentileInterval(values: ArrayLike<number>, n: number): Interval | null {
  if (n < FEWEST_INSTANCES) return null;
  const tail = normalCdf(-Math.sqrt(n / (n - 1)) * studentQuantile(0.975, n - 1));
  const sorted = Float64Array.from(values).sort();
  const cut = Math.floor(tail * sorted.length);
  const [low = Number.NaN, high = Number.NaN] = [sorted[cut], sorted.at(-1 - cut)];
  return Number.isFinite(low) && Number.isFinite(high) ? [low, high] : null;
}

export function meanInterval(values: readonly number[]): Interval | null {
  const means = resampledSums(values).map((total) => total / values.length);
  return percentileInterval(means, values.length);
}
