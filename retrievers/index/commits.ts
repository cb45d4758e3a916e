import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { History } from "../../instances/git/history.ts";
import { isTestFile, languageOf } from "../../instances/languages.ts";
import { writeAtomic } from "../../io/disk/atomic.ts";
import { TermCounter, type TermCounts } from "./scoring.ts";
import { countTerms, hashTerm } from "./terms.ts";

/** Raise it when other commits or other parts of them are kept. */
export const COMMITS_VERSION = 1;
/** A commit that changes more source files is a bulk edit, and says little about any of them. */
const MOST_FILES = 10;
const LONGEST_MESSAGE = 1000;
const SHORT_HASH = 7;
const TRAILER = /^([\w-]+-(by|id)|pr-url): .*/gim;

/** Those of a commit's ancestors, and itself, that changed a few source files. They are numbered from 0. */
export interface Commits {
  readonly count: number;
  /** Each commit's message is a document. */
  countMatches(terms: readonly string[]): TermCounts;
  /** By path. */
  changesTo(paths: readonly string[]): Change[][];
}

/** A commit's change to one file. */
export interface Change {
  readonly commit: number;
  /** The days from the commit to the head. */
  readonly age: number;
  /** 1 over the number of files that the commit changed. */
  readonly share: number;
}

/** All the commits of a repository that have been asked about, parents first. A few long columns load in no time. */
interface Columns {
  /** Each hash, after a line break. */
  readonly hashes: string;
  readonly paths: readonly string[];
  /** By commit: `FIELDS` numbers. */
  readonly rows: Uint32Array;
  readonly parents: Uint32Array;
  readonly changes: Uint32Array;
  readonly postings: Int32Array;
}

/** A row has a commit's time and its message's length, then where its part of each of three columns ends. */
const [TIME, LENGTH, PARENTS, CHANGES, POSTINGS, FIELDS] = [0, 1, 2, 3, 4, 5];
const NONE = new Uint32Array();
const EMPTY: Columns = {
  hashes: "",
  paths: [],
  rows: NONE,
  parents: NONE,
  changes: NONE,
  postings: new Int32Array(),
};

export const NO_COMMITS: Commits = ancestorsOf(-1, EMPTY);

const opened = new Map<string, Promise<Columns>>();
const MOST_OPENED = 64;

/**
 * The head and its ancestors, from the index in `dir`, to which git adds those that it lacks. No statistic is
 * stored, so the later commits that the index may hold bear on nothing.
 */
export async function indexedCommits(history: History, dir: string): Promise<Commits> {
  const file = join(dir, `${COMMITS_VERSION}.commits`);
  const earlier = opened.get(file) ?? load(file);
  const ready = earlier.then(async (columns) => {
    if (placeOf(history.head, columns) >= 0) return columns;
    const grown = await withCommitsOf(history, columns);
    // Whichever process writes last leaves a whole index, and what it lacks is added again.
    await writeAtomic(file, serialize(grown));
    return grown;
  });
  opened.delete(file);
  opened.set(
    file,
    ready.catch(() => earlier),
  );
  for (const other of [...opened.keys()].slice(0, -MOST_OPENED)) opened.delete(other);
  const columns = await ready;
  const head = placeOf(history.head, columns);
  if (head < 0) throw new Error(`git gave no history for the commit ${history.head}.`);
  return ancestorsOf(head, columns);
}

/** The terms by which a text cites commits: their hashes, and the numbers of their issues and pull requests. */
export function referencesIn(text: string): string[] {
  // A link to a file has the hash of whichever commit was the latest.
  const hashes = text.match(/(?<!blob\/|tree\/)\b[0-9a-f]{7,64}\b/g) ?? [];
  return [...hashes.map((hash) => hash.slice(0, SHORT_HASH)), ...numbersIn(text)].map((each) => `#${each}`);
}

