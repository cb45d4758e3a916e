import { sum } from "es-toolkit/math/sum";

/** The standard error of the mean. Not a number for fewer than two values. */
export function standardError(values: readonly number[]): number {
  const n = values.length;
  const centre = sum(values) / n;
  return Math.sqrt(sum(values.map((value) => (value - centre) ** 2)) / (n - 1) / n);
}

/** The delta method: to first order, the logarithm of a ratio of means moves as the mean of these does. */
export function ratioInfluences(pairs: readonly (readonly [number, number, ...unknown[]])[]): number[] {
  const [top, bottom] = [sum(pairs.map(([arm]) => arm)), sum(pairs.map(([, baseline]) => baseline))];
  return pairs.map(([arm, baseline]) => arm / (top / pairs.length) - baseline / (bottom / pairs.length));
}
