import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { range } from "es-toolkit/math/range";
import { sum } from "es-toolkit/math/sum";
import { z } from "zod";
import { InputError, messageOf } from "../errors.ts";
import { checkLimit, limited } from "../limits.ts";
import { type Entry, jsonElements, jsonValues } from "./json.ts";
import { decoderFor } from "./text.ts";
import { type Unpacked, unpack, withUserFile } from "./unpack.ts";

/** One record of a user's file, with its place there for messages, such as "line 3". */
export interface Row {
  readonly value: unknown;
  readonly where: string;
}

export type FileEntry = Entry & Pick<Unpacked, "file">;
/** Whether a file's rows are all kept in memory. */
type Use = "held" | "streamed";

const PIECE_BYTES = 2 ** 20;

/**
 * The records of a parquet, JSON or JSON Lines file. The content decides the format, not the name.
 * A JSON array gives a row per element, and any other single JSON value gives one row.
 */
export function readRows(path: string, what: string): Promise<Row[]> {
  return withUserFile(path, what, "file", allRows);
}

export function rowsIn(contents: Buffer, file: string): Promise<Row[]> {
  const pieces = range(0, contents.length, PIECE_BYTES).map((at) => contents.subarray(at, at + PIECE_BYTES));
  return allRows({ file, onDisk: false, head: contents.subarray(0, 4096), bytes: Readable.from(pieces) });
}

async function allRows(unpacked: Unpacked): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const entry of entriesOf(unpacked, "held")) {
    if ("problem" in entry) throw new InputError(`${unpacked.file}, ${entry.where}: ${entry.problem}.`);
    rows.push({ value: entry.value, where: entry.where });
  }
  return rows;
}

/**
 * The same records one at a time, from a file or archive of any size. Damage or a passed limit is an entry, is never
 * thrown, and costs no other file.
 */
export async function* streamRows(path: string): AsyncGenerator<FileEntry> {
  let where = "the start";
  try {
    for await (const member of unpack(path)) {
      if ("error" in member) yield unreadable(member.file, "the start", member.error);
      else yield* entriesOf(member, "streamed");
      where = `after ${member.file.slice(path.length + 1)}`;
    }
  } catch (error) {
    yield unreadable(path, where, error);
  }
}

/** Checks a row against its schema. A failure names the file, the place and the field. */
export function parseRow<T>(schema: z.ZodType<T>, row: Row, path: string): T {
  const result = schema.safeParse(row.value, { reportInput: true });
  if (result.success) return result.data;
  throw new InputError(`${path}, ${row.where}: ${describeIssues(result.error)}.`);
}

/** A schema's complaints in one line. Parse with `reportInput` to tell a missing field from a wrong one. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 3)
    .map((issue) => {
      const field = z.core.toDotPath(issue.path);
      if (/received undefined$/.test(issue.message)) return `"${field}" is missing`;
      const message = issue.message.replace(/^Invalid (input|option): /, "");
      return field ? `"${field}": ${message}` : message;
    })
    .join("; ");
}

async function* entriesOf(unpacked: Unpacked, use: Use): AsyncGenerator<FileEntry> {
  const { file, head } = unpacked;
  let [count, where] = [0, "the start"];
  try {
    const isParquet = head.toString("latin1", 0, 4) === "PAR1";
    for await (const entry of isParquet ? parquetEntries(unpacked, use) : jsonEntries(unpacked)) {
      checkLimit("rows", ++count, "the file");
      where = `after ${entry.where}`;
      yield { ...entry, file };
    }
  } catch (error) {
    yield unreadable(file, where, error);
  }
}

function unreadable(file: string, where: string, error: unknown): FileEntry {
  const cause = messageOf(error).replace(/\.$/, "");
  return { file, where, problem: error instanceof InputError ? cause : `the rest cannot be read (${cause})` };
}

const NOT_JSON = [
  [/^$/, "the file is empty"],
  [/^version https:\/\/git-lfs/, 'it is a Git LFS pointer, not the data; run "git lfs pull"'],
  [/^[^\n]{0,80}\0/, "it is not text in UTF-8, or in UTF-16 with a byte-order mark"],
] as const;

async function* jsonEntries({ head, bytes }: Unpacked): AsyncGenerator<Entry> {
  const isZip = head.toString("latin1", 0, 4) === "PK\x03\x04";
  if (isZip)
    return yield {
      where: "line 1",
      problem: "it is a zip archive or a workbook; unpack it, or save it as text",
    };
  const start = decoderFor(head, "the file")(head, true).trim();
  const problem = NOT_JSON.find(([pattern]) => pattern.test(start))?.[1];
  if (problem) return yield { where: "line 1", problem };
  const decode = decoderFor(head, "the file");
  async function* text(): AsyncGenerator<string> {
    for await (const chunk of bytes) yield decode(chunk, true);
  }
  yield* (start.startsWith("[") ? jsonElements : jsonValues)(text());
}

async function* parquetEntries({ file: path, onDisk, bytes }: Unpacked, use: Use): AsyncGenerator<Entry> {
  const [{ asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects }, { compressors }] =
    await Promise.all([import("hyparquet"), import("hyparquet-compressors")]);
  const damaged = (error: unknown): string => `damaged parquet: ${messageOf(error)}`;
  const file = onDisk
    ? await asyncBufferFromFile(path)
    : new Uint8Array(await buffer(limited("file", bytes, "the file"))).buffer;
  const metadata = await parquetMetadataAsync(file).catch((error) =>
    Promise.reject(new Error(damaged(error))),
  );
  // A row group is the least that can be read at once.
  const sizes = metadata.row_groups.map((group) => Number(group.total_byte_size));
  for (const size of sizes) checkLimit("rowGroup", size, "a row group");
  if (use === "held") checkLimit("parquet", sum(sizes), "the file");
  checkLimit("rows", sum(metadata.row_groups.map((group) => Number(group.num_rows))), "the file");
  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    try {
      const rows = (await parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd })).reverse();
      // Rows are let go one by one, so that two groups are never held together.
      for (let row = rowStart + 1; rows.length; row++) yield { where: `row ${row}`, value: rows.pop() };
    } catch (error) {
      yield { where: `rows ${rowStart + 1} to ${rowEnd}`, problem: damaged(error) };
    }
  }
}
