import { isUtf8 } from "node:buffer";
import picomatch from "picomatch";
import { git } from "../git/git.ts";
import type { Task } from "../instance.ts";
import { isDocumentation, isGenerated, isTestFile, languageOf } from "../languages.ts";
import { type FilePatch, parsePatch } from "../patch.ts";
import type { Change, Repository } from "./history.ts";
import { type Issue, isPullRequest, issuesOf } from "./issues.ts";
import { answerNamedIn, looksLikeFix, messageOf } from "./statement.ts";

/** A row of a data set, with the columns that history alone can give. */
export interface Candidate extends Task {
  readonly patch: string;
  readonly test_patch: string;
  readonly created_at: string;
  readonly fix_commit: string;
  /** The first of `issue_numbers`. */
  readonly issue_number: number | null;
  readonly issue_numbers: readonly number[];
  /** Whether the statement gives a changed source file away: by its name, or by that name without its ending. */
  readonly names_answer: "file" | "module" | null;
}

export interface Filters {
  readonly maxFiles: number;
  readonly maxLines: number;
  readonly issues?: readonly Issue[];
  /** Hashes, which may be shortened. */
  readonly reverted: readonly string[];
  /** A glob that says which files are tests, in place of the usual names. */
  readonly testFiles?: string;
  readonly needsTests: boolean;
  /** Keep a commit message or a pull request that names the answer. Those are written after the fix. */
  readonly keepLeaks: boolean;
  /** Drop even an issue that does. */
  readonly dropLeaks: boolean;
}

/** However few of them are source code, so many changed files are a bulk edit. */
const MOST_FILES_IN_ALL = 30;
const SHORTEST_STATEMENT = 20;
/** A manual's scripts and a repository's own upkeep are no part of a fix either. */
const ASIDE = /^(docs?\/|\.git(hub\/|ignore$))/;

const VERSION_LINE = /^\s*$|version\w*\W+(str\W+)?v?\d/i;

/** Turns each change into a candidate, or gives the reason why it is dropped. It must be given them newest first. */
export function candidateMaker(
  repository: Repository,
  filters: Filters,
): (change: Change) => Promise<Candidate | string> {
  const { gitDir, name: repo } = repository;
  const { testFiles: glob } = filters;
  const isTest =
    glob === undefined ? isTestFile : picomatch(glob, { dot: true, basename: !glob.includes("/") });
  const usedIssues = new Set<number>();

  return async (change) => {
    const { commit, parents, message, files } = change;
    const [base] = parents;
    if (!base) return "has no parent";
    if (/^Revert\b|^Merge .*\/revert-|reverts commit [0-9a-f]{7}/i.test(message)) return "is a revert";
    if (filters.reverted.some((hash) => commit.startsWith(hash))) return "was reverted later";

    const tests = files.filter(({ path }) => isTest(path));
    const fix = files.filter(({ path }) => !isTest(path) && !isDocumentation(path) && !ASIDE.test(path));
    const sources = fix.filter(({ path }) => languageOf(path));
    const gold = sources.filter(({ added }) => !added).map(({ path }) => path);
    if (gold.length === 0) return "changes no existing source file";
    if (sources.length > filters.maxFiles || files.length > MOST_FILES_IN_ALL)
      return "changes too many files";
    if (sources.some(({ path }) => isGenerated(path))) return "changes generated or vendored code";
    if (filters.needsTests && tests.length === 0) return "changes no test";

    const issues = filters.issues ? issuesOf(change, repo, filters.issues) : [];
    if (filters.issues && issues.length === 0) return "has no issue in the file";
    const numbers = issues.map(({ number }) => number);
    if (numbers.some((number) => usedIssues.has(number))) return "has the same issue as a later change";
    const statement = filters.issues
      ? issues.map(({ title, body }) => `${title}\n\n${body ?? ""}`.trim()).join("\n\n")
      : await messageOf(change, gitDir);
    if (statement.length < SHORTEST_STATEMENT) return "has too short a description";
    const isWrittenAfter = issues.every(isPullRequest);
    const names_answer = answerNamedIn(statement, gold);
    if (names_answer && (filters.dropLeaks || (isWrittenAfter && !filters.keepLeaks)))
      return "names a changed file";

    const [patch, testPatch, marked] = await Promise.all([
      diffOf(gitDir, base, commit, fix),
      diffOf(gitDir, base, commit, tests),
      saysGenerated(gitDir, base, gold),
    ]);
    if (marked) return "changes generated or vendored code";
    const parsed = parsePatch(patch.toString());
    if (!isUtf8(patch) || !isUtf8(testPatch) || parsed.some(({ binary }) => binary))
      return "is not all UTF-8 text";
    const code = parsed.filter(({ oldPath, newPath }) => languageOf(oldPath ?? newPath ?? ""));
    const [removed, added] = [linesMarked("-", code), linesMarked("+", code)];
    if (removed.length + added.length > filters.maxLines) return "changes too many lines";
    if (removed.join("").replace(/\s/g, "") === added.join("").replace(/\s/g, ""))
      return "changes only white space";
    if ([...removed, ...added].every((line) => VERSION_LINE.test(line)))
      return "changes only a version number";

    if (isWrittenAfter && !looksLikeFix(statement, tests.length > 0)) return "does not look like a fix";

    for (const number of numbers) usedIssues.add(number);
    return {
      instance_id: `${repo.replace("/", "__")}-${commit.slice(0, 12)}`,
      repo,
      base_commit: base,
      problem_statement: statement,
      patch: patch.toString(),
      test_patch: testPatch.toString(),
      created_at: change.date,
      fix_commit: commit,
      issue_number: numbers[0] ?? null,
      issue_numbers: numbers,
      names_answer,
    };
  };
}

async function diffOf(gitDir: string, base: string, commit: string, files: Change["files"]): Promise<Buffer> {
  // With no path, git would give the whole diff.
  if (files.length === 0) return Buffer.alloc(0);
  const paths = files.map(({ path }) => `:(literal)${path}`);
  return git(gitDir, ["diff-tree", "-p", "--binary", base, commit, "--", ...paths]);
}

/** Whether one of the files says in its first lines that a program wrote it. */
async function saysGenerated(gitDir: string, commit: string, paths: readonly string[]): Promise<boolean> {
  const objects = await git(
    gitDir,
    ["cat-file", "--batch=%(objecttype) %(objectname)"],
    paths.map((path) => `${commit}:${path}\n`).join(""),
  );
  const files = objects.toString().split(/^blob [0-9a-f]{40,}\n/m);
  return files.some((text) => /DO NOT EDIT|@generated\b/.test(text.split("\n", 10).join("\n")));
}

function linesMarked(mark: "+" | "-", files: readonly FilePatch[]): string[] {
  const lines = files.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  return lines.filter((line) => line.startsWith(mark)).map((line) => line.slice(1));
}
