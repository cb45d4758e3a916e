import type { TestedEffect } from "../../../stats/weigh.ts";
import { type Analysis, besideComparisons } from "../../comparison/analysis.ts";
import type { Comparison } from "../../comparison/compare.ts";
import { ARM, armTable, type Block, section, table, text } from "../../formats/document.ts";
import { changeWithInterval, detectable, pValue, tenths, UNKNOWN } from "../../formats/numbers.ts";
import type { Report } from "../../report.ts";
import { METRIC_NAMES } from "../gate.ts";
import { precisionCell, resolvedCell } from "./overview.ts";

// Each arm against the baseline.

/** Narrow enough for one column of a two-column paper. */
export function mainComparison(analysis: Analysis): Block[] {
  const { baseline, comparisons } = analysis;
  const inMoney = comparisons.some(({ money }) => money);
  const costOf = (against?: Comparison): TestedEffect | null =>
    (inMoney ? against?.money : against?.net_tokens) ?? null;
  const cell = (effect: TestedEffect | null = null): string =>
    changeWithInterval(effect).replace(/ pt|%/, "");
  const rows = comparisons.some(({ n }) => n > 0) ? besideComparisons(analysis) : [];
  return section(
    `Resolve rate and cost against ${baseline}, with 95% intervals`,
    armTable(rows, [
      ["resolved\n%", ({ resolve_rate }) => tenths(resolve_rate && resolve_rate * 100)],
      ["change\nin points", ({ against }) => cell(against?.resolve_rate)],
      [`${inMoney ? "money" : "net tokens"}\nchange in %`, ({ against }) => cell(costOf(against))],
    ]),
  );
}

export function resolveChanges({ baseline, comparisons }: Analysis): Block[] {
  const rows = comparisons.filter(({ n }) => n > 0);
  const repeated = rows.some(({ mcnemar_p }) => mcnemar_p === null);
  return section(
    `Resolve rate against ${baseline}`,
    armTable(rows, [
      ["paired", ({ n }) => String(n)],
      ["both", ({ both }) => String(both)],
      ["only\narm", ({ only_arm }) => String(only_arm)],
      ["only\nbaseline", ({ only_baseline }) => String(only_baseline)],
      ["change [95%]", ({ resolve_rate }) => changeWithInterval(resolve_rate)],
      [repeated ? "sign-flip\np" : "McNemar\np", ({ resolve_rate }) => pValue(resolve_rate?.p)],
      ["Holm\np", ({ resolve_rate }) => pValue(resolve_rate?.p_holm)],
      ["smallest\ndetectable", ({ resolve_rate }) => detectable(resolve_rate)],
    ]),
    repeated && "With repeats, an instance counts for the side that resolved it more often.",
  );
}

export function costChanges({ baseline, comparisons }: Analysis): Block[] {
  const tables = (["net_tokens", "money", "rounds"] as const).flatMap((metric) =>
    armTable(
      comparisons.flatMap(({ arm, [metric]: effect }) => (effect ? { arm, ...effect } : [])),
      [
        [`${METRIC_NAMES[metric]}\nchange [95%]`, changeWithInterval],
        ["Holm\np", ({ p_holm }) => pValue(p_holm)],
        ["smallest\ndetectable", detectable],
        [
          "typical\ninstance [95%]",
          ({ scale, typical }) => changeWithInterval(typical && { scale, ...typical }),
        ],
      ],
    ),
  );
  return section(
    `Cost against ${baseline}, over all paired instances`,
    tables,
    "Verdicts rest on the change in the mean, which is that of the bill. In the typical instance's, a costly instance weighs no more than a cheap one.",
  );
}

export function changesWhereBothResolve({ baseline, comparisons }: Analysis): Block[] {
  const rows = comparisons.map(({ arm, both_resolved }) => ({ arm, ...both_resolved }));
  return section(
    `Cost against ${baseline}, over the instances that both resolve`,
    armTable(rows, [
      ["paired", ({ net_tokens, rounds }) => String((net_tokens ?? rounds)?.n ?? UNKNOWN)],
      ["net tokens [95%]", ({ net_tokens }) => changeWithInterval(net_tokens)],
      ["rounds [95%]", ({ rounds }) => changeWithInterval(rounds)],
    ]),
  );
}

/** Shown only when the baseline lists files too. */
export function retrievalChanges({ baseline, comparisons }: Analysis): Block[] {
  return section(
    `Retrieval against ${baseline}`,
    armTable(
      comparisons.filter(({ precision }) => precision),
      [
        ["precision [95%]", ({ precision }) => changeWithInterval(precision)],
        ["Holm p", ({ precision }) => pValue(precision?.p_holm)],
        ["recall [95%]", ({ recall }) => changeWithInterval(recall)],
        ["Holm p", ({ recall }) => pValue(recall?.p_holm)],
      ],
    ),
  );
}

export function goldSplit({ baseline, comparisons }: Analysis): Block[] {
  const rows = comparisons.flatMap(({ arm, gold_listed, gold_missed }) =>
    [
      { arm, held: "yes", ...gold_listed },
      { arm, held: "no", ...gold_missed },
    ].filter(({ resolve_rate }) => resolve_rate),
  );
  return section(
    `Against ${baseline}, by whether the list held a gold file`,
    table(
      rows,
      [ARM, ["gold", ({ held }) => held]],
      [
        ["n", ({ resolve_rate }) => String(resolve_rate?.n)],
        ["resolve rate [95%]", ({ resolve_rate }) => changeWithInterval(resolve_rate)],
        ["net tokens [95%]", ({ net_tokens }) => changeWithInterval(net_tokens)],
        ["rounds [95%]", ({ rounds }) => changeWithInterval(rounds)],
      ],
    ),
    "Empty lists are in neither row. Instances where a retriever finds a gold file may be easier, so this is no proof of cause.",
  );
}

export function slices(report: Report): Block[] {
  const tables = report.slices.flatMap(({ by, value, arms, comparisons }) =>
    section(
      `By ${by}: ${value}`,
      armTable(besideComparisons({ arms, comparisons }), [
        ["precision\n(answered)", precisionCell],
        ["resolved", resolvedCell],
        ["resolve rate [95%]", ({ against }) => changeWithInterval(against?.resolve_rate)],
        ["net tokens [95%]", ({ against }) => changeWithInterval(against?.net_tokens)],
      ]),
    ),
  );
  return [...tables, ...text(tables.length > 0 && "Slices are small and many, so they get no verdicts.")];
}
