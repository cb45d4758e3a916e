import { mcnemar } from "../../stats/significance.ts";
import type { ArmFigures } from "../figures/figures.ts";
import { type Column, type Document, list, section, table, text } from "../formats/document.ts";
import { compact, percent, pValue, score, tenths } from "../formats/numbers.ts";
import type { Report } from "../report.ts";
import { armNotes, header } from "../views/sections/overview.ts";
import { verdicts, warnings } from "../views/sections/verdicts.ts";
import { differencesFromPaper } from "./differences.ts";
import { REPORTED, REPORTED_COUNTS } from "./reported.ts";

type OfLists = "f05" | "f05_median" | "precision" | "answered" | "recall" | "f05_high" | "turns";
type OfAgent = "resolve_rate" | "resolved_rounds" | "resolved_tokens" | "unresolved_rounds";

/** A row of Tables 2 and 3, from the paper or from this run. */
interface PaperRow extends Readonly<Record<OfLists | OfAgent, number | null>> {
  readonly arm: string;
  readonly source: "paper" | "ours";
  readonly notes: readonly string[];
}

export function paperTables(report: Report): Document {
  const rows = paperRows(report);
  const source: Column<PaperRow> = ["Source", (row) => row.source];
  const { baseline, codegrep, both } = REPORTED_COUNTS;
  return [
    ...header(report),
    ...text(
      'Rows marked "paper" are as reported for CodeGrep (arXiv 2608.05886) and were not measured here.',
    ),
    ...list(armNotes(report.arms)),
    ...section(
      "Table 2: retrieval quality (F with beta = 0.5)",
      table(
        rows.filter((row) => row.precision !== null),
        [["Retriever", (row) => row.arm], source],
        [
          ["F mean", (row) => score(row.f05)],
          ["F median", (row) => score(row.f05_median)],
          ["Precision", (row) => score(row.precision)],
          ["Recall", (row) => score(row.recall)],
          ["F >= 0.8", (row) => percent(row.f05_high)],
          ["Turns", (row) => tenths(row.turns)],
          ["Answered", (row) => percent(row.answered)],
        ],
      ),
      "Their precision was measured on another set (held-out SWE-rebench) with other labels (the patch's files plus files mined from trajectories), so it is not comparable with ours.",
      "Ours counts the reference patch's files alone, by which no list of two files can exceed 0.57 on Verified.",
    ),
    ...section(
      "Table 3: the frozen agent with each retriever",
      table(
        rows.filter((row) => row.resolve_rate !== null),
        [["Arm", (row) => row.arm], source],
        [
          ["Resolve", (row) => percent(row.resolve_rate)],
          ["Resolved\nrounds", (row) => tenths(row.resolved_rounds)],
          ["Resolved\ntokens", (row) => compact(row.resolved_tokens)],
          ["Unresolved\nrounds", (row) => tenths(row.unresolved_rounds)],
        ],
      ),
      "Our own agent has not been calibrated against their 25.8% baseline, so compare changes within a source, not levels between them.",
      "These means are over each arm's own resolved instances, where an arm that loses its hard ones looks cheaper. No verdict rests on them.",
      `Their counts (${baseline} and ${codegrep} resolved, ${both} by both) give McNemar p = ${pValue(mcnemar(codegrep - both, baseline - both))}.`,
    ),
    ...section("How this run differs from theirs", list(differencesFromPaper(report))),
    ...verdicts(report),
    ...warnings(report),
  ];
}

/** Each of the paper's rows is followed by our arms of that retriever. Our other arms come last. */
export function paperRows({ arms }: Report): PaperRow[] {
  const paired = REPORTED.flatMap(({ name, ours, table2 = [], table3 }): PaperRow[] => {
    const [f05 = null, f05_median = null, precision = null, recall = null, f05_high = null, turns = null] =
      table2;
    const [resolve_rate, resolved_rounds, resolved_tokens, unresolved_rounds] = table3;
    const retrieval = { f05, f05_median, precision, answered: null, recall, f05_high, turns };
    const downstream = { resolve_rate, resolved_rounds, resolved_tokens, unresolved_rounds };
    return [
      { arm: name, source: "paper", notes: [], ...retrieval, ...downstream },
      ...arms.filter(({ retriever }) => retriever === ours).map(ourRow),
    ];
  });
  return [
    ...paired,
    ...arms.filter(({ retriever }) => !REPORTED.some(({ ours }) => ours === retriever)).map(ourRow),
  ];
}

function ourRow({ arm, notes, retrieval, resolve_rate, rounds, tokens }: ArmFigures): PaperRow {
  return {
    arm,
    source: "ours",
    notes,
    f05: retrieval?.f05 ?? null,
    f05_median: retrieval?.f05_median ?? null,
    precision: retrieval?.precision ?? null,
    answered: retrieval?.answered ?? null,
    recall: retrieval?.recall ?? null,
    f05_high: retrieval?.f05_high ?? null,
    turns: retrieval?.turns ?? null,
    resolve_rate,
    resolved_rounds: rounds.resolved,
    resolved_tokens: tokens.resolved,
    unresolved_rounds: rounds.unresolved,
  };
}
