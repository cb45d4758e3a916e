import { partition } from "es-toolkit/array/partition";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { z } from "zod";
import { InputError } from "../../io/errors.ts";
import { parseRow, readRows } from "../../io/read/rows.ts";
import type { Change } from "./history.ts";

/** An issue or a pull request, as `gh issue list --json`, `gh pr list --json` and `gh api` write them. */
const Issue = z.object({
  number: z.coerce.number().int().positive(),
  title: z.string(),
  body: z.string().nullish(),
  closedByPullRequestsReferences: z.array(z.object({ number: z.number() })).nullish(),
  // Only a pull request has one of these.
  mergeCommit: z.object({ oid: z.string() }).nullish(),
  pull_request: z.unknown().optional(),
});
export type Issue = z.infer<typeof Issue>;

export async function readIssues(path: string): Promise<Issue[]> {
  const issues = (await readRows(path, "issues file")).map((row) => parseRow(Issue, row, path));
  if (issues.length === 0) throw new InputError(`${path} holds no issues.`);
  return issues;
}

export function isPullRequest(issue: Issue): boolean {
  return issue.mergeCommit !== undefined || Boolean(issue.pull_request);
}

/** `#12`, `GH-12`, `issue 12`, `owner/repo#12` or an issue's address. */
const REFERENCE =
  /(?:#|gh-|issue ?#?|([\w.-]+\/[\w.-]+)#|https?:\S*?\/([\w.-]+\/[\w.-]+)\/(?:-\/)?issues\/)(\d+)/gi;
const CLOSES = new RegExp(
  String.raw`\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +(?:${REFERENCE.source}(?:,? and |, ?| )?)+`,
  "gi",
);

/** The issues that a change closes or, failing that, its own pull request, which describes the fix and not the problem. */
export function issuesOf({ commit, message }: Change, repo: string, all: readonly Issue[]): Issue[] {
  const [pulls, issues] = partition(all, isPullRequest);
  // A merge's or a squashed commit's first line names its pull request.
  const named = [...(message.split("\n", 1)[0] ?? "").matchAll(/(?<!\w)#(\d+)/g)].map(([, id]) => Number(id));
  const pull =
    pulls.find(({ mergeCommit }) => mergeCommit?.oid === commit) ??
    pulls.find(({ number }) => named.includes(number));
  const closed = closedBy([message, pull?.title, pull?.body].join("\n"), repo);
  const own = [
    ...closed.flatMap((id) => issues.filter(({ number }) => number === id)),
    ...issues.filter((issue) =>
      issue.closedByPullRequestsReferences?.some(
        ({ number }) => number === pull?.number || named.includes(number),
      ),
    ),
  ];
  return own.length === 0 && pull ? [pull] : uniqBy(own, ({ number }) => number);
}

function closedBy(text: string, repo: string): number[] {
  // Without an origin, nothing tells a link to this project's issue from one to another's.
  const isOwn = (linked = repo): boolean =>
    repo.startsWith("local/") || linked.toLowerCase() === repo.toLowerCase();
  return (text.match(CLOSES) ?? [])
    .flatMap((phrase) => [...phrase.matchAll(REFERENCE)])
    .flatMap(([, short, linked, id]) => (isOwn(short ?? linked) ? Number(id) : []));
}
