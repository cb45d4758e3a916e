import { besideComparisons } from "../../comparison/analysis.ts";
import type { Comparison } from "../../comparison/compare.ts";
import type { ArmFigures, RetrievalFigures } from "../../figures/figures.ts";
import { armTable, type Block, list, section, table, text } from "../../formats/document.ts";
import { changeWithInterval, hundredths, range } from "../../formats/numbers.ts";
import type { Report } from "../../report.ts";
import type { BreakEven } from "../../threshold/break-even.ts";
import { HINT_MEASURES } from "../../threshold/hints.ts";
import type { Threshold } from "../../threshold/threshold.ts";
import { METRIC_NAMES } from "../gate.ts";
import { precisionCell } from "./overview.ts";

/** An arm that has both a precision and a change in spending. */
export interface Point extends ArmFigures {
  readonly retrieval: RetrievalFigures;
  readonly precision: number;
  readonly against: Comparison;
}

export function threshold(report: Report): Block[] {
  const points = pointsOf(report);
  if (!report.threshold || points.length === 0) return [];
  return section("The precision threshold", [
    ...armTable(points, [
      ["fitted", ({ arm }) => (report.threshold?.arms.includes(arm) ? "yes" : "no")],
      ["precision\n(answered)", precisionCell],
      ["recall", ({ retrieval }) => hundredths(retrieval.recall)],
      ["net tokens [95%]", ({ against }) => changeWithInterval(against.net_tokens)],
      ["rounds [95%]", ({ against }) => changeWithInterval(against.rounds)],
    ]),
    ...list(findings(report).map(({ subject, finding }) => `${subject}: ${finding}.`)),
    ...text(caveat(report.threshold)),
    ...hintsTable(report.threshold),
  ]);
}

/** The two numbers that the dial's curve follows from. */
export function hintsTable({ hints, from }: Threshold): Block[] {
  const rows = HINT_MEASURES.flatMap((metric) => (hints?.[metric] ? { metric, ...hints[metric] } : []));
  return section(
    "What a right hint saves, and what a wrong one costs",
    table(
      rows,
      [["measure", ({ metric }) => METRIC_NAMES[metric]]],
      [
        ["right hint [95%]", ({ right }) => changeWithInterval(right)],
        ["wrong hint [95%]", ({ wrong }) => changeWithInterval(wrong)],
        [
          from === "hints" ? "break-even [95%]" : "break-even, as\na check [95%]",
          ({ break_even }) => (break_even.identified ? describeBreakEven(break_even) : "not identified"),
        ],
      ],
    ),
    "A right hint lists the gold files, and a wrong one lists as many others. They break even at the share of right hints at which the two cancel out.",
    from === "arms" &&
      "That is only a check on the line through the arms, whose break-even is the one to quote.",
  );
}

/** In order of precision. */
export function pointsOf(report: Report): Point[] {
  return besideComparisons(report)
    .flatMap(({ retrieval, against, ...row }) =>
      retrieval && retrieval.precision !== null && (against?.net_tokens || against?.rounds)
        ? { ...row, retrieval, precision: retrieval.precision, against }
        : [],
    )
    .sort((a, b) => a.precision - b.precision);
}

/** One for each measure with the cost first, or one for all when they fail for the same reason. */
export function findings({ threshold, comparisons }: Report): { subject: string; finding: string }[] {
  if (!threshold) return [];
  const inMoney = comparisons.some(({ money }) => money);
  const cost = inMoney ? "money" : "net_tokens";
  const quoted = threshold[cost].identified ? cost : null;
  const each = (["money", "net_tokens", "rounds"] as const)
    .filter((metric) => metric !== "money" || inMoney)
    .map((metric) => ({
      subject: `Break-even precision in ${METRIC_NAMES[metric]}${metric === quoted ? ", the one to quote" : ""}`,
      finding: describeBreakEven(threshold[metric]),
    }));
  const inTokens = describeBreakEven(threshold.net_tokens);
  const alike = !threshold.net_tokens.identified && each.every(({ finding }) => finding === inTokens);
  return alike ? [{ subject: "Break-even precision", finding: inTokens }] : each;
}

function describeBreakEven(breakEven: BreakEven): string {
  if (!breakEven.identified) return `not identified, because ${breakEven.reason}`;
  return `${hundredths(breakEven.precision)} ${range(breakEven.interval, hundredths)}`;
}

export function caveat({ arms, controlled }: Threshold): string | null {
  if (arms.length === 0) return null;
  return controlled
    ? "The line is fitted to the dial arms, which use the answer. Their recall moves with their precision unless recall= fixed it, so the line shows the two together. Other arms are only laid over it."
    : "The line is fitted to retrievers that differ in more than precision, so it is a correlation. Add --retriever dial for a controlled one.";
}
