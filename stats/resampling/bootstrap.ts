import { fillRandom } from "./random.ts";

export const RESAMPLES = 2000;

/**
 * The sum of the values in each bootstrap resample. Columns of one length are resampled alike, so an instance
 * is always drawn with all of its values, which keeps the arms paired.
 */
export function resampledSums(values: readonly number[]): Float64Array {
  const counts = drawCounts(values.length);
  const sums = new Float64Array(RESAMPLES);
  // Four rows at a time, which is about twice as fast as one. The values and the counts are padded to match.
  const padded = Float64Array.from([...values, 0, 0, 0]);
  for (let row = 0; row < values.length; row += 4)
    addRows(sums, counts.subarray(row * RESAMPLES), padded.subarray(row));
  return sums;
}

function addRows(sums: Float64Array, counts: Uint8Array, values: Float64Array): void {
  const [a, b, c, d, n] = [values[0] ?? 0, values[1] ?? 0, values[2] ?? 0, values[3] ?? 0, sums.length];
  if (a === 0 && b === 0 && c === 0 && d === 0) return;
  for (let i = 0; i < n; i++) {
    sums[i] =
      (sums[i] ?? 0) +
      (counts[i] ?? 0) * a +
      (counts[i + n] ?? 0) * b +
      (counts[i + 2 * n] ?? 0) * c +
      (counts[i + 3 * n] ?? 0) * d;
  }
}

/** Drawing costs more than summing, and the next column nearly always has the length of the last. */
let lastCounts = new Uint8Array(0);

/** How often each of `n` rows is drawn in each resample, row by row. */
function drawCounts(n: number): Uint8Array {
  const length = (n + 3) * RESAMPLES;
  if (lastCounts.length === length) return lastCounts;
  const counts = new Uint8Array(length);
  const words = new Uint32Array(n);
  for (let resample = 0; resample < RESAMPLES; resample++) {
    fillRandom(words, resample * n);
    for (let i = 0; i < n; i++) {
      const at = (((words[i] ?? 0) * n * 2 ** -32) | 0) * RESAMPLES + resample;
      counts[at] = (counts[at] ?? 0) + 1;
    }
  }
  lastCounts = counts;
  return counts;
}
