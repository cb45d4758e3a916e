import { unescape as decodePercents } from "node:querystring";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { attempt } from "es-toolkit/util/attempt";
import { parseJson } from "../../io/read/json.ts";
import type { Hit } from "../../records/trial.ts";

/** A tool's result, as text and as places. */
export interface ReadResult {
  readonly text: string;
  /** The server said that it failed, or its answer reads like a failure. */
  readonly failed: boolean;
  readonly hits: Hit[];
}

export interface Source {
  /** The paths of the base commit's files. */
  readonly files: ReadonlySet<string>;
  /** The folder that the server's absolute paths start with. */
  readonly dir: string | null;
  /** What the server was asked. Many repeat it, and a path in it is not one that they found. */
  readonly query: string;
}

const NO_MATCH =
  /\bno (\w+ )?(results?|match(es)?|code|files|symbols)\b|nothing (was )?found|\b(symbol|function|definition)\b.*\bnot found/i;
const FAILURE =
  /^\W*(error|failed|failure|exception|traceback|could not|unable to)\b|\bnot (yet |been )*indexed\b|\bno index\b|\bstill indexing\b/i;

type Patterns = { readonly pattern?: string; readonly failure?: string };

/** The text shows all that is scored, so it includes the structured content unless it already repeats that. */
export function readResult(result: CallToolResult, patterns: Patterns, source: Source): ReadResult {
  const read = readPlaces(result, patterns, source);
  const { text, hits } = read;
  const json = JSON.stringify(result.structuredContent) ?? "";
  const repeats = text.length * 2 > json.length && hits.every(({ path }) => text.includes(path));
  return repeats || !json || text === json ? read : { ...read, text: `${text}\n${json}` };
}

/** Reads places from the user's pattern if there is one, else from JSON, else from paths in the text. */
function readPlaces(result: CallToolResult, { pattern, failure }: Patterns, source: Source): ReadResult {
  const blocks = result.content.map(textOf);
  const text = blocks.join("\n") || JSON.stringify(result.structuredContent) || "";
  const parsed = blocks.map(jsonIn);
  const documents = result.structuredContent ? [result.structuredContent] : parsed.flat();
  const plain = blocks.filter(
    (block, at) => parsed[at]?.length === 0 && !stringsIn(documents).includes(block),
  );
  const prose = withoutEcho([...stringsIn(documents), ...plain].join("\n") || text, source.query);
  const start = prose.trim().split(/\s*\n\s*/, 2);
  const complaint = documents.map(complaintOf).find(Boolean);
  if (result.isError) return { text, failed: !onlyLacksMatch(start[0] ?? ""), hits: [] };
  if (failure && new RegExp(failure, "m").test(prose)) return { text, failed: true, hits: [] };
  if (complaint) return { text, failed: !onlyLacksMatch(complaint), hits: [] };

  const structured = pattern ? [] : documents.flatMap((document) => hitsInJson(document, source));
  let hits = structured.length > 0 ? structured : hitsInText(prose, pattern, source);
  // A pattern may have been written for JSON as it is sent.
  if (pattern && hits.length === 0) hits = hitsInText(withoutEcho(text, source.query), pattern, source);
  // The first line may only have repeated the query.
  const failed = hits.length === 0 && start.some((line) => FAILURE.test(line)) && !start.some(onlyLacksMatch);
  return { text, hits, failed };
}

/** "No files matched" is an answer, and "No files indexed" is a failure. */
function onlyLacksMatch(said: string): boolean {
  return NO_MATCH.test(said) && !/\b(not|files|code) (yet |been |are |is )*indexed\b/i.test(said);
}

function textOf(block: CallToolResult["content"][number]): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.uri;
  if (block.type !== "resource") return `[${block.type} left out]`;
  return "text" in block.resource ? `${block.resource.uri}\n${block.resource.text}` : block.resource.uri;
}

