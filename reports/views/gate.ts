import { groupBy } from "../../stats/arms.ts";
import type { Check, Gate, Metric } from "../comparison/gate.ts";
import { ARM, type Document, list, table, text } from "../formats/document.ts";
import {
  changeWithInterval,
  compact,
  counted,
  detectable,
  listSome,
  money,
  percent,
  pValue,
  score,
  tenths,
} from "../formats/numbers.ts";
import { describeSetup } from "./sections/overview.ts";

export const METRIC_NAMES: Readonly<Record<Metric, string>> = {
  resolve_rate: "resolve rate",
  net_tokens: "net tokens",
  money: "money",
  rounds: "rounds",
  precision: "precision",
  recall: "recall",
};

const WRITE = {
  resolve_rate: percent,
  net_tokens: compact,
  money,
  rounds: tenths,
  precision: score,
  recall: score,
};

export function gateSummary(gate: Gate): Document {
  return [
    { kind: "title", text: `Gate: ${gate.result}` },
    ...text(`${gate.run} against ${gate.against}. ${describeSetup(gate)}.`),
    ...table(
      gate.checks,
      [ARM, ["metric", ({ metric }) => METRIC_NAMES[metric]]],
      [
        ["before", ({ metric, baseline_mean }) => WRITE[metric](baseline_mean)],
        ["now", ({ metric, arm_mean }) => WRITE[metric](arm_mean)],
        ["change [95%]", changeWithInterval],
        ["Holm\np", ({ p_holm }) => pValue(p_holm)],
        ["smallest\ndetectable", detectable],
        ["result", ({ result }) => result],
      ],
    ),
    ...list([
      ...regressions(gate).map(
        ({ arm, failed, flips }) => `${arm} failed on ${failed}${flips ? `; ${flips}` : ""}.`,
      ),
      ...gate.notes,
    ]),
    ...text(conclusion(gate)),
  ];
}

/** For each arm that failed: what failed, and then the instances that it lost and gained. */
export function regressions({
  checks,
  flips,
}: Gate): { arm: string; failed: string; flips: string | null }[] {
  const failures = groupBy(
    checks.filter(({ result }) => result === "fail"),
    ({ arm }) => arm,
  );
  return [...failures].map(([arm, failed]) => {
    const { lost = 0, gained = 0 } = flips.find((each) => each.arm === arm) ?? {};
    return {
      arm,
      failed: failed.map((check) => `${METRIC_NAMES[check.metric]} ${changeWithInterval(check)}`).join(", "),
      flips: lost + gained > 0 ? `${counted(lost, "instance")} lost and ${gained} gained` : null,
    };
  });
}

function conclusion({ result, checks, unchecked, unmeasured, tolerances }: Gate): string {
  const namesOf = (some: Gate["unmeasured"]): string =>
    listSome(some.map(({ arm, metric }) => `${METRIC_NAMES[metric]} of ${arm}`));
  const named = (wanted: Check["result"]): string =>
    namesOf(checks.filter((check) => check.result === wanted));
  const [points, share] = [tolerances.rate, tolerances.cost].map((value) => Number((value * 100).toFixed(2)));
  const regression = [
    checks.some(({ scale }) => scale === "difference") && `a fall of ${points} pt`,
    checks.some(({ scale }) => scale === "ratio") && `a rise in cost of ${share}%`,
  ]
    .filter(Boolean)
    .join(" or ");
  switch (result) {
    case "incomplete":
      return "Incomplete: there is no verdict until both runs are finished.";
    case "fail":
      return `Fail: worse than chance explains in ${named("fail")}.`;
    case "pass":
      return `Pass: nothing is measurably worse, and every interval rules out ${regression}.`;
    case "inconclusive":
      if (unchecked.length > 0) {
        return `Inconclusive: this run has no arm ${listSome(unchecked)}. Arms are matched by label, so give one that changes a fixed label=.`;
      }
      if (unmeasured.length > 0) {
        return `Inconclusive: too many figures are missing or in doubt, in one run or both, for ${namesOf(unmeasured)}. Check that the model's server reports usage.`;
      }
      if (checks.length === 0) return "Inconclusive: the runs have no measure in common.";
      return `Inconclusive: nothing is measurably worse, but ${regression} is not ruled out for ${named("inconclusive")}. More instances or repeats would narrow the intervals.`;
  }
}
