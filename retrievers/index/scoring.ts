import { type Bag, hashTerm, LARGEST_COUNT } from "./terms.ts";

/** How often a query's terms occur in some documents: all that BM25 needs to know of them. */
export interface TermCounts {
  readonly terms: readonly string[];
  /** By term, the number of documents that hold it. */
  readonly frequencies: Int32Array;
  /** By document, the number of all its terms. */
  readonly lengths: readonly number[];
  /** A flat list of triples: a document's number, a term's number and the count, which is never 0. */
  readonly matches: Int32Array;
}

/** Counts distinct `terms` in documents that are each made of some bags. */
export function countMatches(terms: readonly string[], documents: readonly (readonly Bag[])[]): TermCounts {
  const counter = new TermCounter(terms);
  for (const bags of documents) {
    for (const bag of bags) counter.add(bag);
    counter.endDocument();
  }
  return counter.counts();
}

/** The same, for documents that are too many to make a list of each. */
export class TermCounter {
  readonly #terms: readonly string[];
  readonly #hashes: Int32Array;
  /** An open-addressed table of each term's number plus 1. It is mostly 0, which dismisses most postings at a look. */
  readonly #slots: Int32Array;
  readonly #frequencies: Int32Array;
  readonly #lengths: number[] = [];
  #matches = new Int32Array(2 ** 12);
  #end = 0;
  /** Where the open document's matches start, and its length so far. */
  #start = 0;
  #length = 0;
  /** By term, where its latest count is among the matches. */
  readonly #latest: Int32Array;

  constructor(terms: readonly string[]) {
    this.#terms = terms;
    this.#hashes = new Int32Array(terms.flatMap(hashTerm));
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(terms.length * 32 + 2)));
    this.#frequencies = new Int32Array(terms.length);
    this.#latest = new Int32Array(terms.length);
    const mask = this.#slots.length - 1;
    for (let term = 0; term < terms.length; term++) {
      let slot = (this.#hashes[2 * term] as number) & mask;
      while (this.#slots[slot]) slot = (slot + 1) & mask;
      this.#slots[slot] = term + 1;
    }
  }

  /** `also` is a counter of the same terms, which gets the bag too without a second pass over it. */
  add({ postings, from, to, length }: Bag, also?: TermCounter): void {
    this.#scan(postings, from, to, also);
    this.#length += length;
    if (also) also.#length += length;
  }

  /** Apart from `add`, so that the engine does not compile this loop again for each shape of bag. */
  #scan(postings: Int32Array, from: number, to: number, also?: TermCounter): void {
    const slots = this.#slots;
    const hashes = this.#hashes;
    const mask = slots.length - 1;
    for (let at = from; at < to; at += 2) {
      const first = postings[at] as number;
      for (let slot = first & mask; slots[slot] !== 0; slot = (slot + 1) & mask) {
        const term = (slots[slot] as number) - 1;
        // Equal hashes cancel, and leave the count.
        const count = (postings[at + 1] as number) ^ (hashes[2 * term + 1] as number);
        if (hashes[2 * term] !== first || (count & ~LARGEST_COUNT) !== 0) continue;
        this.#count(term, count);
        if (also) also.#count(term, count);
        break;
      }
    }
  }

  endDocument(): void {
    this.#lengths.push(this.#length);
    this.#length = 0;
    this.#start = this.#end;
  }

  counts(): TermCounts {
    const matches = this.#matches.subarray(0, this.#end);
    return { terms: this.#terms, frequencies: this.#frequencies, lengths: this.#lengths, matches };
  }

  #count(term: number, count: number): void {
    const latest = this.#latest[term] as number;
    if (latest > this.#start) {
      (this.#matches[latest] as number) += count;
      return;
    }
    if (this.#end + 3 > this.#matches.length) {
      const larger = new Int32Array(4 * this.#matches.length);
      larger.set(this.#matches);
      this.#matches = larger;
    }
    this.#matches[this.#end++] = this.#lengths.length;
    this.#matches[this.#end++] = term;
    this.#latest[term] = this.#end;
    this.#matches[this.#end++] = count;
    (this.#frequencies[term] as number)++;
  }
}

export interface Bm25 {
  readonly k1: number;
  readonly b: number;
  /** The length that a document is taken to have, given its true one. */
  readonly round?: (length: number) => number;
}

/** Each document's score, in Lucene's form of BM25. `weights` are the query's, by term. */
export function scoreBm25(
  { terms, frequencies, lengths, matches }: TermCounts,
  weights: ReadonlyMap<string, number>,
  { k1, b, round = exact }: Bm25,
): Float64Array {
  const average = lengths.reduce((sum, length) => sum + length, 0) / lengths.length;
  const gains = terms.map((term, at) => (weights.get(term) ?? 0) * idf(frequencies[at] ?? 0, lengths.length));
  const scores = new Float64Array(lengths.length);
  for (let at = 0; at < matches.length; at += 3) {
    const gain = gains[matches[at + 1] as number] as number;
    if (gain === 0) continue;
    const document = matches[at] as number;
    const count = matches[at + 2] as number;
    const norm = k1 * (1 - b + (b * round(lengths[document] as number)) / average);
    (scores[document] as number) += (gain * count) / (count + norm);
  }
  return scores;
}

function exact(length: number): number {
  return length;
}

/** Each score as a share of the best. */
export function relative(scores: Float64Array): Float64Array {
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return best > 0 ? scores.map((score) => score / best) : scores;
}

export function idf(frequency: number, documents: number): number {
  return Math.log(1 + (documents - frequency + 0.5) / (frequency + 0.5));
}

export function countsOf(terms: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  return counts;
}