/** The JSON in a text, which may follow a line or two of banner. */
function jsonIn(text: string): unknown[] {
  const [, json] = attempt(() => parseJson(text.replace(/^(?:(?![[{]).*\n){0,3}/, "")));
  return isObject(json) ? [json] : [];
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return isObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}

function complaintOf(document: unknown): string | undefined {
  const { error, status, success, result } = document as Record<string, unknown>;
  if (error || status === "error" || success === false) return JSON.stringify(error || document);
  return typeof result === "string" ? jsonIn(result).map(complaintOf)[0] : undefined;
}

const PATH_KEY = /^((relative|absolute|rel|abs)_?)?(file_?(path|name)?|path|uri|location|source)$/i;
const START_KEY = /^(start_?line|line_?start|line(_?(number|no))?|start)$/i;
const END_KEY = /^(end_?line|line_?end|end)$/i;

function hitsInJson(value: unknown, source: Source): Hit[] {
  if (typeof value === "string") {
    // Some libraries wrap a tool's JSON text in a field of their own.
    if (/^[[{]/.test(value)) return jsonIn(value).flatMap((inner) => hitsInJson(inner, source));
    return value === source.query ? [] : hitAt(value, source);
  }
  if (!isObject(value)) return [];
  const entries = Object.entries(value);
  const [own] = entries.flatMap(([key, path]) =>
    PATH_KEY.test(key) && typeof path === "string" && path !== source.dir ? hitAt(path, source) : [],
  );
  if (!own) return entries.flatMap(([key, inner]) => [...hitAt(key, source), ...hitsInJson(inner, source)]);
  const field = (key: RegExp): unknown => entries.find(([name]) => key.test(name))?.[1];
  const [start, end] = Array.isArray(value.lines) ? value.lines : [field(START_KEY), field(END_KEY)];
  return [{ ...own, ...linesOf(start, end), ...(typeof value.score === "number" && { score: value.score }) }];
}

/** A word that may be a path, with the lines that follow it as in `a.py:3-9` or `a.py#L3-L9`. */
const WORD = /(?:file:\/\/)?[\p{L}\p{N}_./\\@+%~-]+(?:(?::|#L)\d+(?:-L?\d+)?)?/gu;

function hitsInText(text: string, pattern: string | undefined, source: Source): Hit[] {
  if (pattern) {
    return [...text.matchAll(new RegExp(pattern, "gm"))].flatMap(([whole, path = whole, start, end]) =>
      hitAt(path, source).map((hit) => ({ ...hit, ...linesOf(start, end) })),
    );
  }
  const relative = source.dir
    ? text.replaceAll(`file://${source.dir}/`, "").replaceAll(`${source.dir}/`, "")
    : text;
  return relative.split("\n").flatMap((line) => {
    // Only a path that has a line to itself can hold a space.
    const whole = hitAt(line.replace(/^[\s*-]+/, "").trim(), source);
    return whole.length > 0 ? whole : line.split(/[\s"'`]+/).flatMap((part) => hitsInPart(part, source));
  });
}

/** Brackets mostly surround a path, but web frameworks also put them in one, as in `app/[id]/page.tsx`. */
function hitsInPart(part: string, source: Source): Hit[] {
  if (!/[./]/.test(part)) return [];
  const whole = hitAt(part.replace(/^[*([]+|[*.,:;)\]]+$/g, ""), source);
  const words = (part.match(WORD) ?? []).filter((word) => /[./]/.test(word));
  return whole.length > 0 ? whole : words.flatMap((word) => hitAt(word.replace(/\.+$/, ""), source));
}

/** The place that a text names, if it is one of the repository's files. */
function hitAt(written: string, { files, dir }: Source): Hit[] {
  if (written.length > 1000) return [];
  const [, name = "", start, end] = /^(.*?)(?:(?::|#L)(\d+)(?:-L?(\d+))?)?$/s.exec(written) ?? [];
  const local = name.startsWith("file://") ? decodePercents(name.slice("file://".length)) : name;
  const path = dir && local.startsWith(`${dir}/`) ? local.slice(dir.length + 1) : local.replace(/^\.\//, "");
  if (files.has(path)) return [{ path, ...linesOf(start, end) }];
  // A remote server has a folder of its own, which we know nothing of.
  const parts = dir === null ? path.split("/") : [];
  const ending = parts.map((_, at) => parts.slice(at).join("/")).find((each) => files.has(each));
  return ending ? [{ path: ending, ...linesOf(start, end) }] : [];
}

function linesOf(first: unknown, last: unknown): Pick<Hit, "start_line" | "end_line"> {
  const [start, end] = [Number(first ?? Number.NaN), Number(last ?? first)];
  if (!Number.isSafeInteger(start) || !Number.isSafeInteger(end)) return {};
  return { start_line: Math.max(1, start), end_line: Math.max(1, start, end) };
}

/** How many words in a row show that a text repeats the query. */
const ECHO_WORDS = 3;

/** The text less the query, which the server may have repeated whole, or cut short and laid out anew. */
function withoutEcho(text: string, query: string): string {
  const asked = query.trim();
  // A query that is just a file's name looks like its own answer.
  if (!/\s/.test(asked)) return text;
  if (text.includes(asked)) return text.replaceAll(asked, "");
  const runsOf = (words: readonly string[]): string[] =>
    words.map((_, at) => words.slice(at, at + ECHO_WORDS).join(" ")).slice(0, 1 - ECHO_WORDS);
  const echoes = new Set(runsOf(asked.match(WORD) ?? []));
  const runs = runsOf(text.match(WORD) ?? []);
  let at = 0;
  return text.replace(WORD, (word) => {
    const covering = runs.slice(Math.max(0, ++at - ECHO_WORDS), at);
    return covering.some((run) => echoes.has(run)) ? "" : word;
  });
}
