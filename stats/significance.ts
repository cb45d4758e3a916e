import { sum } from "es-toolkit/math/sum";
import { fairCoinCdf } from "./distributions.ts";
import { fillRandom } from "./resampling/random.ts";
import { MOST_ENUMERATED, RANDOM_DRAWS, subsetSums } from "./resampling/subsets.ts";

export const ALPHA = 0.05;

/** Whether a test finds a change at this error rate. The least p that random draws can give counts at any rate. */
export function rejects(p: number, alpha: number): boolean {
  return p < alpha || p === 1 / (RANDOM_DRAWS + 1) || p === 2 / (RANDOM_DRAWS + 1);
}

/** McNemar's exact test, two-sided, from the two counts of discordant pairs. */
export function mcnemar(onlyFirst: number, onlySecond: number): number {
  if (Math.abs(onlyFirst - onlySecond) <= 1) return 1;
  return 2 * fairCoinCdf(Math.min(onlyFirst, onlySecond), onlyFirst + onlySecond);
}

/**
 * The two-sided sign-flip test of paired differences: how often swapping the arms within instances at random
 * gives a total this far from 0. For differences that are all of one size, it is McNemar's exact test.
 */
export function signFlip(differences: readonly number[]): number {
  const moved = differences.filter((difference) => difference !== 0);
  const sizes = moved.map(Math.abs);
  if (new Set(sizes).size <= 1) {
    const gains = moved.filter((difference) => difference > 0).length;
    return mcnemar(gains, moved.length - gains);
  }
  // A tie must count as one, whichever way its sum was rounded.
  const observed = Math.abs(sum(moved)) - 1e-12 * sum(sizes);
  const [total, flipped] = [sum(sizes), subsetSums(sizes)];
  let asExtreme = 0;
  for (let i = 0; i < flipped.length; i++)
    if (Math.abs(total - 2 * (flipped[i] ?? 0)) >= observed) asExtreme++;
  // The signs that were observed count as one of the random ones, so that p is never 0.
  return sizes.length <= MOST_ENUMERATED
    ? asExtreme / flipped.length
    : (asExtreme + 1) / (flipped.length + 1);
}

/** One instance's values in an arm and in its baseline, one for each trial. */
export type Repeats = readonly [arm: readonly number[], baseline: readonly number[]];

/**
 * The sign-flip test for uneven repeats: each instance's trials are dealt to the two arms at random, in the numbers
 * that they had. The totals are then skewed, so p is twice the smaller tail.
 */
export function permutationTest(instances: readonly Repeats[]): number {
  const totals = new Float64Array(RANDOM_DRAWS);
  let [observed, size, draws] = [0, 0, 0];
  // In one order whichever side is the baseline, so that swapping them changes nothing.
  const side = Math.sign(instances.map(([arm, other]) => other.length - arm.length).find(Boolean) ?? 1);
  for (const sides of instances) {
    const [first, second] = side > 0 ? sides : [sides[1], sides[0]];
    const pool = Float64Array.from([...first, ...second]);
    if (pool.every((value) => value === pool[0])) continue;
    // The difference of the means is this times the first side's sum, less a constant.
    const weight = 1 / first.length + 1 / second.length;
    observed += weight * sum(first);
    size += weight * sum([...pool].map(Math.abs));
    const picks = first.map(() => new Uint32Array(RANDOM_DRAWS));
    for (const words of picks) fillRandom(words, RANDOM_DRAWS * draws++);
    addRandomDeals(totals, pool, picks, weight);
  }
  const tie = 1e-12 * size;
  const tails = [(total: number) => total >= observed - tie, (total: number) => total <= observed + tie];
  const smaller = Math.min(...tails.map((inTail) => totals.filter(inTail).length));
  return Math.min(1, (2 * (smaller + 1)) / (RANDOM_DRAWS + 1));
}

/** Adds to each total a draw from the pool without replacement, of one value for each column of random words. */
function addRandomDeals(
  totals: Float64Array,
  pool: Float64Array,
  picks: readonly Uint32Array[],
  weight: number,
): void {
  for (let deal = 0; deal < totals.length; deal++) {
    let dealt = 0;
    for (let place = 0; place < picks.length; place++) {
      const from = place + (((picks[place]?.[deal] ?? 0) * (pool.length - place) * 2 ** -32) | 0);
      const value = pool[from] ?? 0;
      pool[from] = pool[place] ?? 0;
      pool[place] = value;
      dealt += value;
    }
    totals[deal] = (totals[deal] ?? 0) + weight * dealt;
  }
}

/** Holm's adjusted p-values, in the order given. */
export function holm(ps: readonly number[]): number[] {
  const sorted = ps.toSorted((a, b) => a - b);
  const scaled = sorted.map((p, rank) => Math.min(1, p * (ps.length - rank)));
  return ps.map((p) => Math.max(...scaled.slice(0, sorted.indexOf(p) + 1)));
}
