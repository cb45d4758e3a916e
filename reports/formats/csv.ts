import { stringify } from "csv-stringify/sync";
import { sumBy } from "es-toolkit/math/sumBy";
import { printable } from "../../io/read/text.ts";
import { type Analysis, besideComparisons } from "../comparison/analysis.ts";
import type { Report } from "../report.ts";
import type { Document } from "./document.ts";

type Cell = string | number | boolean | null;

/** What every row of a run says about it, since a row may be read by itself. */
export function runColumns({ run, setup, complete }: Report): object {
  return {
    run,
    agent: setup?.agent.name ?? null,
    agent_uses_answer: setup?.agent.uses_answer ?? null,
    model: setup?.model?.name ?? null,
    complete,
  };
}

/** A row per arm, and per arm of each slice, with its figures and its comparison unrounded. */
export function armRows(report: Report): object[] {
  const rows = (part: Pick<Analysis, "arms" | "comparisons">, slice: object): object[] =>
    besideComparisons(part).map(({ options: _, against, ...figures }) => ({
      ...runColumns(report),
      ...slice,
      ...figures,
      uptake: Object.fromEntries(figures.uptake.map(({ change, ...shares }) => [change, shares])),
      against: against && {
        ...against,
        arm: undefined,
        left_out: against.left_out.length,
        doubts: sumBy(against.doubts, ({ trials }) => trials),
      },
    }));
  const [first] = report.slices;
  return [
    ...rows(report, first ? { [first.by]: "all" } : {}),
    ...report.slices.flatMap((slice) => rows(slice, { [slice.by]: slice.value })),
  ];
}

/** Nested fields become columns such as `tokens.resolved`. Unknown is an empty cell. */
export function toCsv(rows: readonly object[]): string {
  const flat = rows.map((row) => Object.fromEntries(cellsOf(row, "")));
  const names = [...new Set(flat.flatMap(Object.keys))];
  // A group that is null in one row and filled in another needs no column of its own.
  const columns = names.filter((name) => !names.some((other) => other.startsWith(`${name}.`)));
  return stringify([columns, ...flat.map((row) => columns.map((name) => row[name] ?? null))], {
    cast: { boolean: String, string: asText },
  });
}

/** A document's tables as they are shown, one below the other. */
export function tablesAsCsv(document: Document): string {
  const tables = document.flatMap((block) =>
    block.kind === "table"
      ? [[block.columns.map(({ title }) => title.replace("\n", " ")), ...block.rows]]
      : [],
  );
  return tables.map((rows) => stringify(rows, { cast: { string: asText } })).join("\n");
}

function cellsOf(value: unknown, name: string): [string, Cell][] {
  if (value === undefined) return [];
  if (value === null || typeof value !== "object") return [[name, value as Cell]];
  if (!Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, inner]) => cellsOf(inner, name ? `${name}.${key}` : key));
  }
  if (name.endsWith("interval")) return cellsOf({ low: value[0], high: value[1] }, name);
  return [[name, value.join(", ")]];
}

/**
 * A spreadsheet runs a cell that starts like a formula, and in some locales starts a new cell at a semicolon.
 * Numbers do not pass through here, so negative ones stay numbers.
 */
function asText(text: string): string {
  return printable(text).replace(/(?<=^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "'");
}
