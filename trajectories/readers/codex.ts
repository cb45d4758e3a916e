import { uniq } from "es-toolkit/array/uniq";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { z } from "zod";
import type { Tokens } from "../../records/usage.ts";
import { callsIn, Usage } from "./codex-counts.ts";
import { Arguments, hasItem, lenient, listIn, text, word } from "./fields.ts";
import type { DraftStep, Log, LogReader, Part } from "./reader.ts";
import {
  type AgentStep,
  addResult,
  agentStep,
  asSubagent,
  inOrderOfTime,
  isUnique,
  SUBAGENT_ALONE,
  SUBAGENT_MISSING,
  toolCall,
} from "./steps.ts";
import { totalOf } from "./usage.ts";

/** The files of Codex's `sessions` folder. */
export const codex: LogReader = {
  name: "codex",
  recognises: (record) => hasItem(record, ({ type }) => type === "session_meta" || type === "response_item"),
  linksOf({ list }) {
    const { id, parent, forked_from_id } = metaOf(list);
    const named = (...ids: (string | undefined)[]): string[] =>
      ids.flatMap((each) => (each ? `codex:${each}` : []));
    // Forks of one session share its history, even where its own file is gone.
    const forks = named(forked_from_id && `forks of ${forked_from_id}`);
    return {
      names: [...named(id), ...forks],
      refs: [...named(parent, forked_from_id, isUnique(id) ? id : undefined), ...forks],
    };
  },
  read: fromSessions,
};

const Meta = z
  .object({
    id: word,
    cwd: word,
    cli_version: word,
    parent_thread_id: word,
    forked_from_id: word,
    source: lenient(z.object({ subagent: z.object({ thread_spawn: z.object({ parent_thread_id: word }) }) })),
    subagent_history_start_ordinal: lenient(z.number()),
  })
  .catch({})
  .transform((meta) => ({
    ...meta,
    parent: meta.parent_thread_id ?? meta.source?.subagent.thread_spawn.parent_thread_id,
  }));

/** The first is the file's own. A later one belongs to a copy of its parent's history. */
function metaOf(list: readonly unknown[]): z.infer<typeof Meta> {
  return Meta.parse(list.map(Object).find(({ type }) => type === "session_meta")?.payload);
}

const Payload = z.object({
  type: text,
  role: word,
  content: text,
  summary: text,
  call_id: text,
  name: word,
  arguments: lenient(Arguments),
  action: lenient(Arguments),
  /** Of a tool that takes free text, such as `apply_patch`. */
  input: word,
  output: text,
  info: lenient(z.object({ total_token_usage: lenient(Usage), last_token_usage: lenient(Usage) })),
  response_id: word,
  usage: lenient(Usage),
  model: word,
});

const Line = z.object({
  type: word,
  timestamp: word,
  ordinal: lenient(z.number()),
  payload: lenient(Payload),
});
type Line = z.infer<typeof Line>;

/** A session and its sub-agents and forks. Each is a thread with a file of its own. */
function fromSessions(parts: readonly Part[]): Log {
  const files = parts.map((part) => ({ ...metaOf(part.list), part, lines: listIn(part, Line) }));
  const threads = uniqBy(
    files.toSorted((a, b) => b.lines.length - a.lines.length),
    (file) => file.id ?? file,
  );
  const main =
    threads.find(({ parent, forked_from_id }) => !parent && !forked_from_id) ??
    threads.find(({ parent }) => !parent);
  if (!main) throw new Error(SUBAGENT_ALONE);
  const logs = uniq([main, ...threads]).map((thread, at, all) => {
    const source = all.find(({ id }) => id && id === (thread.forked_from_id ?? thread.parent));
    const earlier = source?.lines ?? all.slice(0, at).flatMap(({ lines }) => lines);
    const log = fromThread(at === 0 ? thread.lines : ownLines(thread, earlier), at === 0);
    return { ...log, steps: thread.parent ? log.steps.map(asSubagent) : log.steps };
  });
  const steps = inOrderOfTime(logs.flatMap(({ steps }) => steps));
  const isWhole = spawnsIn(steps) <= threads.filter(({ parent }) => parent).length;
  const totals = logs.flatMap(({ total }) => total ?? []);
  const isCounted = totals.length === logs.length && !parts.some(({ damaged }) => damaged);
  // The first versions logged no tokens at all.
  const fits = logs.every((log) => !log.hasCounts) || (isCounted && !logs.some(({ skips }) => skips));
  return {
    main: main.part,
    steps,
    agent: { version: main.cli_version, extra: { cwd: main.cwd } },
    stated: isWhole && isCounted ? { tokens: totalOf(totals) } : {},
    gap: isWhole ? (fits ? undefined : "its counts of tokens do not fit its replies") : SUBAGENT_MISSING,
  };
}

