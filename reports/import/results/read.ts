import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { InputError } from "../../../io/errors.ts";
import { checkLimit } from "../../../io/limits.ts";
import { type Row, readRows, rowsIn } from "../../../io/read/rows.ts";
import { decodeText, readUserFile } from "../../../io/read/text.ts";
import { type ColumnName, headersFor } from "./columns.ts";
import { csvRows } from "./csv.ts";
import { type Lists, listsIn } from "./lists.ts";
import { type ImportedRow, type TableOptions, tableOf } from "./table.ts";
import { checkTotals } from "./totals.ts";
import type { ThousandsMark } from "./values.ts";

/** A table's rows stand for themselves. Lists of ids need a data set to say what they leave out. */
export type ResultsFile =
  { readonly kind: "table"; readonly rows: readonly ImportedRow[] } | ({ readonly kind: "lists" } & Lists);

/** Also what the JSON reader has the better message for: a stray first line, a Git LFS pointer, an empty file. */
const LIKE_JSON = /^(.*\n)?\s*\{|^\s*(\[\s*([{\]"]|$)|version https:|$)/;

const WHAT = "results file";

/** Reads a file of results, or a folder of the official harness's logs. The content decides the format. */
export async function readResults(path: string, options: TableOptions = {}): Promise<ResultsFile> {
  function table(found: readonly Row[], thousands: ThousandsMark = ",", summary = {}): ResultsFile {
    checkLimit("rows", found.length, path);
    const rows = tableOf(found, thousands, path, options);
    checkTotals(summary, rows, path);
    return { kind: "table", rows };
  }
  if ((await stat(path).catch(() => undefined))?.isDirectory()) return table(await reportsIn(path));
  const bytes = await readUserFile(path, WHAT);
  const magic = bytes.toString("latin1", 0, 4);
  if (magic === "PK\x03\x04" || magic === "\xd0\xcf\x11\xe0")
    throw new InputError(`${path} is a workbook or a zip archive. Save its results as CSV, or unpack it.`);
  if (magic === "PAR1") return table(await rowsIn(bytes, path));
  const text = decodeText(bytes, path);
  if (/^[^\n]{0,200}\0/.test(text))
    throw new InputError(`${path} is not text. Unpack it if it is compressed, or save it as UTF-8.`);
  if (!LIKE_JSON.test(text)) {
    const { rows, thousands, summary } = csvRows(text, path, options.columns ?? {});
    return table(rows, thousands, summary);
  }
  const rows = await rowsIn(bytes, path);
  const [only] = rows;
  if (!only || rows.length > 1 || !isPlainObject(only.value)) return table(rows);
  const fields = only.value;
  const has = (name: ColumnName, row: unknown): boolean =>
    headersFor(name, Object.keys(Object(row)), options.columns ?? {}).length > 0;
  // A summary with its rows inside: `{"total": 500, "instances": [...]}`.
  const inside = Object.entries(fields).flatMap(([key, list]) =>
    Array.isArray(list) && isPlainObject(list[0]) ? [{ key, list }] : [],
  );
  const results = inside.filter(({ list }) => has("instance_id", list[0]) && has("resolved", list[0]));
  const hasLists = "resolved_ids" in fields || Array.isArray(fields.resolved);
  if (results.length === 0 && hasLists) return { kind: "lists", ...listsIn(only, path) };
  if (results.length === 0 && has("instance_id", fields)) return table(rows);
  const [listed, other] = results.length > 0 ? results : inside;
  if (!listed || other) return table(keyedById(fields));
  const records = listed.list.map((value, at) => ({ value, where: `${listed.key}, record ${at + 1}` }));
  return table(records, ",", { ...(isPlainObject(fields.summary) && fields.summary), ...fields });
}

/** `{"<id>": true}`, or `{"<id>": {"resolved": true}}` as in the official report.json of an instance. */
function keyedById(value: Record<string, unknown>): Row[] {
  return Object.entries(value).map(([instance_id, fields]) => ({
    value: { ...(isPlainObject(fields) ? fields : { resolved: fields }), instance_id },
    where: instance_id,
  }));
}

async function reportsIn(folder: string): Promise<Row[]> {
  const rows: Row[] = [];
  for (const name of (await readdir(folder, { recursive: true })).sort()) {
    if (!/(^|[\\/])report\.json$/.test(name)) continue;
    for (const { value } of await readRows(join(folder, name), WHAT)) {
      // The leaderboard's copies leave the id to the folder's name.
      const byId = "resolved" in Object(value) ? { [basename(dirname(name))]: value } : Object(value);
      rows.push(...keyedById(byId).map((row) => ({ ...row, where: name })));
    }
  }
  return rows;
}
