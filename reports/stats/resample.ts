import { fillRandom } from "./random.ts";

export const RESAMPLES = 2000;

/**
 * The sum of the values in each bootstrap resample. Columns of one length are resampled alike, so an instance
 * is always drawn with all of its values, which keeps the arms paired.
 */
export function resampledSums(values: readonly number[]): Float64Array {
  const counts = drawCounts(values.length);
  const sums = new Float64Array(RESAMPLES);
  for (const [row, value] of values.entries()) {
    if (value !== 0) addScaled(sums, counts.subarray(row * RESAMPLES, (row + 1) * RESAMPLES), value);
  }
  return sums;
}

/** Drawing costs more than summing, and the next column nearly always has the length of the last. */
let lastCounts = new Uint8Array(0);

/** How often each of `n` rows is drawn in each resample, row by row. */
function drawCounts(n: number): Uint8Array {
  if (lastCounts.length === n * RESAMPLES) return lastCounts;
  const counts = new Uint8Array(n * RESAMPLES);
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

function addScaled(sums: Float64Array, counts: Uint8Array, value: number): void {
  for (let i = 0; i < RESAMPLES; i++) sums[i] = (sums[i] ?? 0) + (counts[i] ?? 0) * value;
}
