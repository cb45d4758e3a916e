import { sumBy } from "es-toolkit/math/sumBy";
import { list, section, table, text } from "../../reports/formats/document.ts";
import {
  compact,
  counted,
  money,
  range,
  roughChange,
  UNKNOWN,
  wholePercent,
} from "../../reports/formats/numbers.ts";
import { toTerminal } from "../../reports/formats/terminal.ts";
import type { Interval } from "../../stats/intervals.ts";
import type {
  ArmAudit,
  ComparisonAudit,
  Difference,
  LeftOut,
  Ruling,
  Tally,
} from "../../training/judge/audit.ts";
import type { JudgedRun } from "../../training/judge/judge.ts";

const LEFT_OUT: Readonly<Record<LeftOut, string>> = {
  unreadable: "whose answer could not be read",
  too_long: "too long for the model",
  refused: "that the server refused",
  no_patch: "with a missing or damaged patch",
  empty: "with an empty patch",
  no_verdict: "with no sure verdict from the tests",
};

export function describeAudit(judged: JudgedRun): string {
  const { run, judge, instances, baseline, arms, comparisons, spent } = judged;
  const leftOut = Object.entries(LEFT_OUT).flatMap(([cause, words]) => {
    const count = sumBy(arms, ({ left_out }) => left_out[cause as LeftOut] ?? 0);
    return count ? `${counted(count, "trial")} ${words}` : [];
  });
  return toTerminal([
    ...text(
      `The model ${judge} judged the patches of ${run}, on ${counted(instances, "instance")}.`,
      "Its answers are checked against the tests, whose verdicts stand.",
    ),
    ...section(
      "How often the judge was wrong, with 95% ranges",
      table<ArmAudit>(
        arms,
        [["arm", ({ arm }) => arm]],
        [
          ["false accepts", (arm) => rate(arm.false_accept, arm.false_accept_interval)],
          ["failed patches\naccepted", ({ failed }) => share(failed.accepted, failed)],
          ["false rejects", (arm) => rate(arm.false_reject, arm.false_reject_interval)],
          ["passed patches\nrejected", ({ passed }) => share(passed.rejected, passed)],
        ],
      ),
    ),
    ...comparisons.flatMap((each) => section(`${each.arm} against ${baseline}`, list(findings(each)))),
    ...text(leftOut.length > 0 && `In neither rate: ${leftOut.join(", ")}.`),
    ...text(
      spent.asked.replies > 0 ? `Asked now: ${spending(spent.asked)}.` : "Nothing was spent now.",
      spent.stored.replies > 0 && `Stored with the run earlier: ${spending(spent.stored)}.`,
    ),
  ]);
}

function findings(comparison: ComparisonAudit): string[] {
  const { by_tests, by_judge, decision_changed } = comparison;
  const verdict =
    decision_changed === null
      ? "A decision is withheld, so the two cannot be compared."
      : `The judge would ${decision_changed ? "" : "not "}have changed the decision.`;
  return [
    `${verdict} By the tests it is ${ruling(by_tests)}, and by the judge ${ruling(by_judge)}.`,
    difference("False accepts", "failed", comparison.false_accept),
    difference("False rejects", "passed", comparison.false_reject),
  ];
}

function ruling({ decision, resolve_rate }: Ruling): string {
  return `"${decision}"${resolve_rate ? ` (resolve rate ${roughChange(resolve_rate)} points)` : ""}`;
}

function difference(mistakes: string, outcome: string, { effect, differs }: Difference): string {
  if (!effect) return `${mistakes} cannot be compared: no task that both arms ${outcome} has both answers.`;
  const finding = differs
    ? "differ"
    : differs === null
      ? "may differ, but too many answers are missing"
      : "show no clear difference";
  return `${mistakes} ${finding}: ${roughChange(effect)} points, on ${counted(effect.n, "task")} that both arms ${outcome}.`;
}

function rate(value: number | null, interval: Interval | null): string {
  return value === null ? UNKNOWN : `${wholePercent(value)} ${range(interval, wholePercent)}`;
}

function share(wrong: number, { accepted, rejected }: Tally): string {
  return `${wrong} of ${accepted + rejected}`;
}

function spending({ replies, tokens, cost }: JudgedRun["spent"]["asked"]): string {
  const amounts = [
    tokens.total !== null && `${compact(tokens.total)} tokens`,
    cost === null ? "cost unknown" : money(cost),
  ];
  return [counted(replies, "answer"), ...amounts].filter(Boolean).join(", ");
}