function numbersIn(text: string): string[] {
  return text.match(/(?<=#|\/(?:pull|issues|ticket)\/)\d{2,}\b/g) ?? [];
}

async function load(file: string): Promise<Columns> {
  try {
    return deserialize(await readFile(file));
  } catch {
    return EMPTY;
  }
}

function placeOf(hash: string, { hashes, rows }: Columns): number {
  const at = hashes.indexOf(`\n${hash}`);
  return at < 0 ? -1 : at / (hashes.length / (rows.length / FIELDS));
}

async function withCommitsOf(history: History, old: Columns): Promise<Columns> {
  const numbered = (names: readonly string[]): Map<string, number> =>
    new Map(names.map((name, at) => [name, at]));
  const [commits, paths] = [numbered(old.hashes.split("\n").slice(1)), numbered(old.paths)];
  const [rows, parents, changes, postings]: [number[], number[], number[], number[]] = [[], [], [], []];
  const hasChild = new Set(old.parents);
  for await (const commit of history.commits([...commits.keys()].filter((_, at) => !hasChild.has(at)))) {
    if (commits.has(commit.hash)) continue;
    commits.set(commit.hash, commits.size);
    parents.push(...commit.parents.flatMap((hash) => commits.get(hash) ?? []));
    const sources = commit.paths.filter((path) => languageOf(path) && !isTestFile(path));
    let length = 0;
    if (sources.length > 0 && sources.length <= MOST_FILES) {
      for (const path of sources) if (!paths.has(path)) paths.set(path, paths.size);
      changes.push(...sources.map((path) => paths.get(path) as number));
      const message = commit.message.slice(0, LONGEST_MESSAGE).replace(TRAILER, "");
      length = countTerms(Buffer.from(message), "identifiers", postings);
      // What an issue may cite it by. These are no part of the message's length.
      for (const reference of new Set([commit.hash.slice(0, SHORT_HASH), ...numbersIn(message)])) {
        const [first, second] = hashTerm(`#${reference}`);
        postings.push(first, second | 1);
      }
    }
    rows.push(commit.time, length, old.parents.length + parents.length);
    rows.push(old.changes.length + changes.length, old.postings.length + postings.length);
  }
  return {
    hashes: ["", ...commits.keys()].join("\n"),
    paths: [...paths.keys()],
    rows: joined(old.rows, rows),
    parents: joined(old.parents, parents),
    changes: joined(old.changes, changes),
    postings: new Int32Array(joined(old.postings, postings).buffer),
  };
}

function joined(column: ArrayLike<number>, more: readonly number[]): Uint32Array {
  const whole = new Uint32Array(column.length + more.length);
  whole.set(column);
  whole.set(more, column.length);
  return whole;
}

/** `head` is a commit's place in the columns. */
function ancestorsOf(head: number, { paths, rows, parents, changes, postings }: Columns): Commits {
  const cell = (row: number, field: number): number => (row < 0 ? 0 : (rows[row * FIELDS + field] as number));
  const isAncestor = new Uint8Array(head + 1).fill(1, head);
  const chosen: number[] = [];
  for (let row = head; row >= 0; row--) {
    if (!isAncestor[row]) continue;
    for (let at = cell(row - 1, PARENTS); at < cell(row, PARENTS); at++)
      isAncestor[parents[at] as number] = 1;
    if (cell(row - 1, CHANGES) < cell(row, CHANGES)) chosen.push(row);
  }
  return {
    count: chosen.length,
    countMatches(terms) {
      const counter = new TermCounter(terms);
      for (const row of chosen) {
        counter.add({
          postings,
          from: cell(row - 1, POSTINGS),
          to: cell(row, POSTINGS),
          length: cell(row, LENGTH),
        });
        counter.endDocument();
      }
      return counter.counts();
    },
    changesTo(wanted) {
      const found = new Map(wanted.map((path): [string, Change[]] => [path, []]));
      const byNumber = paths.map((path) => found.get(path));
      chosen.forEach((row, commit) => {
        const from = cell(row - 1, CHANGES);
        const to = cell(row, CHANGES);
        for (let at = from; at < to; at++) {
          byNumber[changes[at] as number]?.push({
            commit,
            age: Math.max(0, cell(head, TIME) - cell(row, TIME)) / 86_400,
            share: 1 / (to - from),
          });
        }
      });
      return [...found.values()];
    },
  };
}
