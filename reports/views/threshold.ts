import { besideComparisons } from "../analysis.ts";
import type { Comparison } from "../compare.ts";
import { type Block, list, section, table, text } from "../document.ts";
import type { ArmFigures, RetrievalFigures } from "../figures.ts";
import { changeWithInterval, hundredths, range } from "../numbers.ts";
import type { Report } from "../report.ts";
import type { BreakEven, Threshold } from "../threshold.ts";
import { ARM, precisionCell } from "./overview.ts";

/** An arm that has both a precision and a change in spending. */
export interface Point
  extends Pick<ArmFigures, "arm" | "retriever" | "notes">,
    Pick<Comparison, "net_tokens" | "rounds"> {
  readonly retrieval: RetrievalFigures;
  readonly precision: number;
  readonly fitted: boolean;
}

export function threshold(report: Report): Block[] {
  const points = pointsOf(report);
  if (!report.threshold || points.length === 0) return [];
  return section("The precision threshold", [
    ...table(
      points,
      [ARM],
      [
        ["fitted", ({ fitted }) => (fitted ? "yes" : "no")],
        ["precision\n(answered)", precisionCell],
        ["recall", ({ retrieval }) => hundredths(retrieval.recall)],
        ["net tokens [95%]", ({ net_tokens }) => changeWithInterval(net_tokens)],
        ["rounds [95%]", ({ rounds }) => changeWithInterval(rounds)],
      ],
    ),
    ...list(findings(report.threshold).map(({ subject, finding }) => `${subject}: ${finding}.`)),
    ...text(caveat(report.threshold)),
  ]);
}

/** In order of precision. */
export function pointsOf(report: Report): Point[] {
  return besideComparisons(report)
    .flatMap(({ arm, retriever, notes, retrieval, against }) => {
      const { net_tokens = null, rounds = null } = against ?? {};
      if (!retrieval || retrieval.precision === null || !(net_tokens || rounds)) return [];
      const fitted = report.threshold?.arms.includes(arm) ?? false;
      return { arm, retriever, notes, net_tokens, rounds, retrieval, precision: retrieval.precision, fitted };
    })
    .sort((a, b) => a.precision - b.precision);
}

/** One for each measure, or one for both when they fail for the same reason. */
export function findings({ net_tokens, rounds }: Threshold): { subject: string; finding: string }[] {
  const [inTokens, inRounds] = [describeBreakEven(net_tokens), describeBreakEven(rounds)];
  if (!net_tokens.identified && inTokens === inRounds) {
    return [{ subject: "Break-even precision", finding: inTokens }];
  }
  return [
    { subject: "Break-even precision in net tokens", finding: inTokens },
    { subject: "Break-even precision in rounds", finding: inRounds },
  ];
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
