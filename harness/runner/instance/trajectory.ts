import type { ChatMessage, ChatReply, ChatRequest, Completion } from "../../../models/chat.ts";
import type { PaidCall } from "../../../models/meter.ts";
import {
  ATIF_VERSION,
  argumentsOf,
  finalMetricsOf,
  metricsOf,
  type Step,
  type Trajectory,
  textOf,
  type WrappedRound,
} from "../../../records/trajectory.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../../../records/usage.ts";

export interface TrajectoryWriter {
  /** Give it to the meter. It returns the steps that are new, or that have new results. */
  observe(request: ChatRequest, completion: Completion, calls?: readonly PaidCall[]): Step[];
  finish(tokens: Tokens, extra: Record<string, unknown>): Trajectory;
}

/** Builds an ATIF trajectory from the calls that pass the meter, so that it works alike for every agent. */
export function writeTrajectory(sessionId: string, agent: Trajectory["agent"]): TrajectoryWriter {
  const steps: Step[] = [];
  /** The steps whose calls have no result yet. */
  const awaiting = new Map<string, Step>();
  let tools: ChatRequest["tools"];
  let previous = "";
  const told = new Set<string>();
  const changed = new Set<Step>();

  function add(step: Omit<Step, "step_id">): Step {
    const numbered = { step_id: steps.length + 1, timestamp: new Date().toISOString(), ...step };
    steps.push(numbered);
    changed.add(numbered);
    return numbered;
  }

  function addMessage(message: ChatMessage): void {
    const { role, tool_call_id: id = "" } = message;
    if (role !== "tool") told.add(textOf(message));
    const caller = role === "tool" ? awaiting.get(id) : undefined;
    if (caller) {
      awaiting.delete(id);
      changed.add(caller);
      caller.observation ??= { results: [] };
      caller.observation.results.push({ source_call_id: id, content: textOf(message) });
    } else
      add({
        source: role === "system" || role === "developer" ? "system" : "user",
        message: textOf(message),
      });
  }

  return {
    observe({ messages, tools: offered }, completion, calls) {
      tools ??= offered;
      changed.clear();
      // What a request adds to the conversation is all that follows the model's last reply in it, and
      // whatever a program has slipped in before that, such as a file or a summary.
      const lastReply = steps.length ? messages.findLastIndex(({ role }) => role === "assistant") : -1;
      const isUntold = (message: ChatMessage): boolean =>
        message.role !== "assistant" && message.role !== "tool" && !told.has(textOf(message));
      const news = messages.filter((message, index) => index > lastReply || isUntold(message));
      // A pipeline samples one prompt many times.
      const key = JSON.stringify([messages.length, news]);
      if (key !== previous) news.forEach(addMessage);
      previous = key;
      if (!completion.ok && calls?.length)
        add({
          source: "system",
          message: "A wrapper's calls ended with no reply.",
          extra: { calls: callsOf(calls) },
        });
      if (!completion.ok) return [...changed];
      const step = add(agentStep(completion, calls));
      for (const call of completion.reply.tool_calls) awaiting.set(call.id, step);
      return [...changed];
    },
    finish(tokens, extra) {
      if (steps.length === 0) add({ source: "system", message: "The agent made no call to a model." });
      return {
        schema_version: ATIF_VERSION,
        session_id: sessionId,
        agent: { ...agent, tool_definitions: tools && [...tools] },
        steps,
        final_metrics: finalMetricsOf(tokens, steps),
        extra,
      };
    },
  };
}

function agentStep(
  { reply, notes }: Completion & { ok: true },
  paid?: readonly PaidCall[],
): Omit<Step, "step_id"> {
  const step = { source: "agent" as const, ...fieldsOf(reply) };
  const extra = { ...notes, finish_reason: reply.finish_reason, token_ids: reply.token_ids };
  if (!paid || (paid.length === 1 && paid[0]?.reply === reply)) return { ...step, extra };
  return {
    ...step,
    metrics: metricsOf(paid.map((call) => call.reply.usage).reduce(addTokens, NO_TOKENS)),
    llm_call_count: paid.length > 1 ? paid.length : undefined,
    extra: { ...extra, calls: callsOf(paid) },
  };
}

function callsOf(paid: readonly PaidCall[]): WrappedRound["calls"] {
  return paid.map(({ role, reply }) => ({ role, ...fieldsOf(reply), token_ids: reply.token_ids }));
}

function fieldsOf({
  content,
  reasoning,
  tool_calls,
  usage,
}: ChatReply): Pick<Step, "message" | "reasoning_content" | "tool_calls" | "metrics"> {
  const calls = tool_calls.map((call) => ({
    tool_call_id: call.id,
    function_name: call.name,
    // ATIF wants an object, so arguments that are not one are kept as the model wrote them.
    arguments: argumentsOf(call) ?? { unparsed: call.arguments },
  }));
  return {
    message: content,
    reasoning_content: reasoning ?? undefined,
    tool_calls: calls.length ? calls : undefined,
    metrics: metricsOf(usage),
  };
}
