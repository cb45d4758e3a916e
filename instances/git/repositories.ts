import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { groupBy } from "es-toolkit/array/groupBy";
import { makeFolderAtomic } from "../../io/disk/atomic.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { withLock } from "../../io/disk/lock.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { SAMPLE_REPO, sampleRepository } from "../sample/repository.ts";
import { git } from "./git.ts";
import { isShallow } from "./history.ts";
import { openSnapshot, type Snapshot } from "./snapshot.ts";

/** A commit of a repository. Every task is one. */
export interface Commit {
  readonly repo: string;
  readonly base_commit: string;
}

export interface Repositories {
  /** Makes sure that every commit is at hand, cloning if need be, or says which is missing. */
  prepare(commits: readonly Commit[]): Promise<void>;
  /** Whether its repository needs no clone. */
  isLocal(commit: Commit): boolean;
  /** Whether its clone lacks the history. One that is not at hand yet does not. */
  isShallow(repo: string): Promise<boolean>;
  snapshot(commit: Commit): Snapshot;
  /** A git pack of the commit and its files, with no history. */
  pack(commit: Commit): Promise<Buffer>;
}

export interface RepositoryOptions {
  readonly cache: Cache;
  /** One repository, or a folder of them named `owner__name`. It is only read. Without it, clones go into the cache. */
  readonly reposDir?: string;
  readonly notify?: (message: string) => void;
  readonly signal?: AbortSignal;
}

export function openRepositories(options: RepositoryOptions): Repositories {
  const located = new Map<string, Promise<string>>();
  const keyOf = ({ repo, base_commit }: Commit): string => `${repo}@${base_commit}`;

  function locateAll(repo: string, commits: readonly Commit[]): Promise<string> {
    const hashes = commits.map((commit) => commit.base_commit);
    const found = locateRepository(repo, hashes, options);
    for (const commit of commits) located.set(keyOf(commit), found);
    // A failure is not remembered: the network may be back for the next attempt.
    found.catch(() => commits.map((commit) => located.delete(keyOf(commit))));
    return found;
  }
  const locate = (commit: Commit): Promise<string> =>
    located.get(keyOf(commit)) ?? locateAll(commit.repo, [commit]);

  return {
    async prepare(commits) {
      const wanted = commits.filter((commit) => commit.repo && !located.has(keyOf(commit)));
      for (const [repo, some] of Object.entries(groupBy(wanted, ({ repo }) => repo)))
        await locateAll(repo, some);
    },
    isLocal: ({ repo }) =>
      repo === SAMPLE_REPO || options.reposDir !== undefined || existsSync(cloneDir(repo, options.cache)),
    // Our own clones are whole. A fault of the user's is reported when the clone is first wanted.
    isShallow: async (repo) =>
      options.reposDir !== undefined &&
      locateRepository(repo, [], options)
        .then(isShallow)
        .catch(() => false),
    snapshot: (commit) => openSnapshot(commit.repo, commit.base_commit, () => locate(commit)),
    async pack(commit) {
      const gitDir = await locate(commit);
      const objects = await git(gitDir, ["rev-list", "--objects", "--no-walk", commit.base_commit]);
      return git(gitDir, ["pack-objects", "--stdout", "--quiet"], objects);
    },
  };
}

async function locateRepository(
  repo: string,
  commits: string[],
  options: RepositoryOptions,
): Promise<string> {
  if (!repo) {
    throw new InputError(
      "A retriever needs a repository, and this Harbor task names none. " +
        "Add repository_url and base_commit_hash to [metadata] in its task.toml, or run it with --retriever none.",
    );
  }
  if (repo === SAMPLE_REPO) return (await sampleRepository(options.cache)).gitDir;
  const name = repo.replace("/", "__");
  if (options.reposDir === undefined) return clone(repo, commits, cloneDir(repo, options.cache), options);

  const [named, whole] = [resolve(options.reposDir, name), resolve(options.reposDir)];
  const isRepository = [".git", "HEAD"].some((entry) => existsSync(join(whole, entry)));
  const folder = isRepository && ![named, `${named}.git`].some(existsSync) ? whole : named;
  const gitDir = [join(folder, ".git"), folder, `${folder}.git`].find((path) => existsSync(path));
  if (!gitDir) {
    throw new InputError(`--repos has no ${name}. Add it with: git clone --bare ${urlOf(repo)} ${folder}`);
  }
  const [missing] = await missingCommits(gitDir, commits).catch((error: unknown) => {
    if (error instanceof InputError) throw error;
    throw new InputError(`${folder} is not a usable git repository (${messageOf(error)}). Clone it again.`);
  });
  if (missing) {
    throw new InputError(`${folder} lacks commit ${missing}. Run: git -C ${folder} fetch origin ${missing}`);
  }
  return gitDir;
}

function cloneDir(repo: string, cache: Cache): string {
  return join(cache.dir, "repos", repo.replace("/", "__"));
}

async function clone(
  repo: string,
  commits: string[],
  gitDir: string,
  options: RepositoryOptions,
): Promise<string> {
  if (existsSync(gitDir) && (await missingCommits(gitDir, commits)).length === 0) return gitDir;
  const { notify, signal } = options;
  const { simpleGit } = await import("simple-git");
  const download = async (): Promise<void> => {
    if (!existsSync(gitDir)) {
      notify?.(`Cloning ${repo} into the cache`);
      await makeFolderAtomic(gitDir, async (draft) => {
        await simpleGit({ abort: signal }).clone(urlOf(repo), draft, ["--bare", "--quiet"]);
      });
    }
    // Some base commits are on no branch any more.
    for (const commit of await missingCommits(gitDir, commits)) {
      await simpleGit({ baseDir: gitDir, abort: signal }).fetch("origin", `${commit}:refs/bases/${commit}`);
    }
  };
  await withLock(`${gitDir}.lock`, download, signal).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new InputError(
      `Cannot fetch ${urlOf(repo)}: ${messageOf(error).trim()}\n` +
        "Check the network, or point --repos at a folder of clones named owner__name.",
    );
  });
  return gitDir;
}

async function missingCommits(gitDir: string, commits: string[]): Promise<string[]> {
  const query = commits.map((commit) => `${commit}\n`).join("");
  const answers = (await git(gitDir, ["cat-file", "--batch-check"], query)).toString().split("\n");
  return [...new Set(commits.filter((_, index) => !answers[index]?.includes(" commit ")))];
}

function urlOf(repo: string): string {
  return `https://github.com/${repo}.git`;
}
