import type { Conclusion, TestedEffect } from "../../../stats/weigh.ts";
import type { Analysis } from "../../comparison/analysis.ts";
import type { Comparison } from "../../comparison/compare.ts";
import { describeCause, distinct, remedyFor } from "../../comparison/withheld.ts";
import { ARM, type Block, list, section, table, text } from "../../formats/document.ts";
import { changeWithInterval, listSome } from "../../formats/numbers.ts";

/** The verdict on each measure, for readers who want more than the answer. */
export function verdicts({ kind, baseline, comparisons, margin }: Analysis): Block[] {
  if (kind === "retrieval") return [];
  const items = comparisons.map((comparison) => `${comparison.arm}: ${inPlainWords(comparison, margin)}`);
  return section(`Verdicts against ${baseline}, with 95% intervals`, list(items));
}

export function warnings(analysis: Pick<Analysis, "warnings">): Block[] {
  return section("Warnings", list(analysis.warnings));
}

/** Every doubt, with the whole command that would mend them. */
export function doubts({ kind, comparisons }: Analysis): Block[] {
  const all = comparisons.flatMap((each) => each.doubts);
  const rows = distinct(all);
  return section("Trials in doubt", [
    ...table(
      rows,
      [ARM, ["trials", ({ cause }) => describeCause(cause)]],
      [
        ["count", ({ trials }) => String(trials)],
        ["instances", ({ instances }) => listSome(instances, 2), "left"],
      ],
    ),
    ...text(rows.length > 0 && kind !== "imported" && remedyFor(all)),
  ]);
}

export function inPlainWords(comparison: Comparison, margin: number): string {
  const { decision, obstacle, resolve_rate, net_tokens, money, verdict } = comparison;
  const sentences = [
    decision && `Decision: ${decision.replace("_", "-")}${obstacle ? `, because ${obstacle.cause}` : ""}.`,
    sentence("Resolve rate", resolve_rate, verdict?.resolve_rate),
    sentence("Cost in net tokens", net_tokens, verdict?.cost),
    sentence("Cost in money", money, verdict?.money),
    verdict?.cost &&
      verdict.money &&
      verdict.cost !== verdict.money &&
      "Tokens and money disagree, and money is what counts.",
    verdict?.cheaper_without_loss &&
      `Cheaper without loss (margin: ${Number((margin * 100).toFixed(2))} pt).`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function sentence(
  subject: string,
  effect: TestedEffect | null,
  conclusion?: Conclusion | null,
): string | null {
  if (!effect) return null;
  if (!conclusion) return `${subject} has no verdict.`;
  if (effect.scale === "ratio" && effect.differing === 0) return `${subject} is identical on every instance.`;
  if (!effect.interval) return `${subject} has too little data.`;
  return `${subject} is ${conclusion}: ${changeWithInterval(effect)}.`;
}
