import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { git, gitRecords } from "./git.ts";

export interface PastCommit {
  readonly hash: string;
  readonly parents: readonly string[];
  /** When it was committed, in seconds. */
  readonly time: number;
  readonly message: string;
  /** The files that it changes. A merge has none. */
  readonly paths: readonly string[];
}

/** A commit and its ancestors. Dates play no part, since a fix is often written before the base and merged after it. */
export interface History {
  /** The commit's hash, which may be shortened. */
  readonly head: string;
  /** Parents first. It may leave out the `known` commits and their ancestors. */
  commits(known: readonly string[]): AsyncIterable<PastCommit>;
}

/** Null in a shallow clone, where what is left of the history depends on how it was fetched. */
export async function historyOf(gitDir: string, head: string): Promise<History | null> {
  return (await isShallow(gitDir)) ? null : wholeHistory(gitDir, head);
}

/** For a clone that is known not to be shallow. */
export function wholeHistory(gitDir: string, head: string): History {
  return { head, commits: (known) => readLog(gitDir, head, known) };
}

const shallowFiles = new Map<string, string>();

export async function isShallow(gitDir: string): Promise<boolean> {
  const path =
    shallowFiles.get(gitDir) ??
    resolve(String(await git(gitDir, ["rev-parse", "--git-path", "shallow"])).trim());
  shallowFiles.set(gitDir, path);
  return existsSync(path);
}

async function* readLog(gitDir: string, head: string, known: readonly string[]): AsyncGenerator<PastCommit> {
  const args = [
    ...["log", "--reverse", "--topo-order", "--name-only", "-z", "--format=%x00%ct %H %P%n%B"],
    // The user's own settings must not change the result.
    ...["--root", "--no-renames", "--no-relative", "--no-show-signature", "--encoding=UTF-8"],
    ...["--ignore-missing", "--stdin", "--"],
  ];
  const { default: split } = await import("split2");
  const range = [head, ...known.map((hash) => `^${hash}`), ""].join("\n");
  for await (const record of gitRecords(gitDir, args, (stdout) => stdout.pipe(split("\0\0")), range)) {
    const [text = "", ...paths] = record.replace("\0\n", "\0").split("\0").filter(Boolean);
    const end = text.indexOf("\n");
    const [time, hash = "", ...parents] = text.slice(0, end).trim().split(" ");
    yield { hash, parents, time: Number(time), message: text.slice(end + 1), paths };
  }
}
