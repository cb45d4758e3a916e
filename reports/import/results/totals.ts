import { sum } from "es-toolkit/math/sum";
import { InputError } from "../../../io/errors.ts";
import { plain } from "./columns.ts";
import type { ImportedRow } from "./table.ts";

/** What a summary around a table's rows may state of them, and the names under which it does. */
const TOTALS: readonly (readonly [names: RegExp, of: (row: ImportedRow) => number | null | undefined])[] = [
  [
    /^((n|num|total)?resolved|resolved(count|instances)|accuracy|(resolve|resolution|pass|success)rate)$/,
    ({ resolved }) => Number(resolved),
  ],
  [/^(total|(total|n|num)(instances|tasks|trials))$/, () => 1],
  [/^totaltokens$/, ({ tokens }) => tokens.total],
  [/^totalcost(usd)?$/, ({ tokens }) => tokens.cost],
];

/** Refuses rows that do not add up to what their file says of them, since some are then missing or misread. */
export function checkTotals(
  summary: Readonly<Record<string, unknown>>,
  rows: readonly ImportedRow[],
  path: string,
): void {
  // A total may count repeats or instances, and faults or not. Each way is tried.
  const instances = [...new Map(rows.map((row) => [row.id, row])).values()];
  const bases = [rows, instances, rows.filter(({ fault, resolved }) => !fault && resolved !== null)];
  for (const [name, stated] of Object.entries(summary)) {
    const of = TOTALS.find(([names]) => names.test(plain(name)))?.[1];
    if (!of || typeof stated !== "number" || rows.every((row) => of(row) == null)) continue;
    const isRate = /accuracy|rate/i.test(name);
    const figures = bases.map((some) => sum(some.map((row) => of(row) ?? 0)) / (isRate ? some.length : 1));
    const readings = isRate ? figures.flatMap((share) => [share, share * 100]) : figures;
    const rounding =
      0.5 * 10 ** -Math.min(4, String(stated).split(".")[1]?.length ?? (isRate && stated <= 1 ? 2 : 0));
    // Each row's cost may have been rounded too.
    const slack = rounding + (/cost/i.test(name) ? stated * 0.01 : 1e-9);
    if (readings.some((figure) => Math.abs(figure - stated) <= slack)) continue;
    throw new InputError(
      `${path} gives "${name}" as ${stated}, but its ${rows.length} rows make it ${Number(figures[0]?.toFixed(4))}. ` +
        "Add the rows that are missing, or correct or remove that total.",
    );
  }
}
