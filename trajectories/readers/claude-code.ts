import { dirname, resolve } from "node:path";
import { maxBy } from "es-toolkit/array/maxBy";
import { uniq } from "es-toolkit/array/uniq";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { z } from "zod";
import { Arguments, hasItem, lenient, listIn, Text, text, word } from "./fields.ts";
import type { DraftStep, LogReader, Stated } from "./reader.ts";
import {
  type AgentStep,
  addResult,
  agentStep,
  inOrderOfTime,
  isUnique,
  SUBAGENT_ALONE,
  SUBAGENT_MISSING,
  toolCall,
} from "./steps.ts";
import { Count, totalOf, Usage, usageOf } from "./usage.ts";

const Block = z.object({
  type: word,
  text,
  thinking: text,
  id: Text,
  name: Text,
  input: Arguments,
  tool_use_id: Text,
  content: text,
  is_error: lenient(z.boolean()),
});

const ModelTotals = z
  .object({
    inputTokens: Count,
    outputTokens: Count,
    cacheReadInputTokens: Count,
    cacheCreationInputTokens: Count,
    costUSD: Count,
  })
  .transform((totals) =>
    Usage.parse({
      input_tokens: totals.inputTokens,
      output_tokens: totals.outputTokens,
      cache_read_input_tokens: totals.cacheReadInputTokens,
      cache_creation_input_tokens: totals.cacheCreationInputTokens,
      cost: totals.costUSD,
    }),
  );

const Line = z.object({
  type: word,
  uuid: word,
  requestId: word,
  timestamp: word,
  cwd: word,
  model: word,
  version: word,
  claude_code_version: word,
  isSidechain: lenient(z.boolean()),
  agentId: word,
  toolUseResult: lenient(z.object({ agentId: word })),
  /** Only in the output of `--output-format stream-json`, where it is null outside a sub-agent. */
  parent_tool_use_id: lenient(z.string().nullable()),
  message: lenient(
    z.object({
      id: word,
      role: word,
      model: word,
      usage: lenient(Usage),
      content: z
        .preprocess((given) => (typeof given === "string" ? [{ text: given }] : given), z.array(Block))
        .catch([]),
    }),
  ),
  total_cost_usd: lenient(Count),
  usage: lenient(Usage),
  modelUsage: lenient(z.record(z.string(), ModelTotals)),
});
type Line = z.infer<typeof Line>;

/** A session of Claude Code, with its sub-agents: from its projects folder, or as `--output-format` printed it. */
export const claudeCode: LogReader = {
  name: "claude-code",
  recognises: (record) =>
    hasItem(
      record,
      (line) =>
        line.type === "assistant" || "total_cost_usd" in line || "leafUuid" in line || "sessionId" in line,
    ),
  linksOf({ file, list }) {
    const lines = list.map(Object);
    const sessions = uniq(lines.flatMap(({ sessionId }) => (typeof sessionId === "string" ? sessionId : [])));
    const names = sessions.map((id) => `${resolve(dirname(file))}#${id}`);
    const parent = resolve(file).replace(/[\\/]subagents[\\/].*$/, ".jsonl");
    const replies = lines.filter(({ type, isSidechain }) => type === "assistant" && !isSidechain);
    if (parent !== resolve(file)) return { refs: [parent] };
    if (replies.length === 0 && lines.some(({ isSidechain }) => isSidechain)) return { refs: names };
    // A session that was resumed or forked has a new id, and a copy of the replies before it.
    const own = replies.flatMap(({ uuid, message }) =>
      isUnique(uuid) && isUnique(message?.id) ? uuid + message.id : [],
    );
    return {
      names: [...names, ...own],
      refs: own.slice(0, 3),
      paths: [`${file.replace(/\.jsonl$/, "")}/subagents`],
    };
  },
  read(parts) {
    const lines = uniqBy(
      parts.flatMap((part) => listIn(part, Line)),
      (line) => (isUnique(line.uuid) ? line.uuid : line),
    );
    const spoken = inOrderOfTime(lines.filter((line) => roleOf(line)));
    if (spoken.length > 0 && spoken.every(({ isSidechain }) => isSidechain)) throw new Error(SUBAGENT_ALONE);
    const steps = stepsOf(spoken);
    const isPatchy =
      steps.some(({ usage }) => usage) && steps.some(({ source, usage }) => source === "agent" && !usage);
    const first = lines.find(({ cwd }) => cwd);
    const stated = statedIn(lines.findLast(({ type }) => type === "result"));
    const busiest = maxBy(stated.models ?? [], ({ tokens }) => tokens.total ?? 0);
    const model_name = spoken.length === 0 ? busiest?.name : undefined;
    return {
      main: parts.find((part) =>
        hasItem(part, ({ type, isSidechain }) => type === "assistant" && !isSidechain),
      ),
      steps,
      agent: {
        version: first?.version ?? first?.claude_code_version,
        model_name,
        extra: { cwd: first?.cwd },
      },
      stated,
      gap: lacksSubagent(spoken) ? SUBAGENT_MISSING : isPatchy ? "some replies lack their usage" : undefined,
    };
  },
};

