import { moduleOf } from "../../instances/languages.ts";
import { identifierTerms } from "./identifiers.ts";
import { luceneTerms } from "./lucene.ts";

/**
 * `joiners` are the ASCII marks that can stand inside a term, besides the underscore. `pathText` is what counts of a path.
 * Raise `version` when the terms or the stored form change.
 */
export const ANALYSERS = {
  lucene: { version: 3, terms: luceneTerms, joiners: ".:',;", pathText: (path: string): string => path },
  identifiers: { version: 3, terms: identifierTerms, joiners: "", pathText: moduleOf },
};
export type Analyser = keyof typeof ANALYSERS;

/**
 * A text's terms and their counts, in two words each: 48 bits of the term's hash and 16 of its count. A larger
 * count takes several entries. With hashes in place of a vocabulary, texts can be counted anywhere, in any order.
 */
export interface Bag {
  /** Many bags can share one array, each with its own stretch of it. It is signed, so that the engine boxes no hash. */
  readonly postings: Int32Array;
  readonly from: number;
  readonly to: number;
  /** The sum of the counts. */
  readonly length: number;
}

export const LARGEST_COUNT = 0xffff;

export function bagOf(text: string, analyser: Analyser): Bag {
  const postings: number[] = [];
  const length = countTerms(Buffer.from(text), analyser, postings);
  return { postings: new Int32Array(postings), from: 0, to: postings.length, length };
}

/**
 * Appends the postings of some UTF-8 text, and returns its length in terms. Analysers are slow, so this cuts the
 * bytes into runs that no term crosses, and an analyser sees each distinct run only once.
 */
export function countTerms(bytes: Buffer, analyser: Analyser, postings: number[]): number {
  const memo = memoOf(analyser);
  const { roles, runs } = memo;
  const found: Term[] = [];
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (roles[bytes[at] as number] !== WORD) continue;
    const start = at;
    let key = SEED;
    let check = SEED;
    for (; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      const role = roles[byte];
      if (role !== WORD && (role !== JOINER || roles[bytes[at + 1] ?? 0] !== WORD)) break;
      key = mixFirst(key, byte);
      check = mixSecond(check, byte);
    }
    // Small integers are the keys that a Map is quickest with. The second hash tells equal keys apart.
    key >>>= 2;
    let run = runs.get(key);
    while (run && run.check !== check) run = runs.get(++key);
    if (!run) {
      run = { check, terms: intern(ANALYSERS[analyser].terms(bytes.toString("utf8", start, at)), memo) };
      runs.set(key, run);
    }
    for (const term of run.terms) if (term.count++ === 0) found.push(term);
    length += run.terms.length;
  }
  for (const term of found) {
    for (; term.count > 0; term.count = Math.max(0, term.count - LARGEST_COUNT)) {
      postings.push(term.first, term.second | Math.min(term.count, LARGEST_COUNT));
    }
  }
  return length;
}

/** The two words of a term's posting, with a count of 0. */
export function hashTerm(term: string): [number, number] {
  let [first, second] = [SEED, term.length];
  for (let at = 0; at < term.length; at++) {
    first = mixFirst(first, term.charCodeAt(at));
    second = mixSecond(second, term.charCodeAt(at));
  }
  return [first, Math.imul(second, 0xc2b2ae35) & ~LARGEST_COUNT];
}

const SEED = 0x811c9dc5 | 0;

function mixFirst(hash: number, code: number): number {
  const product = Math.imul(hash ^ code, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function mixSecond(hash: number, code: number): number {
  const product = Math.imul(hash ^ code, 0x85ebca6b);
  return product ^ (product >>> 13);
}

interface Term {
  readonly first: number;
  readonly second: number;
  /** In the text being counted. */
  count: number;
}

const [GAP, WORD, JOINER] = [0, 1, 2];

interface Memo {
  /** By byte. */
  readonly roles: Uint8Array;
  readonly runs: Map<number, { readonly check: number; readonly terms: readonly Term[] }>;
  readonly terms: Map<string, Term>;
}

const memos = new Map<Analyser, Memo>();
const MOST_MEMOISED = 400_000;

function memoOf(analyser: Analyser): Memo {
  let memo = memos.get(analyser);
  if (!memo || memo.runs.size > MOST_MEMOISED) {
    const roles = Uint8Array.from({ length: 256 }, (_, byte) => {
      const character = String.fromCharCode(byte);
      if (byte >= 0x80 || /\w/.test(character)) return WORD;
      return ANALYSERS[analyser].joiners.includes(character) ? JOINER : GAP;
    });
    memo = { roles, runs: new Map(), terms: new Map() };
    memos.set(analyser, memo);
  }
  return memo;
}

function intern(names: readonly string[], { terms }: Memo): Term[] {
  return names.map((name) => {
    let term = terms.get(name);
    if (!term) {
      const [first, second] = hashTerm(name);
      term = { first, second, count: 0 };
      terms.set(name, term);
    }
    return term;
  });
}
