import { z } from "zod";
import { InputError, messageOf } from "./errors.ts";
import { decodeText, readUserFile } from "./text.ts";

/** One record of a user's file, with its place there for messages, such as "line 3". */
export interface Row {
  readonly value: unknown;
  readonly where: string;
}

/**
 * The records of a parquet, JSON or JSON Lines file. The content decides the format, not the name.
 * A JSON array gives a row per element, and any other single JSON value gives one row.
 */
export async function readRows(path: string, what: string): Promise<Row[]> {
  const bytes = await readUserFile(path, what);
  if (bytes.toString("latin1", 0, 4) === "PAR1") return parquetRows(bytes, path);
  return jsonRows(decodeText(bytes), path);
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

export function jsonRows(text: string, path: string): Row[] {
  const lines = text.split("\n").map((line) => line.trim());
  const first = lines.find(Boolean);
  if (first === undefined) throw new InputError(`${path} is empty.`);
  if (first.startsWith("version https://git-lfs")) {
    throw new InputError(`${path} is a Git LFS pointer, not the data. Run "git lfs pull".`);
  }
  try {
    const whole: unknown = JSON.parse(text.trim());
    if (!Array.isArray(whole)) return [{ value: whole, where: "line 1" }];
    return whole.map((value, index) => ({ value, where: `record ${index + 1}` }));
  } catch (error) {
    if (first.startsWith("[") || first === "{") {
      throw new InputError(`${path} is not valid JSON: ${located(messageOf(error), text.trim())}.`);
    }
  }
  return lines.flatMap((line, index) => {
    const where = `line ${index + 1}`;
    try {
      // Files that were joined with `cat` carry a byte-order mark on later lines too; trim() drops it.
      return line ? [{ value: JSON.parse(line), where }] : [];
    } catch (error) {
      throw new InputError(
        `${path}, ${where}: not valid JSON (${messageOf(error)}). Expected JSON, JSON Lines or parquet.`,
      );
    }
  });
}

/** V8 gives either a position, or the text around it, with ten characters before the fault. */
function located(message: string, text: string): string {
  const lineAt = (position: number): number => text.slice(0, position).split("\n").length;
  return message
    .replace(/at position (\d+).*/, (_, position: string) => `on line ${lineAt(Number(position))}`)
    .replace(
      /, (?:\.{3})?"(.*)"(?:\.{3})? is not valid JSON$/s,
      (_, around: string) => ` near line ${lineAt(text.indexOf(around) + 10)}`,
    );
}

async function parquetRows(bytes: Buffer, path: string): Promise<Row[]> {
  const [{ parquetReadObjects }, { compressors }] = await Promise.all([
    import("hyparquet"),
    import("hyparquet-compressors"),
  ]);
  try {
    const values = await parquetReadObjects({ file: new Uint8Array(bytes).buffer, compressors });
    return values.map((value, index) => ({ value, where: `row ${index + 1}` }));
  } catch (error) {
    throw new InputError(`${path} is a damaged parquet file (${messageOf(error)}). Download it again.`);
  }
}
