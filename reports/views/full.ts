import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import { type Block, type Document, text } from "../formats/document.ts";
import { breakdown } from "../money/view.ts";
import type { Report } from "../report.ts";
import { answerBlocks } from "./answer/answer.ts";
import { accuracy, accuracyChanges } from "./sections/accuracy.ts";
import {
  activities,
  costs,
  effort,
  endings,
  resolveRates,
  retrievalEffort,
  retrievalQuality,
  tokenKinds,
  uptake,
} from "./sections/arms.ts";
import {
  changesWhereBothResolve,
  costChanges,
  goldSplit,
  mainComparison,
  resolveChanges,
  retrievalChanges,
  slices,
} from "./sections/comparisons.ts";
import { headroom } from "./sections/headroom.ts";
import { methods } from "./sections/methods.ts";
import { armNotes, describeRun, header, overview } from "./sections/overview.ts";
import { threshold } from "./sections/threshold.ts";
import { toolUse } from "./sections/tool-use.ts";
import { doubts, verdicts, warnings } from "./sections/verdicts.ts";

type View = (report: Report) => Block[];

const DETAILS = {
  retrieval: retrievalQuality,
  accuracy,
  "retrieval-cost": retrievalEffort,
  "tool-use": toolUse,
  uptake,
  "resolve-rate": resolveRates,
  effort,
  tokens: tokenKinds,
  money: costs,
  activities,
  endings,
  doubts,
  "retrieval-change": retrievalChanges,
  "accuracy-change": accuracyChanges,
  "resolve-change": resolveChanges,
  "cost-change": costChanges,
  "both-resolved": changesWhereBothResolve,
  "gold-listed": goldSplit,
  threshold,
  slices,
} satisfies Record<string, View>;

/** The parts of a report, by the names that `--table` takes and that `--out` gives their files. */
const PARTS = {
  answer: answerBlocks,
  overview,
  verdicts,
  comparison: mainComparison,
  ...DETAILS,
  breakdown,
  headroom,
  methods,
  warnings,
};

/** The parts that this run has, in order. Their tables carry the part's name. */
export function partsOf(report: Report): Map<string, Block[]> {
  const parts = Object.entries(PARTS).map(([name, view]): [string, Block[]] => [
    name,
    view(report).map((block) => (block.kind === "table" ? { ...block, name } : block)),
  ]);
  return new Map(parts.filter(([, blocks]) => blocks.length > 0));
}

export function fullReport(report: Report): Document {
  const notes = report.kind === "retrieval" ? text(...armNotes(report.arms)) : [];
  return [...header(report), ...notes, ...[...partsOf(report).values()].flat()];
}

/** What stands for the answer in a run with no agent. */
export const RETRIEVAL_PARTS = [
  "retrieval",
  "accuracy",
  "retrieval-change",
  "accuracy-change",
  "retrieval-cost",
];

/** The answer and what to beware of. Without arms to compare, where the money went is the answer. */
export function shortReport(report: Report): Document {
  const parts = partsOf(report);
  const main =
    report.kind === "retrieval"
      ? RETRIEVAL_PARTS
      : [hasAnswer(report) && "answer", report.comparisons.length === 0 && "breakdown"].filter(
          (name) => name !== false,
        );
  return [
    ...header(report),
    ...[...main, "slices", "warnings"].flatMap((name) => parts.get(name) ?? []),
    ...text(...(report.kind === "retrieval" ? armNotes(report.arms) : [])),
    ...text("--all shows the methods and every table."),
  ];
}

/** Logs with no verdicts and no baseline have nothing to answer but where their money went. */
export function hasAnswer({ kind, arms, comparisons, money }: Report): boolean {
  return !(kind === "imported" && money && comparisons.length === 0 && arms.every(({ n }) => n === 0));
}

export function moneyReport(report: Report): Document {
  const blocks = breakdown(report);
  return [...header(report), ...(blocks.length ? blocks : text("No episode says what it spent."))];
}

/** One part, to be shown by itself. */
export function onePart(report: Report, name: string, parts = partsOf(report)): Document {
  const part = parts.get(name);
  if (part) return part.some(({ kind }) => kind === "table") ? [...part, ...context(report, name)] : part;
  const names = [...parts.keys()];
  throw new InputError(
    `The run "${report.run}" has no table "${name}".${didYouMean(name, names)} It has: ${names.join(", ")}.`,
  );
}

/** A table that leaves its report takes along what must be known about the run and its arms, such as that one is a replay. */
function context(report: Report, name: string): Block[] {
  return text(
    describeRun(report),
    // The answer has the arms' notes itself.
    ...(name === "answer" ? [] : armNotes(report.arms)),
    !report.complete && "The run is not complete.",
  );
}
