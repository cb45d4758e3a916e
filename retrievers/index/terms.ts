import { identifierTerms } from "./identifiers.ts";
import { luceneTerms } from "./lucene.ts";

/**
 * `run` finds stretches of text that no term crosses. It is far quicker than `terms`, which then sees each
 * distinct run only once. Raise `version` when the terms, the splitter of definitions or the stored form change.
 */
export const ANALYSERS = {
  lucene: {
    version: 1,
    terms: luceneTerms,
    run: /[\w\u0080-\uffff]+(?:[.:',;][\w\u0080-\uffff]+)*/g,
  },
  identifiers: { version: 1, terms: identifierTerms, run: /[\w\u0080-\uffff]+/g },
};
export type Analyser = keyof typeof ANALYSERS;

/**
 * A text's terms and their counts, in two words each: 48 bits of the term's hash and 16 of its count. A larger
 * count takes several entries. With hashes in place of a vocabulary, texts can be counted anywhere, in any order.
 */
export interface Bag {
  /** Many bags can share one array, each with its own stretch of it. */
  readonly postings: Uint32Array;
  readonly from: number;
  readonly to: number;
  /** The sum of the counts. */
  readonly length: number;
}

const LARGEST_COUNT = 0xffff;

interface Term {
  readonly hash: readonly [number, number];
  /** In the text being counted. */
  count: number;
}

interface Memo {
  readonly runs: Map<string, Term[]>;
  readonly terms: Map<string, Term>;
  readonly names: Map<string, Bag>;
}

const memos = new Map<Analyser, Memo>();
const MOST_MEMOISED = 300_000;

function memoOf(analyser: Analyser): Memo {
  let memo = memos.get(analyser);
  if (!memo || memo.runs.size > MOST_MEMOISED) {
    memo = { runs: new Map(), terms: new Map(), names: new Map() };
    memos.set(analyser, memo);
  }
  return memo;
}

/** For a short text that recurs in every snapshot, such as a path. */
export function bagOfName(name: string, analyser: Analyser): Bag {
  const { names } = memoOf(analyser);
  let bag = names.get(name);
  if (!bag) {
    bag = bagOf(name, analyser);
    names.set(name, bag);
  }
  return bag;
}

export function bagOf(text: string, analyser: Analyser): Bag {
  const memo = memoOf(analyser);
  const found: Term[] = [];
  let length = 0;
  for (const run of text.match(ANALYSERS[analyser].run) ?? []) {
    let terms = memo.runs.get(run);
    if (!terms) {
      // A match is a view of the whole text, which the memo would keep alive.
      const copy = Buffer.from(run).toString();
      terms = intern(ANALYSERS[analyser].terms(copy), memo.terms);
      memo.runs.set(copy, terms);
    }
    for (const term of terms) if (term.count++ === 0) found.push(term);
    length += terms.length;
  }
  const postings: number[] = [];
  for (const term of found) {
    for (; term.count > 0; term.count = Math.max(0, term.count - LARGEST_COUNT)) {
      postings.push(term.hash[0], term.hash[1] | Math.min(term.count, LARGEST_COUNT));
    }
  }
  return { postings: new Uint32Array(postings), from: 0, to: postings.length, length };
}

function intern(names: string[], known: Map<string, Term>): Term[] {
  return names.map((name) => {
    const term = known.get(name) ?? { hash: hashTerm(name), count: 0 };
    known.set(name, term);
    return term;
  });
}

/** The two words of a term's posting, with a count of 0. Each half is a multiply-and-shift hash of its own. */
export function hashTerm(term: string): [number, number] {
  let first = 0x811c9dc5;
  let second = term.length;
  for (let at = 0; at < term.length; at++) {
    const code = term.charCodeAt(at);
    first = Math.imul(first ^ code, 0x9e3779b1);
    first ^= first >>> 15;
    second = Math.imul(second ^ code, 0x85ebca6b);
    second ^= second >>> 13;
  }
  return [first, Math.imul(second, 0xc2b2ae35) & ~LARGEST_COUNT];
}
