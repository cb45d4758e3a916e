import { fairCoinCdf } from "./distributions.ts";
import { sum } from "./moments.ts";
import { randomBits } from "./random.ts";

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
  if (sizes.length <= MOST_ENUMERATED) {
    const totals = signedSums(sizes);
    return totals.filter((total) => Math.abs(total) >= observed).length / totals.length;
  }
  // One random byte flips eight signs, by looking their sum up.
  const tables = Array.from({ length: Math.ceil(sizes.length / 8) }, (_, group) =>
    signedSums(sizes.slice(group * 8, group * 8 + 8)),
  );
  const next = randomBits();
  const totals = new Float64Array(RANDOM_FLIPS);
  for (const table of tables) {
    for (let flip = 0; flip < RANDOM_FLIPS; flip++) {
      totals[flip] = (totals[flip] ?? 0) + (table[next() & (table.length - 1)] ?? 0);
    }
  }
  return (totals.filter((total) => Math.abs(total) >= observed).length + 1) / (RANDOM_FLIPS + 1);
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
