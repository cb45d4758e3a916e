import { moduleOf } from "../../instances/languages.ts";
import { identifierTerms } from "../index/identifiers.ts";
import { countMatches, countsOf, relative, scoreBm25 } from "../index/scoring.ts";
import { bagOf } from "../index/terms.ts";
import type { Issue } from "../lexical/issue.ts";
import { codeNames } from "../lexical/mentions.ts";
import { queriesOf } from "../lexical/queries.ts";

/** An earlier issue, and the files that were edited for it. */
export interface Precedent {
  readonly issue: Issue;
  readonly edited: readonly string[];
}

const BM25 = { k1: 1.2, b: 0.75 };
/** What an issue gains from its likest neighbour, as a share of that neighbour's own score. */
const NEIGHBOUR = 0.5;

/**
 * How like the issue each precedent is, by three channels: its words, the names and stack frames that both have, and
 * its neighbours, for which one of the same files was edited. It is 0 for one that shares nothing with the issue.
 */
export function likenessTo(issue: Issue, precedents: readonly Precedent[], repo: string): number[] {
  const match = (query: ReadonlyMap<string, number>, textOf: (each: Precedent) => string): Float64Array => {
    const documents = precedents.map((each) => [bagOf(textOf(each), "identifiers")]);
    return relative(scoreBm25(countMatches([...query.keys()], documents), query, BM25));
  };
  const byWords = match(queriesOf(issue, repo).whole, ({ issue: { title, prose, code } }) =>
    [title, prose, code].join("\n"),
  );
  const byNames = match(countsOf(identifierTerms(namesIn(issue))), (each) =>
    [namesIn(each.issue), ...each.edited.map(moduleOf)].join(" "),
  );
  const own = precedents.map((_, at) => (byWords[at] ?? 0) + (byNames[at] ?? 0));
  return precedents.map(({ edited }, at) => {
    const neighbours = own.filter(
      (_, other) => other !== at && precedents[other]?.edited.some((path) => edited.includes(path)),
    );
    return (own[at] ?? 0) && (own[at] ?? 0) + NEIGHBOUR * Math.max(0, ...neighbours);
  });
}

function namesIn(issue: Issue): string {
  const frames = issue.frames.flatMap(({ path, name = "" }) => [moduleOf(path).replace(/.*[\\/]/, ""), name]);
  return [...new Set([...codeNames(issue), ...frames])].join(" ");
}
