import type { Prices } from "../../../records/prices.ts";
import type { Analysis } from "../../comparison/analysis.ts";
import type { ArmFigures, Counts } from "../../figures/figures.ts";
import { ARM, armTable, type Block, type Column, list, section, table } from "../../formats/document.ts";
import {
  compact,
  hundredths,
  money,
  percent,
  range,
  score,
  tenths,
  UNKNOWN,
  wholePercent,
} from "../../formats/numbers.ts";
import { ACTIVITIES } from "../../money/episode.ts";
import { describeBases } from "../answer/answer.ts";
import { resolvedCell } from "./overview.ts";

// Each arm by itself.

export function retrievalQuality({ arms }: Analysis): Block[] {
  const listing = arms.flatMap(({ arm, retrieval }) => (retrieval?.answered ? { arm, ...retrieval } : []));
  return section(
    "Retrieval, against the gold files",
    armTable(listing, [
      ["answered", (row) => wholePercent(row.answered)],
      ["precision", (row) => score(row.precision)],
      ["95% interval", (row) => range(row.precision_interval, score) || UNKNOWN],
      ["recall", (row) => score(row.recall)],
      ["F0.5", (row) => score(row.f05)],
      ["hit@1", (row) => percent(row.hit_at_1)],
      ["turns", (row) => tenths(row.turns)],
      ["index\nseconds", (row) => tenths(row.index_seconds)],
    ]),
  );
}

/** For a run with no agent. An agent's has these in its own tables. */
export function retrievalEffort({ arms, kind }: Analysis): Block[] {
  return section(
    "Tokens and seconds per list",
    armTable(kind === "retrieval" ? arms : [], [
      ["chat tokens", (row) => compact(row.retrieval?.tokens || null)],
      ["seconds", (row) => hundredths(row.seconds.retriever)],
    ]),
  );
}

export function resolveRates({ arms }: Analysis): Block[] {
  const flagged = arms.some(({ n, unflagged }) => unflagged.n < n);
  const withoutFlagged = ({ unflagged: { n, resolved } }: ArmFigures): string =>
    resolvedCell({ n, resolved, resolve_rate: resolved / n });
  return section(
    "Resolve rate",
    armTable(arms, [
      ["resolved", resolvedCell],
      ["95% interval", (row) => range(row.resolve_interval, percent) || UNKNOWN],
      ["without\nflagged trials", (row) => (flagged ? withoutFlagged(row) : UNKNOWN)],
      ["flips on\na rerun", (row) => percent(row.flip_rate)],
      ["correct\nformat", (row) => percent(row.correct_format)],
    ]),
    flagged && "A flag is a doubt about a verdict. It never changes the verdict.",
  );
}

export function effort({ arms }: Analysis): Block[] {
  return section(
    "Rounds, tokens and seconds per trial",
    armTable(
      arms.filter(({ n }) => n > 0),
      [
        ["rounds,\nresolved", (row) => tenths(row.rounds.resolved)],
        ["rounds,\nunresolved", (row) => tenths(row.rounds.unresolved)],
        ["tokens,\nresolved", (row) => compact(row.tokens.resolved)],
        ["tokens,\nunresolved", (row) => compact(row.tokens.unresolved)],
        ["seconds in\nretriever", (row) => tenths(row.seconds.retriever)],
        ["in\nmodel", (row) => tenths(row.seconds.model)],
        ["in\ntools", (row) => tenths(row.seconds.tools)],
      ],
    ),
  );
}

export function tokenKinds({ arms }: Analysis): Block[] {
  const ifAny =
    (value: (row: ArmFigures) => number | null) =>
    (row: ArmFigures): string =>
      arms.some(value) ? compact(value(row)) : UNKNOWN;
  return section(
    "Tokens per trial, by kind",
    armTable(arms, [
      ["net", (row) => compact(row.net_tokens)],
      ["completion", (row) => compact(row.completion_tokens)],
      ["uncached", (row) => compact(row.uncached_tokens)],
      ["injected\nper round", ifAny((row) => row.injected_tokens)],
      ["embedding", ifAny((row) => row.embedding_tokens)],
      ["net per\nresolved", (row) => compact(row.tokens_per_resolved)],
      ["abandoned,\nin all", ifAny((row) => row.abandoned_tokens)],
    ]),
  );
}

export const COSTS: Column<ArmFigures>[] = [
  ["per task", (row) => money(row.cost?.per_trial)],
  ["per resolved", (row) => money(row.cost?.per_resolved)],
  ["in all", (row) => money(row.cost?.total)],
  ["known for", ({ cost, ended }) => (cost && cost.known < ended ? `${cost.known} of ${ended}` : UNKNOWN)],
];

export function costs(analysis: Analysis): Block[] {
  const { arms, prices, retriever_prices } = analysis;
  const inWords = ({ prompt, completion, cached, cache_write }: Prices): string =>
    `${prompt} for prompts, ${completion} for completions${cache_write === undefined ? " and" : `, ${cache_write} for cache writes and`} ${cached} for cached tokens`;
  const source = [
    `Costs are ${describeBases(analysis)}.`,
    prices && `Prices per million tokens are ${inWords(prices)}.`,
    retriever_prices && `The retriever's model costs ${inWords(retriever_prices)}.`,
    arms.some(({ shared }) => shared > 0) && 'A shared episode counts "in all" only for the arm that ran it.',
  ];
  return section("Cost in money", armTable(arms, COSTS), source.filter(Boolean).join(" "));
}

export function uptake({ arms }: Analysis): Block[] {
  return section(
    "Episodes in which a change reached the model, and was used",
    table(
      arms.flatMap(({ arm, uptake }) => uptake.map((each) => ({ arm, ...each }))),
      [ARM, ["change", ({ change }) => change]],
      [
        ["episodes", ({ episodes }) => String(episodes)],
        ["reached", ({ reached }) => wholePercent(reached)],
        ["used", ({ used }) => wholePercent(used)],
      ],
    ),
    "Used means that a skill was opened, a result was masked, or the verifier overruled the first sample.",
  );
}

export function activities({ arms }: Analysis): Block[] {
  const columns = ACTIVITIES.map(
    (kind): Column<ArmFigures> => [
      kind === "reading" ? "reading a\ngold file" : kind,
      ({ activity }) =>
        activity?.[kind].rounds == null
          ? UNKNOWN
          : `${tenths(activity[kind].rounds)} / ${compact(activity[kind].tokens)}`,
    ],
  );
  return section("Where the rounds / tokens went", armTable(arms, columns));
}

export function endings({ arms }: Analysis): Block[] {
  const items = arms.flatMap((row) => {
    const kinds = {
      Stopped: row.stop_reasons,
      Unresolved: row.unresolved_reasons,
      Flags: row.flags,
      "Errors in": row.errors,
    };
    const parts = Object.entries(kinds).flatMap(([kind, counts]) =>
      Object.keys(counts).length ? `${kind}: ${countsCell(counts)}.` : [],
    );
    return parts.length ? `${row.arm}: ${parts.join(" ")}` : [];
  });
  return section("How trials ended", list(items));
}

export function countsCell(counts: Counts): string {
  return (
    Object.entries(counts)
      .map(([name, count]) => `${name} ${count}`)
      .join(", ") || UNKNOWN
  );
}