function roleOf({ type, message }: Line): string | undefined {
  if (message?.usage) return "assistant";
  return [type, message?.role].find((role) => role === "user" || role === "assistant");
}

function isSubagent({ isSidechain, parent_tool_use_id }: Line): boolean {
  return Boolean(isSidechain || parent_tool_use_id);
}

function stepsOf(lines: readonly Line[]): DraftStep[] {
  const steps: DraftStep[] = [];
  // Each block of a reply is a line of its own, and repeats the reply's usage as it stood then.
  const replies = new Map<string, AgentStep>();
  for (const line of lines) {
    const { message = { content: [] }, timestamp } = line;
    const extra = isSubagent(line) ? { subagent: true } : undefined;
    if (message.model === "<synthetic>") continue;
    if (roleOf(line) === "user") {
      for (const block of message.content) {
        if (block.type === "tool_result") addResult(steps, block.tool_use_id, block.content);
        else if (block.text) steps.push({ source: "user", message: block.text, timestamp, extra });
      }
      continue;
    }
    const keys = [message.id, line.requestId].filter((key) => key !== undefined);
    const begun = replies.get(keys[0] ?? "") ?? replies.get(isUnique(keys[1]) ? keys[1] : "");
    const step = begun ?? { ...agentStep(), timestamp, extra };
    if (!begun) steps.push(step);
    for (const key of keys) replies.set(key, step);
    step.model_name ??= message.model;
    // The stream gives a reply's usage as it stood when the reply began.
    const isStream = line.parent_tool_use_id !== undefined;
    const usage = message.usage && usageOf({ ...message.usage, ...(isStream && { completion: null }) });
    if (usage && (usage.total ?? 0) >= (step.usage?.total ?? 0)) step.usage = usage;
    for (const { type, text, thinking, id, name, input } of message.content) {
      step.message += text;
      if (thinking) step.reasoning_content = (step.reasoning_content ?? "") + thinking;
      if (type === "tool_use") step.tool_calls.push(toolCall(id, name, input));
    }
  }
  return steps;
}

function lacksSubagent(lines: readonly Line[]): boolean {
  const logged = new Set(lines.filter(isSubagent).map(({ agentId }) => agentId));
  const blocks = lines.flatMap(({ message }) => message?.content ?? []);
  const failed = new Set(blocks.flatMap(({ is_error, tool_use_id }) => (is_error ? tool_use_id : [])));
  if (logged.size === 0) return blocks.some(({ name, id }) => /^(Task|Agent)$/.test(name) && !failed.has(id));
  const named = lines.flatMap(({ toolUseResult }) => toolUseResult?.agentId ?? []);
  return !logged.has(undefined) && named.some((id) => !logged.has(id));
}

/** The last line of the printed output. Its `usage` leaves out sub-agents, and its `modelUsage` does not. */
function statedIn(result: Line | undefined): Stated {
  const models = Object.entries(result?.modelUsage ?? {}).map(([name, tokens]) => ({ name, tokens }));
  if (models.length === 0) return { tokens: result?.usage, cost: result?.total_cost_usd };
  return { tokens: totalOf(models.map(({ tokens }) => tokens)), cost: result?.total_cost_usd, models };
}
