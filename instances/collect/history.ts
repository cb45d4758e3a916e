import { basename, resolve } from "node:path";
import { simpleGit } from "simple-git";
import { InputError, messageOf } from "../../io/errors.ts";
import { LIMITS } from "../../io/limits.ts";
import { linesOf } from "../../io/read/lines.ts";
import { git, gitRecords } from "../git/git.ts";
import { unquotePath } from "../patch.ts";

export interface Repository {
  readonly gitDir: string;
  /** As `owner/name`: from the address of its origin, or else `local/` and its folder's name. */
  readonly name: string;
}

/** A commit, or a whole merged branch, with what it changed against its first parent. */
export interface Change {
  readonly commit: string;
  readonly parents: readonly string[];
  readonly date: string;
  readonly message: string;
  readonly files: { readonly path: string; readonly added: boolean }[];
}

export interface Range {
  /** The branch, tag or commit to go back from. */
  readonly ref: string;
  /** Days, such as 2026-01-31. Both are included, in UTC. */
  readonly since?: string;
  readonly until?: string;
}

export async function openRepository(folder: string, ref: string): Promise<Repository> {
  try {
    const repository = simpleGit(folder);
    const gitDir = await repository.revparse(["--absolute-git-dir"]);
    await repository.revparse(["--verify", "--end-of-options", `${ref}^{commit}`]).catch(() => {
      throw new InputError(`${folder} has no commit called ${ref}. Give --ref a branch, a tag or a commit.`);
    });
    const origin = (await repository.getConfig("remote.origin.url")).value ?? "";
    const hosted = /^(?:[\w+]+:\/\/[^/]+\/|[^/]+:)(?:.*\/)?(\w[\w.-]*\/[\w.-]+?)(?:\.git)?\/?$/.exec(origin);
    const own = basename(resolve(folder).replace(/\.git$/, "")).replace(/[^\w.-]+/g, "-");
    return { gitDir, name: hosted?.[1] ?? `local/${own}` };
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${folder} is not a git repository (${messageOf(error).trim()}). Give the folder of a clone.`,
    );
  }
}

/** The hashes, which may be shortened, of all that the branch has reverted. That includes reverts after `until`. */
export async function revertedCommits({ gitDir }: Repository, { ref, since }: Range): Promise<string[]> {
  const args = logArguments({ ref, since }, "--format=%B", "-i", "--grep=reverts commit");
  const messages = await git(gitDir, args);
  return [...messages.toString().matchAll(/reverts commit ([0-9a-f]{7,})/gi)].map(([, hash = ""]) => hash);
}

/** The changes along a branch's first parents, newest first. git is read only as far as they are asked for. */
export async function* changesOf({ gitDir }: Repository, range: Range): AsyncGenerator<Change> {
  // The message is indented, so that none of its lines can pass for a header or a file.
  const format = ["--format=commit %H %cI %P%n%w(0,1,1)%B", "--no-color", "--encoding=UTF-8"];
  const args = logArguments(range, ...format, "--first-parent", "-m", "--raw", "--no-renames");
  let change: (Change & { message: string }) | undefined;
  for await (const line of gitRecords(gitDir, args, (stdout) => linesOf(stdout, LIMITS.text.most))) {
    if (line.startsWith("commit ")) {
      if (change) yield change;
      const [, commit = "", date = "", ...parents] = line.trim().split(" ");
      change = { commit, date, parents, message: "", files: [] };
    } else if (change && line.startsWith(":")) {
      const [status = "", path = ""] = line.split("\t");
      change.files.push({ path: unquotePath(path), added: status.endsWith("A") });
    } else if (change) change.message += `${line.slice(1)}\n`;
  }
  if (change) yield change;
}

function logArguments({ ref, since, until }: Range, ...options: string[]): string[] {
  const days = [since ? `--since=${since}T00:00:00Z` : [], until ? `--until=${until}T23:59:59Z` : []].flat();
  return ["log", "--no-show-signature", ...options, ...days, "--end-of-options", ref, "--"];
}
