import type { TestedEffect } from "../../../stats/weigh.ts";
import type { Analysis, ArmRow } from "../../comparison/analysis.ts";
import type { Comparison } from "../../comparison/compare.ts";
import { armTable, type Column, type Table } from "../../formats/document.ts";
import { compact, hundredths, money, roughChange, UNKNOWN, wholePercent } from "../../formats/numbers.ts";

/** Below this many instances, a count such as 5/8 says more than its percentage. */
const FEWEST_FOR_PERCENT = 100;

/** The answer's one table. Its amounts are the means that its changes compare, so the two always agree. */
export function answerTable(
  rows: readonly ArmRow[],
  { instances, repeats, comparisons }: Analysis,
): Table | null {
  const asCounts = repeats === 1 && instances < FEWEST_FOR_PERCENT;
  const fixed = (rate: number, n: number): string =>
    asCounts ? `${Math.round(rate * n)}/${n}` : wholePercent(rate);
  const rates: Figure = {
    effectOf: ({ resolve_rate }) => resolve_rate,
    paired: (rate, { n }) => fixed(rate, n),
    own: ({ resolve_rate, n }) => (resolve_rate === null ? UNKNOWN : fixed(resolve_rate, n)),
  };
  const units = new Set(comparisons.filter((each) => each[each.cost_in]).map(({ cost_in }) => cost_in));
  const inMoney = units.size > 0 ? units.has("money") : rows.some(({ cost }) => cost);
  const costs: Figure = {
    effectOf: (against) => against[against.cost_in],
    paired: (amount, { cost_in }) =>
      cost_in === "money" ? money(amount) : compact(amount) + (inMoney ? " tokens" : ""),
    own: ({ cost, net_tokens }) => (inMoney ? money(cost?.per_trial) : compact(net_tokens)),
  };
  const [block] = armTable(rows, [
    ["precision", ({ retrieval }) => hundredths(retrieval?.precision)],
    ["reached\nthe model", ({ uptake }) => least(uptake.map(({ reached }) => reached))],
    ["used", ({ uptake, tool_use }) => least([tool_use?.called ?? null, ...uptake.map(({ used }) => used)])],
    ...columnsOf(rates, comparisons, "fixed", "change\nin points"),
    ...columnsOf(costs, comparisons, `${inMoney ? "cost" : "tokens"}\nper task`, "change"),
  ]);
  return block?.kind === "table" ? block : null;
}

/** How one measure is written: a mean over a comparison's instances, or an arm's own where it has no comparison. */
interface Figure {
  effectOf(against: Comparison): TestedEffect | null;
  paired(mean: number, against: Comparison): string;
  own(row: ArmRow): string;
}

function columnsOf(
  { effectOf, paired, own }: Figure,
  comparisons: readonly Comparison[],
  title: string,
  changeTitle: string,
): Column<ArmRow>[] {
  const meansOf = (against: Comparison): string[] => {
    const effect = effectOf(against);
    return effect ? [effect.arm_mean, effect.baseline_mean].map((mean) => paired(mean, against)) : [];
  };
  // Arms that were paired on different instances each show their own baseline.
  const baselines = new Set(comparisons.flatMap((against) => meansOf(against).slice(1)));
  const [common] = baselines.size === 1 ? baselines : [];
  const amount = (row: ArmRow): string =>
    (row.against
      ? meansOf(row.against)
          .slice(0, common ? 1 : 2)
          .join(" vs ")
      : common) || own(row);
  // A change is never shown without its range, nor for an arm that did not take effect.
  const change = ({ against }: ArmRow): string => {
    const effect = against?.took_effect ? effectOf(against) : null;
    return effect?.interval ? roughChange(effect) : UNKNOWN;
  };
  return [
    [title, amount],
    [changeTitle, change],
  ];
}

/** Of an arm with several changes, the one that did least. */
function least(shares: readonly (number | null)[]): string {
  const known = shares.filter((share) => share !== null);
  return known.length ? wholePercent(Math.min(...known)) : UNKNOWN;
}
