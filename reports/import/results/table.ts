import { isEqual } from "es-toolkit/predicate/isEqual";
import { z } from "zod";
import { InputError } from "../../../io/errors.ts";
import { parseRow, type Row } from "../../../io/read/rows.ts";
import { didYouMean } from "../../../io/suggest.ts";
import { InstanceId, type UnresolvedReason } from "../../../records/trial.ts";
import { addCounts, type Tokens, UNKNOWN_TOKENS } from "../../../records/usage.ts";
import { counted, listSome } from "../../formats/numbers.ts";
import { type Columns, columnsIn, plain } from "./columns.ts";
import { costOf, countIn, Label, Outcome, Paths, type ThousandsMark, YesOrNo } from "./values.ts";

/** One trial that was run elsewhere. */
export interface ImportedRow {
  readonly id: string;
  readonly arm?: string;
  readonly repeat: number;
  /** Null if the source does not know. */
  readonly resolved: boolean | null;
  readonly reason: UnresolvedReason | null;
  /** The source marks it as a fault of the machinery. */
  readonly fault?: boolean;
  readonly rounds: number | null;
  readonly tokens: Tokens;
  readonly files?: readonly string[];
}

export interface TableOptions {
  readonly columns?: Columns;
  notify?(message: string): void;
}

export const Id = z.string().trim().pipe(InstanceId);

export function tableOf(
  rows: readonly Row[],
  thousands: ThousandsMark,
  path: string,
  options: TableOptions,
): ImportedRow[] {
  if (rows.length === 0) throw new InputError(`${path} holds no results.`);
  const { columns: chosen = {}, notify } = options;
  const headers = [...new Set(rows.flatMap(({ value }) => Object.keys(Object(value))))];
  const columns = columnsIn(headers, chosen);
  for (const [ours, theirs] of Object.entries(chosen)) {
    if (theirs && !headers.some((header) => plain(header) === plain(theirs))) {
      const hint = didYouMean(theirs, headers) || ` It has: ${headers.slice(0, 30).join(", ")}.`;
      throw new InputError(`${path} has no column "${theirs}" for --column ${ours}.${hint}`);
    }
  }
  for (const needed of ["instance_id", "resolved"] as const) {
    if (!columns.has(needed))
      throw missingColumn(path, needed, `It has: ${headers.slice(0, 30).join(", ")}.`);
  }
  const schema = z.preprocess((value) => {
    const cells: Record<string, unknown> = Object(value);
    return Object.fromEntries(
      [...columns].map(([ours, theirs]) => [ours, cells[theirs.find((each) => each in cells) ?? ours]]),
    );
  }, cellsSchema(thousands));
  const table = withArms(
    rows.map((row) => parseRow(schema, row, path)),
    columns.has("arm"),
  );
  if (table.every(({ resolved }) => resolved === null))
    throw new InputError(
      `${path} has no verdict. Its "resolved" column should hold true or false, not nothing.`,
    );
  const unread = table.flatMap(({ cost }, at) =>
    Number.isNaN(cost.amount) ? `"${cost.cell}" on ${rows[at]?.where}` : [],
  );
  if (unread.length) {
    notify?.(
      `warning: ${path} has costs that cannot be read, and count as unknown: ${listSome(unread, 3)}. ` +
        "Write them as plain amounts, with no mark for thousands.",
    );
  }
  if (!columns.has("ok") && !columns.has("fault")) mentionFaults(rows, headers, path, options);

  const cacheOf = (cells: Cells): number => (cells.cached_tokens ?? 0) + (cells.cache_write_tokens ?? 0);
  // Anthropic's input tokens leave out the cache. No other count can be smaller than its own cached part.
  const isApart = (cells: Cells): boolean =>
    cacheOf(cells) > (cells.prompt_tokens ?? Number.POSITIVE_INFINITY);
  // Each arm may have had another provider.
  const cacheApart = new Set(table.filter(isApart).map(({ arm }) => arm));
  if (cacheApart.size > 0) {
    const arms = cacheApart.has(undefined) ? "" : ` for ${listSome([...cacheApart].map(String))}`;
    notify?.(`The prompt tokens of ${path} leave out the cached ones${arms}, so these are added to them.`);
  }
  const fromZero = table.some(({ repeat }) => repeat === 0);
  const repeats = new Map<string, Row[]>();
  const read = table.flatMap((cells, at) => {
    const apart = cacheApart.has(cells.arm) ? cacheOf(cells) : 0;
    const key = JSON.stringify([cells.instance_id, cells.arm, cells.repeat]);
    const [earlier, row] = [repeats.get(key) ?? [], rows[at] as Row];
    // Two episodes never spend exactly alike, so such a row was written twice.
    const isMeasured = cells.tokens || cells.prompt_tokens || cells.cost.amount;
    if (isMeasured && earlier.slice(-100).some(({ value }) => isEqual(value, row.value))) return [];
    if (earlier[0] && cells.repeat !== null)
      throw twice(path, cells.instance_id, row, earlier[0], "--column arm=THEIRS");
    repeats.set(key, earlier);
    earlier.push(row);
    return rowOf(cells, apart, cells.repeat === null ? earlier.length : cells.repeat + Number(fromZero));
  });
  refuseHiddenArms(
    [...repeats],
    headers.filter((header) => ![...columns.values()].flat().includes(header)),
    path,
  );
  if (read.length < table.length)
    notify?.(`${path} has ${counted(table.length - read.length, "row")} twice. Each counts once.`);
  return read;
}

