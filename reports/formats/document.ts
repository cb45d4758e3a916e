import { UNKNOWN } from "./numbers.ts";

/** What a report says, apart from any format. All of its text is plain, and each format escapes it. */
export type Document = readonly Block[];

export type Block =
  | { readonly kind: "title" | "heading" | "text"; readonly text: string }
  | { readonly kind: "list"; readonly items: readonly string[] }
  | Table;

export interface Table {
  readonly kind: "table";
  /** For referring to it, as a LaTeX label does. */
  readonly name?: string;
  /** A line break in a title is where a narrow format may break it. */
  readonly columns: readonly { readonly title: string; readonly align: "left" | "right" }[];
  readonly rows: readonly (readonly string[])[];
}

/** Figures are set flush right, which is the default, and words flush left. */
export type Column<Row> = readonly [title: string, cell: (row: Row) => string, align?: "left"];

/** A table without the columns in which nothing is known. If only its labels are left, there is no table. */
export function table<Row>(
  rows: readonly Row[],
  labels: readonly Column<Row>[],
  figures: readonly Column<Row>[],
): Block[] {
  const known = figures.filter(([, cell]) => rows.some((row) => cell(row) !== UNKNOWN));
  if (known.length === 0) return [];
  const columns = [...labels.map(([title, cell]): Column<Row> => [title, cell, "left"]), ...known];
  return [
    {
      kind: "table",
      columns: columns.map(([title, , align]) => ({ title, align: align ?? "right" })),
      rows: rows.map((row) => columns.map(([, cell]) => cell(row))),
    },
  ];
}

export const ARM: Column<{ readonly arm: string }> = ["arm", (row) => row.arm];

export function armTable<Row extends { readonly arm: string }>(
  rows: readonly Row[],
  figures: readonly Column<Row>[],
): Block[] {
  return table(rows, [ARM], figures);
}

/** A heading, its body and any remarks on it, or nothing if the body is empty. */
export function section(heading: string, body: Document, ...remarks: (string | false)[]): Block[] {
  if (body.length === 0) return [];
  return [{ kind: "heading", text: heading }, ...body, ...text(...remarks)];
}

/** The sentences that apply, as one paragraph. */
export function text(...sentences: (string | false | null)[]): Block[] {
  const kept = sentences.filter(Boolean);
  return kept.length ? [{ kind: "text", text: kept.join(" ") }] : [];
}

export function list(items: readonly string[]): Block[] {
  return items.length ? [{ kind: "list", items }] : [];
}
