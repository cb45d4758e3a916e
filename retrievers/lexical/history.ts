import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import type { Change, Commits } from "../index/commits.ts";
import { relative, scoreBm25, type TermCounts } from "../index/scoring.ts";
import type { Queries } from "./queries.ts";

export const HISTORY_SIGNALS = {
  past_title: "its commits match the title",
  past_text: "its commits match the issue",
  like_commits: "changed by commits like the issue",
  cited: "changed by a commit that the issue cites",
  recent: "changed lately",
  fixes: "often needs fixing",
} as const;

const LIKEST_COMMITS = 30;
/** A file's messages are taken to have this many more terms, in the proportions of all messages. */
const SMOOTHING = 300;
const FIX_TERMS = ["fix", "bug"];
/** The days in which a commit's weight falls to 1/e: as a sign of work in progress, and of a file that breaks. */
const [LATELY, LONG] = [90, 730];
/** Before its own commits are counted, a file is taken to have had two, with this share of fixes. */
const USUAL_FIXES = 0.3;

/** By file, what the earlier commits say. A commit's weight is shared among the files that it changed. */
export function matchHistory(
  references: readonly string[],
  { title, whole }: Queries,
  paths: readonly string[],
  commits: Commits,
): Record<keyof typeof HISTORY_SIGNALS, Float64Array> {
  const terms = [...new Set([...whole.keys(), ...FIX_TERMS, ...references])];
  const counts = commits.countMatches(terms);
  const likeness = relative(scoreBm25(counts, whole, { k1: 1.2, b: 0.75 }));
  const least = likeness.toSorted().at(-LIKEST_COMMITS) ?? 0;
  const [isFix, isCited] = [holders(counts, FIX_TERMS), holders(counts, references)];

  const changes = commits.changesTo(paths);
  const byFile = (scoreOf: (own: readonly Change[]) => number): Float64Array =>
    Float64Array.from(changes, scoreOf);
  const messages = messagesOf(changes, counts);
  return {
    past_title: messages(title),
    past_text: messages(whole),
    like_commits: relative(
      byFile((own) =>
        weigh(own, ({ commit }) => ((likeness[commit] ?? 0) >= least ? (likeness[commit] ?? 0) ** 2 : 0)),
      ),
    ),
    cited: byFile((own) =>
      own.reduce((most, { commit, share }) => Math.max(most, isCited[commit] ? share ** 0.5 : 0), 0),
    ),
    recent: byFile((own) => Math.log1p(weigh(own, ({ age }) => Math.exp(-age / LATELY))) / 2),
    fixes: byFile((own) => {
      const fixes = weigh(own, ({ commit, age }) => (isFix[commit] ?? 0) * Math.exp(-age / LONG));
      return (fixes + 2 * USUAL_FIXES) / (weigh(own, ({ age }) => Math.exp(-age / LONG)) + 2);
    }),
  };
}

function weigh(changes: readonly Change[], weightOf: (change: Change) => number): number {
  return sumBy(changes, (change) => change.share * weightOf(change));
}

/** By commit, 1 if it has one of the `wanted` terms. */
function holders({ terms, lengths, matches }: TermCounts, wanted: readonly string[]): Uint8Array {
  const set = new Set(wanted);
  const isWanted = terms.map((term) => set.has(term));
  const holds = new Uint8Array(lengths.length);
  for (let at = 0; at < matches.length; at += 3) {
    if (isWanted[matches[at + 1] as number]) holds[matches[at] as number] = 1;
  }
  return holds;
}

/** By file, how much likelier a query's terms are in its commits' messages than in all messages: the mean log ratio. */
function messagesOf(
  changes: readonly (readonly Change[])[],
  { terms, lengths, matches }: TermCounts,
): (query: ReadonlyMap<string, number>) => Float64Array {
  const overall = new Float64Array(terms.length);
  // A commit's matches lie together, from here.
  const starts = new Uint32Array(lengths.length);
  for (let at = matches.length - 3; at >= 0; at -= 3) {
    starts[matches[at] as number] = at;
    (overall[matches[at + 1] as number] as number) += matches[at + 2] as number;
  }
  const files = changes.map((own) => {
    const counts = new Float64Array(terms.length);
    for (const { commit, share } of own) {
      for (let at = starts[commit] as number; matches[at] === commit; at += 3)
        (counts[matches[at + 1] as number] as number) += share * (matches[at + 2] as number);
    }
    return { counts, length: weigh(own, ({ commit }) => lengths[commit] ?? 0) };
  });
  const total = sum(lengths);
  return (query) => {
    const weights = terms.map((term, at) => (overall[at] ? (query.get(term) ?? 0) : 0));
    const mass = sum(weights);
    return Float64Array.from(files, ({ counts, length }) =>
      sumBy(weights, (weight, at) => {
        if (weight === 0) return 0;
        const expected = (overall[at] as number) / total;
        return (
          (weight / mass) * Math.log(((counts[at] as number) / expected + SMOOTHING) / (length + SMOOTHING))
        );
      }),
    );
  };
}