/** Without an arm column, rows of different agents or models are different arms. */
function withArms(table: readonly Cells[], hasArms: boolean): readonly Cells[] {
  const telling = (["agent", "model"] as const).filter(
    (name) => new Set(table.flatMap((cells) => cells[name] ?? [])).size > 1,
  );
  if (hasArms || telling.length === 0) return table;
  return table.map((cells) => ({ ...cells, arm: telling.map((name) => cells[name] ?? "unknown").join("/") }));
}

/** Rows of one instance are its repeats, unless another column sorts them into a few groups, as arms would be. */
function refuseHiddenArms(
  repeats: readonly [string, Row[]][],
  unread: readonly string[],
  path: string,
): void {
  const groups = repeats.filter(([, rows]) => rows.length > 1);
  const [[key = "", [first, second] = []] = []] = groups;
  if (!first || !second) return;
  const most = groups.reduce((size, [, rows]) => Math.max(size, rows.length), 0);
  for (const header of unread) {
    const labels = groups.map(([, rows]) => new Set(rows.map(({ value }) => Object(value)[header])));
    const all = new Set(labels.flatMap((each) => [...each]));
    const isLabel = [...all].every((label) => typeof label === "string" && /\p{L}/u.test(label));
    if (groups.length > 1 && isLabel && all.size <= most && labels.every(({ size }) => size > 1))
      throw twice(path, JSON.parse(key)[0], second, first, `--column arm=${header}`);
  }
}

function twice(path: string, id: string, row: Row, earlier: Row, flags: string): InputError {
  return new InputError(
    `${path}, ${row.where}: ${id} is also on ${earlier.where}. Keep one, or say what tells them apart with ${flags}.`,
  );
}

export function missingColumn(path: string, name: string, seen: string): InputError {
  return new InputError(`${path} has no "${name}" column. ${seen} Name it with --column ${name}=THEIRS.`);
}

type Cells = z.infer<ReturnType<typeof cellsSchema>>;

function cellsSchema(thousands: ThousandsMark) {
  const count = countIn(thousands).default(null);
  return z.object({
    instance_id: Id,
    resolved: Outcome.default(null),
    arm: Label.optional(),
    agent: Label.optional(),
    model: Label.optional(),
    repeat: count,
    rounds: count,
    tokens: count,
    prompt_tokens: count,
    completion_tokens: count,
    cached_tokens: count,
    cache_write_tokens: count,
    cost: z
      .unknown()
      .optional()
      .transform((cell) => ({ cell, amount: costOf(cell, thousands) })),
    files: Paths.optional(),
    // Any other text there is the fault's message.
    fault: YesOrNo.catch(true).default(null),
    ok: YesOrNo.default(null),
  });
}

function rowOf(cells: Cells, cacheApart: number, repeat: number): ImportedRow {
  const { resolved } = cells;
  return {
    id: cells.instance_id,
    arm: cells.arm,
    repeat,
    resolved: resolved === "error" ? null : resolved,
    reason: null,
    fault: resolved === "error" || cells.fault || cells.ok === false || undefined,
    rounds: cells.rounds || null,
    tokens: { ...tokensOf(cells, cacheApart), cost: cells.cost.amount || undefined },
    files: cells.files,
  };
}

/** A program that does not count writes zeros, and a total that is less than its parts is no total. Both are unknown. */
function tokensOf(cells: Cells, cacheApart: number): Tokens {
  const { prompt_tokens: given, completion_tokens: completion, cached_tokens: cached } = cells;
  const prompt = addCounts(given, cacheApart) || null;
  const parts = addCounts(prompt, completion);
  // The total may leave out the cache, as the prompt does.
  const total = !cells.tokens || cells.tokens === addCounts(given, completion) ? parts : cells.tokens;
  if (total === null ? !prompt && !completion : total < (parts ?? 0)) return UNKNOWN_TOKENS;
  const cache_write = cells.cache_write_tokens ?? undefined;
  return {
    prompt,
    completion: prompt === null ? completion || null : completion,
    cached,
    reasoning: null,
    total,
    cache_write,
  };
}

/** Points out a column that seems to mark faults. */
function mentionFaults(
  rows: readonly Row[],
  headers: readonly string[],
  path: string,
  { notify }: TableOptions,
): void {
  for (const header of headers) {
    const ours = /(^|[\W_])ok$/i.test(header) ? "ok" : /^(is|has)?error$/.test(plain(header)) && "fault";
    const marks = ours ? rows.map(({ value }) => YesOrNo.catch(true).parse(Object(value)[header])) : [];
    const count = marks.filter((mark) => mark === (ours === "fault")).length;
    if (count === 0) continue;
    notify?.(
      `The column "${header}" of ${path} marks ${counted(count, "row")} as failed. They count as their verdicts say. ` +
        `To leave them out as faults, add --column ${ours}=${header}.`,
    );
    return;
  }
}
