import { fairCoinCdf } from "./distributions.ts";
import { sum } from "./moments.ts";
import { fillRandom } from "./random.ts";

export const ALPHA = 0.05;

const MOST_ENUMERATED = 16;
const RANDOM_FLIPS = 9999;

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
  const exact = sizes.length <= MOST_ENUMERATED;
  const totals = exact ? signedSums(sizes) : randomSignedSums(sizes);
  let asExtreme = 0;
  for (let i = 0; i < totals.length; i++) if (Math.abs(totals[i] ?? 0) >= observed) asExtreme++;
  // The signs that were observed count as one of the random ones, so that p is never 0.
  return exact ? asExtreme / totals.length : (asExtreme + 1) / (totals.length + 1);
}

/** Holm's adjusted p-values, in the order given. */
export function holm(ps: readonly number[]): number[] {
  const sorted = ps.toSorted((a, b) => a - b);
  const scaled = sorted.map((p, rank) => Math.min(1, p * (ps.length - rank)));
  return ps.map((p) => Math.max(...scaled.slice(0, sorted.indexOf(p) + 1)));
}

/** The sum of the values under every choice of signs. */
function signedSums(values: readonly number[]): Float64Array {
  const sums = new Float64Array(2 ** values.length).fill(sum(values), 0, 1);
  values.forEach((value, index) => {
    const known = 2 ** index;
    for (let i = 0; i < known; i++) sums[known + i] = (sums[i] ?? 0) - 2 * value;
  });
  return sums;
}

/** One random byte flips eight signs, by looking their sum up. */
function randomSignedSums(values: readonly number[]): Float64Array {
  const totals = new Float64Array(RANDOM_FLIPS);
  const words = new Uint32Array(Math.ceil(RANDOM_FLIPS / 4));
  const bytes = new Uint8Array(words.buffer);
  for (let group = 0; group * 8 < values.length; group++) {
    const sums = signedSums(values.slice(group * 8, group * 8 + 8));
    fillRandom(words, group * words.length);
    for (let flip = 0; flip < totals.length; flip++) {
      totals[flip] = (totals[flip] ?? 0) + (sums[(bytes[flip] ?? 0) & (sums.length - 1)] ?? 0);
    }
  }
  return totals;
}
