import { besideComparisons } from "../comparison/analysis.ts";
import type { ArmFigures } from "../figures/figures.ts";
import {
  ARM,
  type Block,
  type Column,
  type Document,
  list,
  section,
  table,
  text,
} from "../formats/document.ts";
import { changeWithInterval, compact, counted, percent, score, wholePercent } from "../formats/numbers.ts";
import type { Report } from "../report.ts";
import { answerOf } from "./answer/answer.ts";
import { COSTS, countsCell } from "./sections/arms.ts";
import { armNotes, describeSetup } from "./sections/overview.ts";
import { inPlainWords } from "./sections/verdicts.ts";

/** Several runs side by side. Every figure comes from one run, so different setups are never pooled. */
export function agentsByRetrievers(reports: readonly Report[]): Document {
  const named = reports.map((report) => ({ report, agent: nameOf(report, reports) }));
  const rows = named.flatMap(({ report, agent }) =>
    besideComparisons(report).map((row) => ({ agent, ...row })),
  );
  const labels: Column<(typeof rows)[number]>[] = [["agent", ({ agent }) => agent], ARM];
  const eachRun = (lines: (report: Report) => readonly string[]): Block[] =>
    list(named.flatMap(({ report, agent }) => lines(report).map((line) => `${agent}: ${line}`)));
  return [
    { kind: "title", text: `Agents by ${rows.some(({ retrieves }) => retrieves) ? "retrievers" : "arms"}` },
    ...eachRun((report) => [
      `Run ${report.run}. ${describeSetup(report)}. ${counted(report.instances, "instance")}, baseline ${report.baseline ?? "missing"}.` +
        answerOf(report)
          .arms.map(({ headline }) => ` ${headline}`)
          .join(""),
    ]),
    ...table(rows, labels, [
      ["resolved", (row) => percent(row.resolve_rate)],
      ["resolve rate [95%]", ({ against }) => changeWithInterval(against?.resolve_rate)],
      ["net tokens [95%]", ({ against }) => changeWithInterval(against?.net_tokens)],
      ["tokens per\nresolved", (row) => compact(row.tokens_per_resolved)],
    ]),
    ...text(
      "Each change is paired within one run, against that run's baseline. Nothing is pooled across runs.",
    ),
    ...list(armNotes(rows.map(({ agent, arm, notes }) => ({ arm: `${agent} / ${arm}`, notes })))),
    ...section(
      "Retrieval, against the gold files",
      table(
        rows.filter(({ retrieval }) => retrieval?.answered),
        labels,
        [
          ["answered", ({ retrieval }) => wholePercent(retrieval?.answered)],
          ["precision", ({ retrieval }) => score(retrieval?.precision)],
          ["recall", ({ retrieval }) => score(retrieval?.recall)],
        ],
      ),
    ),
    ...section(
      "Cost in money",
      table(rows, labels, [...COSTS, ["change [95%]", ({ against }) => changeWithInterval(against?.money)]]),
    ),
    ...section(
      "Failures",
      table(rows, labels, [
        ["correct\nformat", (row) => percent(row.correct_format)],
        ["unresolved", (row) => countsCell(row.unresolved_reasons), "left"],
        ["stopped early", stoppedEarly, "left"],
        ["errors", (row) => countsCell(row.errors), "left"],
      ]),
    ),
    ...section(
      "Verdicts, with 95% intervals",
      eachRun(({ kind, comparisons, margin }) =>
        kind === "retrieval" ? [] : comparisons.map((each) => `${each.arm}: ${inPlainWords(each, margin)}`),
      ),
    ),
    ...section(
      "Warnings",
      eachRun((report) => report.warnings),
    ),
  ];
}

/** The agent's name, unless two runs share it. */
function nameOf(report: Report, all: readonly Report[]): string {
  const name = report.setup?.agent.name;
  return name && all.filter(({ setup }) => setup?.agent.name === name).length === 1 ? name : report.run;
}

function stoppedEarly({ stop_reasons: { finished: _, ...early } }: ArmFigures): string {
  return countsCell(early);
}
