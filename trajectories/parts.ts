import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { attempt } from "es-toolkit/util/attempt";
import { describeLimit, LIMITS } from "../io/limits.ts";
import { parseJson } from "../io/read/json.ts";
import { streamRows } from "../io/read/rows.ts";
import { trialsOfJob } from "./readers/harbor.ts";
import type { Fields, LogRecord, Part } from "./readers/reader.ts";
import { READERS } from "./readers/table.ts";

export interface Skipped {
  readonly file: string;
  readonly where: string;
  readonly problem: string;
}

/** The problem of a record that is sound, but in no format of ours. */
export const NO_LOG = "it is no log in a known format";

/** A file's or an archive's records, each with its reader, and those that cannot be read. */
export async function* partsIn(path: string): AsyncGenerator<Part | Skipped> {
  // A file with a message or an event on each line is one record, not many.
  let open: (LogRecord & { list: unknown[]; damaged?: boolean }) | undefined;
  let size = 0;
  for await (const entry of streamRows(path)) {
    const { file, where } = entry;
    if (open && open.file !== file) {
      if (size <= LIMITS.record.most) yield* withReader(open);
      [open, size] = [undefined, 0];
    }
    if (size > LIMITS.record.most) continue;
    if ("problem" in entry || !isPlainObject(entry.value)) {
      if (open) open.damaged = true;
      yield { file, where, problem: "problem" in entry ? entry.problem : "expected an object" };
    } else if (open || isLine(entry.value)) {
      open ??= { file, where, fields: {}, list: [], listKey: "lines" };
      open.list.push(entry.value);
      size += entry.size ?? 0;
      if (size <= LIMITS.record.most) continue;
      yield { file, where, problem: `the log is over the limit of ${describeLimit("record")}` };
      if (file === path) return;
    } else yield* withReader({ file, where, ...withList(entry.value) });
  }
  if (open && size <= LIMITS.record.most) yield* withReader(open);
}

/** Whether a file's first record is a log, or the first line of one. */
export function startsLog(value: unknown): boolean {
  if (!isPlainObject(value)) return false;
  return (
    isLine(value) || withReader({ file: "", where: "", ...withList(value) }).some((part) => "reader" in part)
  );
}

function withReader(record: LogRecord): (Part | Skipped)[] {
  return (trialsOfJob(record) ?? [record]).map((each) => {
    const reader = READERS.find(({ recognises }) => recognises(each));
    return reader ? { ...each, reader } : { file: each.file, where: each.where, problem: NO_LOG };
  });
}

function isLine(fields: Fields): boolean {
  const has = (...keys: string[]): boolean => keys.some((key) => key in fields);
  if (has("role") || (has("source") && has("action", "observation"))) return true;
  return has("type") && has("sessionId", "session_id", "thread_id", "payload", "leafUuid", "snapshot");
}

const LISTS = ["steps", "messages", "trajectory", "history", "conversations"];

/** Data sets often keep the steps as a JSON string, or a whole log in one field of a row. */
function withList(fields: Fields): Pick<LogRecord, "fields" | "list" | "listKey"> {
  for (const listKey of LISTS) {
    const given = fields[listKey];
    const value =
      typeof given === "string" && /^\s*[[{]/.test(given) ? attempt(() => parseJson(given))[1] : given;
    if (Array.isArray(value) && typeof (value[0] ?? {}) === "object") return { fields, list: value, listKey };
    if (isPlainObject(value)) return withList({ ...fields, [listKey]: undefined, ...value });
  }
  return { fields, list: [], listKey: "" };
}
