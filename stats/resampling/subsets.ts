import { memoize } from "es-toolkit/function/memoize";
import { fillRandom } from "./random.ts";

/** Up to this many values, every subset is taken. */
export const MOST_ENUMERATED = 16;
export const RANDOM_DRAWS = 9999;

/** The sum of each subset of the values, or of random ones. Columns of one length get the same subsets. */
export function subsetSums(values: readonly number[]): Float64Array {
  if (values.length <= MOST_ENUMERATED) return fillSums(new Float64Array(2 ** values.length), values, 0);
  const totals = new Float64Array(RANDOM_DRAWS);
  const table = new Float64Array(4 * 256);
  // One random byte chooses among eight values, by looking their sum up, and so one word among 32.
  for (let start = 0; start < values.length; start += 32) {
    for (let byte = 0; byte < 4; byte++)
      fillSums(table.subarray(256 * byte, 256 * (byte + 1)), values, start + 8 * byte);
    addChosen(totals, table, randomWords(start / 32));
  }
  return totals;
}

function addChosen(totals: Float64Array, table: Float64Array, words: Uint32Array): void {
  for (let draw = 0; draw < totals.length; draw++) {
    const word = words[draw] ?? 0;
    totals[draw] =
      (totals[draw] ?? 0) +
      (table[word & 255] ?? 0) +
      (table[256 + ((word >>> 8) & 255)] ?? 0) +
      (table[512 + ((word >>> 16) & 255)] ?? 0) +
      (table[768 + (word >>> 24)] ?? 0);
  }
}

/** A word for each draw, whose bytes are from four stretches of the sequence. Every column reads the same ones. */
const randomWords = memoize((block: number) => {
  const stretch = RANDOM_DRAWS + 1;
  const [bytes, words] = [new Uint8Array(4 * stretch), new Uint8Array(4 * stretch)];
  fillRandom(new Uint32Array(bytes.buffer), block * stretch);
  for (let at = 0; at < words.length; at++) words[at] = bytes[(at & 3) * stretch + (at >> 2)] ?? 0;
  return new Uint32Array(words.buffer);
});

/** With the sum of every subset of the values from `start` on, as many as there is room for. */
function fillSums(sums: Float64Array, values: readonly number[], start: number): Float64Array {
  for (let known = 1, index = start; known < sums.length; known *= 2, index++) {
    const value = values[index] ?? 0;
    for (let i = 0; i < known; i++) sums[known + i] = (sums[i] ?? 0) + value;
  }
  return sums;
}
