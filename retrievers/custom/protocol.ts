import { mapValues } from "es-toolkit/object/mapValues";
import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { z } from "zod";
import type { Task } from "../../instances/instance.ts";
import { messageOf } from "../../io/errors.ts";
import { describeLimit, LIMITS } from "../../io/limits.ts";
import { parseJson } from "../../io/read/json.ts";
import { describeIssues } from "../../io/read/rows.ts";
import { printable } from "../../io/read/text.ts";
import type { Hit } from "../../records/trial.ts";
import { addCounts, type Tokens, UNKNOWN_TOKENS } from "../../records/usage.ts";
import { textOf } from "../arm/context.ts";
import type { Retrieval } from "../retriever.ts";

/** All that a user's retriever is told. */
export interface RetrieverRequest extends Task {
  /** A folder with the base commit's files and no `.git`, valid until the answer. Null with `checkout=false`. */
  readonly checkout: string | null;
}

/** Numbers often come as text, from a shell tool or a spreadsheet. */
const numeric = (value: unknown): unknown =>
  typeof value === "string" && value.trim() ? Number(value) : value;

const line = z.preprocess(numeric, z.number().int().positive("lines count from 1")).nullish();
const count = z.preprocess(numeric, z.number().nonnegative()).nullish();

/** `docid` is what SWE-bench's own retrieval calls the path. */
const Place = z.object({
  path: z.string().optional(),
  docid: z.string().optional(),
  start_line: line,
  end_line: line,
  // The list's order is the ranking, so a score that is no number loses nothing.
  score: z.preprocess(numeric, z.number()).nullish().catch(null),
});

const Entry = z
  .preprocess((entry) => (typeof entry === "string" ? { path: entry } : entry), Place)
  .refine(({ path, docid }) => (path ?? docid)?.trim(), 'expected a path, or an object with a "path"');

/** A tool that samples several answers stores a list of lists. */
const List = z.preprocess((list) => (Array.isArray(list) ? list.flat() : list), z.array(Entry)).nullish();

const Usage = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  cached_tokens: count,
  total_tokens: count,
  embedding_tokens: count,
});

const Reply = z.object({
  instance_id: z.string().nullish(),
  model: z.unknown().optional(),
  files: List,
  hits: List,
  found_files: List,
  context: z.string().optional().catch(undefined),
  usage: Usage.refine(
    (usage) => Object.keys(usage).length > 0,
    "expected prompt_tokens and completion_tokens, total_tokens or embedding_tokens",
  ).nullish(),
  turns: count,
});

type Found = readonly (string | Hit)[];

/** What a user's retriever answers: places, best first, or free text, with what it cost. */
export type RetrieverReply =
  | Found
  | (({ readonly files: Found; readonly context?: string } | { readonly context: string }) & {
      readonly usage?: z.infer<typeof Usage>;
      readonly turns?: number;
      readonly model?: string;
    });

/** Reads a reply about one instance. What it throws ends a sentence that starts with the retriever's name. */
export function readReply(value: unknown, instanceId: string, k?: number): Retrieval {
  const { error } = (value ?? {}) as { error?: unknown };
  if (error)
    throw new Error(`reported an error: ${typeof error === "string" ? error : JSON.stringify(error)}`);
  const reply = withinLimit(Array.isArray(value) ? { files: value } : value, k);
  const parsed = Reply.safeParse(reply, { reportInput: true });
  if (!parsed.success) throw new Error(`has an unreadable answer: ${describeIssues(parsed.error)}`);
  const { instance_id, files, hits, found_files, context, usage, turns, model } = parsed.data;
  if ((instance_id ?? instanceId) !== instanceId) throw new Error(`answered about ${instance_id}`);
  // Where a row has both, `hits` is the richer.
  const list = hits ?? files ?? found_files ?? (context === undefined ? undefined : []);
  if (!list) {
    throw new Error(
      `has no "files", "hits" or "found_files" in its answer: ${excerpt(JSON.stringify(value))}`,
    );
  }
  return {
    hits: list.map(({ path, docid, start_line, end_line, score }) => ({
      path: path ?? docid ?? "",
      start_line: start_line ?? undefined,
      end_line: end_line ?? undefined,
      score: score ?? undefined,
    })),
    context,
    // A model was at work, so to say nothing of its usage is not to be free.
    tokens: usage ? tokensOf(usage) : model || turns ? UNKNOWN_TOKENS : undefined,
    embedding_tokens: usage?.embedding_tokens,
    turns: turns ?? undefined,
  };
}

/** A ranking of a whole repository is fine if `k` asks only for its start. */
function withinLimit(reply: unknown, k: number | undefined): unknown {
  if (!isPlainObject(reply)) return reply;
  return mapValues(reply, (field, name) => {
    const places = Array.isArray(field) && Object.hasOwn(Reply.shape, name) ? field.flat() : [];
    if (places.length <= LIMITS.hits.most) return field;
    if (k !== undefined) return places.slice(0, LIMITS.hits.most);
    throw new Error(
      `lists ${places.length} places, which is over the limit of ${describeLimit("hits")}. Give it k=`,
    );
  });
}

/** Gives a function that warns of the fields of a reply that have no effect, once for each. */
export function unreadFieldWarner(
  inject: unknown,
  notify: (message: string) => void,
): (reply: unknown, found: Retrieval) => void {
  const told = new Set([
    "error",
    "version",
    "request_id",
    "repo",
    "base_commit",
    "problem_statement",
    "checkout",
  ]);
  return (reply, found) => {
    const strangers = (value: unknown, known: object): string[] =>
      Array.isArray(value) ? [] : Object.keys(value ?? {}).filter((field) => !Object.hasOwn(known, field));
    const fields = [
      ...strangers(reply, Reply.shape),
      ...strangers(Object(reply).usage, Usage.shape).map((field) => `usage.${field}`),
      ...(found.context && textOf(found, inject) === undefined ? ["context"] : []),
    ].filter((field) => !told.has(field));
    if (fields.length === 0) return;
    for (const field of fields) told.add(field);
    const hints = [
      fields.some((field) => /tokens|cost/i.test(field)) &&
        ' Tokens count only as "usage": {"prompt_tokens": N, "completion_tokens": N}.',
      fields.includes("context") && " To give the agent its context, add inject=text.",
    ];
    notify(
      `warning: these fields of the retriever's answers are not used: ${excerpt(fields.join(", "))}.${hints.filter(Boolean).join("")}`,
    );
  };
}

export function parseReply(text: string): unknown {
  try {
    return parseJson(text.trim());
  } catch (error) {
    if (/over the limit/.test(messageOf(error)))
      throw new Error(`has an unreadable answer: ${messageOf(error)}`);
    throw new Error(`answered with something other than JSON: ${excerpt(text)}`);
  }
}

/** The hits in the first `k` distinct files. */
export function firstFiles(hits: readonly Hit[], k: number | undefined): Hit[] {
  const paths = new Set([...new Set(hits.map((hit) => hit.path))].slice(0, k));
  return hits.filter((hit) => paths.has(hit.path));
}

export function excerpt(text: string): string {
  return printable(text.trim().slice(0, 200));
}

function tokensOf(usage: z.infer<typeof Usage>): Tokens | undefined {
  const { prompt_tokens: prompt = null, completion_tokens: completion = null } = usage;
  if (Object.keys(usage).every((key) => key === "embedding_tokens")) return undefined;
  const total = addCounts(prompt, completion) ?? usage.total_tokens ?? null;
  return { prompt, completion, cached: usage.cached_tokens ?? null, reasoning: null, total };
}