/** A thread's lines without the copy of its parent's history, whose end older versions do not mark. */
function ownLines(thread: z.infer<typeof Meta> & { lines: Line[] }, parent: readonly Line[]): Line[] {
  const { lines, subagent_history_start_ordinal: start, forked_from_id } = thread;
  if (start !== undefined) return lines.filter(({ ordinal }, at) => (ordinal ?? at) >= start);
  if (!forked_from_id && lines.filter(({ type }) => type === "session_meta").length < 2) return lines;
  const countOf = ({ payload }: Line): string => (payload?.info ? JSON.stringify(payload.info) : "");
  const counts = new Set(parent.map(countOf).filter(Boolean));
  return lines.slice(lines.findLastIndex((line) => counts.has(countOf(line))) + 1);
}

/** A sub-agent that started is answered with its id or its name. One that did not is answered in prose. */
function spawnsIn(steps: readonly DraftStep[]): number {
  return steps.flatMap(({ tool_calls = [], observation }) =>
    tool_calls.filter(
      ({ function_name, tool_call_id: id }) =>
        function_name === "spawn_agent" &&
        observation?.results.some(
          ({ source_call_id, content }) => source_call_id === id && content.startsWith("{"),
        ),
    ),
  ).length;
}

function fromThread(
  lines: readonly Line[],
  startsAtZero: boolean,
): { steps: DraftStep[]; hasCounts: boolean; skips: boolean; total?: Tokens } {
  const { calls, total, skips } = callsIn(lines, startsAtZero);
  const steps: DraftStep[] = [];
  let reply: AgentStep | undefined;
  let model_name = lines.find(({ payload }) => payload?.model)?.payload?.model;
  for (const line of lines) {
    const { type, timestamp, payload } = line;
    // A count of tokens stands between one reply and the next.
    if (calls.has(line)) reply = undefined;
    if (type === "turn_context") model_name = payload?.model ?? model_name;
    if (type !== "response_item" || !payload) continue;
    const { type: kind, role, content, call_id, input } = payload;
    if (kind.endsWith("_output")) {
      addResult(steps, call_id, payload.output);
      if (calls.size === 0) reply = undefined;
    } else if (kind === "message" && role !== "assistant") {
      steps.push({ source: role === "user" ? "user" : "system", message: content, timestamp });
      reply = undefined;
    } else if (/^(message|reasoning)$|_call$/.test(kind)) {
      if (!reply) {
        reply = { ...agentStep(), timestamp, model_name };
        steps.push(reply);
      }
      if (kind === "message") reply.message += content;
      else if (kind === "reasoning")
        reply.reasoning_content = (reply.reasoning_content ?? "") + payload.summary;
      else {
        const given = input === undefined ? (payload.arguments ?? payload.action ?? {}) : { input };
        reply.tool_calls.push(toolCall(call_id, payload.name ?? kind, given));
      }
    }
  }
  // Some versions write a count before its reply, and others after it. A compaction has a count and no reply.
  const replies = steps.filter(({ source }) => source === "agent");
  for (const [at, [{ timestamp }, usage]] of [...calls].entries()) {
    const step = replies[at];
    if (step) step.usage = usage;
    else steps.push({ ...agentStep(), timestamp, model_name, usage });
  }
  // Only a reply that the user cut short has no count.
  const aborted = lines.filter(({ payload }) => payload?.type === "turn_aborted").length;
  return {
    steps,
    hasCounts: calls.size > 0,
    skips,
    total: replies.length <= calls.size + aborted ? total : undefined,
  };
}
