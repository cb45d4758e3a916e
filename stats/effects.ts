import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { normalQuantile } from "./distributions.ts";
import { FEWEST_INSTANCES, type Interval, ratioInterval, studentInterval } from "./intervals.ts";
import { ratioInfluences, standardError } from "./moments.ts";
import { ALPHA, permutationTest, type Repeats, rejects, signFlip } from "./significance.ts";

/** One instance's value in an arm and in its baseline. Where those are means, `repeats` has what they are means of. */
export type Pair = readonly [arm: number, baseline: number, repeats?: Repeats];

/** A rate, from 0 to 1, changes by a difference, and an amount by a ratio. */
export type Scale = "difference" | "ratio";

/** The size of a change from the baseline, with no test. */
export interface Change {
  readonly n: number;
  readonly scale: Scale;
  readonly estimate: number;
  readonly interval: Interval | null;
}

/** How an arm differs from its baseline in one measure, over paired instances. */
export interface Effect extends Change {
  /** How many of them differ between the two. */
  readonly differing: number;
  /** The mean number of trials on an instance, on the side that has fewer. */
  readonly repeats: number;
  readonly arm_mean: number;
  readonly baseline_mean: number;
  /** Of the estimate, or for a ratio of its logarithm. Null for too few instances. */
  readonly standard_error: number | null;
  readonly p: number;
  /** Only for a ratio: the geometric mean of the instances' own ratios, in which a costly instance weighs no more. */
  readonly typical?: Pick<Change, "estimate" | "interval"> | null;
}

const UNCHANGED: Readonly<Record<Scale, number>> = { difference: 0, ratio: 1 };

/** Null without pairs, and for a ratio if either side spent nothing. The interval never shows a change that the test does not. */
export function effectOf(scale: Scale, pairs: readonly Pair[], alpha = ALPHA): Effect | null {
  const change = changeOf(scale, pairs, alpha);
  if (!change) return null;
  const { n, interval } = change;
  const p = pValueOf(pairs);
  const trials = pairs.map(([, , repeats]) => (repeats ? Math.min(repeats[0].length, repeats[1].length) : 1));
  const spread = scale === "ratio" ? ratioInfluences(pairs) : differencesOf(pairs);
  return {
    ...change,
    interval: interval && !rejects(p, alpha) ? takingInNoChange(change, interval, p, alpha) : interval,
    differing: pairs.filter(([arm, baseline]) => arm !== baseline).length,
    repeats: sum(trials) / n,
    arm_mean: sumBy(pairs, ([arm]) => arm) / n,
    baseline_mean: sumBy(pairs, ([, baseline]) => baseline) / n,
    standard_error: n < FEWEST_INSTANCES ? null : standardError(spread),
    p,
    ...(scale === "ratio" && { typical: typicalRatio(pairs) }),
  };
}

export function changeOf(scale: Scale, pairs: readonly Pair[], alpha = ALPHA): Change | null {
  const n = pairs.length;
  if (n === 0) return null;
  if (scale === "ratio") {
    const [tops, bottoms] = [pairs.map(([arm]) => arm), pairs.map(([, baseline]) => baseline)];
    const estimate = sum(tops) / sum(bottoms);
    if (!(estimate > 0 && Number.isFinite(estimate))) return null;
    return { n, scale, estimate, interval: ratioInterval(tops, bottoms, alpha) };
  }
  const differences = differencesOf(pairs);
  const estimate = sum(differences) / n;
  const seen = studentInterval(differences, alpha);
  const unseen = unseenShare(n, alpha);
  return {
    n,
    scale,
    estimate,
    interval: seen && [
      Math.max(-1, Math.min(seen[0], estimate - unseen)),
      Math.min(1, Math.max(seen[1], estimate + unseen)),
    ],
  };
}

/**
 * An approximate interval can leave out no change where the exact test does not. Its near end then goes where the
 * test's own p puts it (Miettinen's test-based limit).
 */
function takingInNoChange(change: Change, [low, high]: Interval, p: number, alpha: number): Interval {
  if (directionOf(change) === 0) return [low, high];
  const beyond = 1 - Math.min(2, normalQuantile(1 - alpha / 2) / Math.abs(normalQuantile(1 - p / 2)));
  const end = change.scale === "ratio" ? change.estimate ** beyond : change.estimate * beyond;
  return [Math.min(low, end), Math.max(high, end)];
}

/**
 * The exact upper bound on the share of a kind of instance that `n` draws all missed. No range of a rate is narrower,
 * since arms that have agreed on every instance so far may still differ on others.
 */
export function unseenShare(n: number, alpha: number): number {
  return 1 - (alpha / 2) ** (1 / n);
}

/** 1 for a rise and -1 for a fall, where the interval leaves out no change. Otherwise 0. */
export function directionOf({ scale, interval }: Pick<Change, "scale" | "interval">): number {
  return interval ? Number(interval[0] > UNCHANGED[scale]) - Number(interval[1] < UNCHANGED[scale]) : 0;
}

/** One trial against the mean of five is a skewed difference even with no effect, so its sign cannot be flipped. */
function pValueOf(pairs: readonly Pair[]): number {
  const even = pairs.every(([, , repeats]) => repeats?.[0].length === repeats?.[1].length);
  if (even) return signFlip(differencesOf(pairs));
  return permutationTest(pairs.map(([arm, baseline, repeats]) => repeats ?? [[arm], [baseline]]));
}

function typicalRatio(pairs: readonly Pair[]): Effect["typical"] {
  const logs = pairs.map(([arm, baseline]) => Math.log(arm) - Math.log(baseline)).filter(Number.isFinite);
  if (logs.length === 0) return null;
  const interval = studentInterval(logs);
  return {
    estimate: Math.exp(sum(logs) / logs.length),
    interval: interval && [Math.exp(interval[0]), Math.exp(interval[1])],
  };
}

function differencesOf(pairs: readonly Pair[]): number[] {
  return pairs.map(([arm, baseline]) => arm - baseline);
}
