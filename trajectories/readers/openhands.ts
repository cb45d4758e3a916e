import { dirname, resolve } from "node:path";
import { sortBy } from "es-toolkit/array/sortBy";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { z } from "zod";
import { hashOf } from "../../io/hash.ts";
import { Completion, isReply, Message, stepsOf, withCost } from "./chat.ts";
import { hasItem, lenient, listIn, maybe, Text, word } from "./fields.ts";
import type { Log, LogReader, LogRecord, Part, Stated } from "./reader.ts";
import { Count, Usage } from "./usage.ts";

const hasEvents = (record: LogRecord): boolean =>
  hasItem(record, (item) => "source" in item && ("action" in item || "observation" in item));
const isOneCall = ({ fields, list }: LogRecord): boolean =>
  list.length > 0 && "choices" in Object(fields.response);

/** OpenHands 0.x: an evaluation's output.jsonl, a list of its events, or the calls that it logged one to a file. */
export const openHands: LogReader = {
  name: "openhands",
  recognises: (record) =>
    hasEvents(record) ||
    isOneCall(record) ||
    Boolean(Message.safeParse(record.list[0]).data?.content.includes("OpenHands")),
  linksOf(record) {
    if (!isOneCall(record)) return {};
    const opening = record.list.slice(0, 2).map((message) => Message.safeParse(message).data);
    const task = opening.find((message) => message?.role === "user")?.content;
    const name = hashOf([resolve(dirname(record.file)), task, String(record.fields.instance_id)]);
    return { names: [name], refs: [name] };
  },
  read(parts) {
    if (hasEvents(parts[0])) return fromEvents(parts[0]);
    return isOneCall(parts[0]) ? fromCalls(parts) : { steps: stepsOf(listIn(parts[0], Message)) };
  },
};

const Metered = z
  .object({
    prompt_tokens: Count,
    completion_tokens: Count,
    cache_read_tokens: Count,
    cache_write_tokens: Count,
    model: word,
    response_id: word,
  })
  .transform(
    ({ model, response_id: id, cache_read_tokens: read, cache_write_tokens: written, ...counts }) => ({
      id,
      model,
      usage: Usage.parse({ ...counts, cache_read_input_tokens: read, cache_creation_input_tokens: written }),
    }),
  );

const Metrics = z.object({
  accumulated_cost: lenient(Count),
  accumulated_token_usage: lenient(Metered),
  token_usages: lenient(z.array(Metered)),
  costs: lenient(z.array(z.unknown())),
});

const Event = z.object({
  source: Text,
  action: maybe(z.string()),
  content: Text,
  args: maybe(z.object({ content: Text, thought: Text, command: word, code: word })),
  tool_call_metadata: maybe(z.object({ tool_call_id: Text, model_response: maybe(Completion) })),
  llm_metrics: lenient(Metrics),
});

export const Evaluation = z.object({
  metrics: lenient(Metrics),
  metadata: lenient(z.object({ llm_config: lenient(z.object({ model: word })) })),
});

function fromEvents(part: Part): Log {
  const events = listIn(part, Event);
  const { metadata, metrics = events.findLast((event) => event.llm_metrics)?.llm_metrics } = Evaluation.parse(
    part.fields,
  );
  const seen = new Set<string>();
  const messages = events.flatMap(
    ({ source, action, content, args, tool_call_metadata: call }): Message[] => {
      if (action === "message")
        return [{ role: source === "agent" ? "assistant" : "user", content: args?.content ?? "" }];
      if (!call) return [];
      if (!action) return [{ role: "tool", tool_call_id: call.tool_call_id, content }];
      // Each action carries the model's whole reply, so parallel calls repeat it.
      const reply = call.model_response;
      const key = `${reply?.answer?.id}/${reply?.tool_calls?.[0]?.id ?? call.tool_call_id}`;
      if (seen.has(key)) return [];
      seen.add(key);
      return [reply ?? { role: "assistant", content: args?.thought ?? "" }];
    },
  );
  // A reply without a tool call has its usage only in the list of all calls.
  const calls = metrics?.token_usages ?? [];
  const replies = messages.filter(isReply);
  const answers = new Map(
    replies.length === calls.length ? replies.map((reply, at) => [reply, calls[at]]) : [],
  );
  return {
    steps: stepsOf(
      messages.map((message) => ({ ...message, answer: message.answer ?? answers.get(message) })),
    ),
    agent: { model_name: metadata?.llm_config?.model },
    stated: statedBy(metrics),
  };
}

export function statedBy(metrics: z.infer<typeof Metrics> | undefined): Stated {
  return {
    calls: metrics?.token_usages?.length || metrics?.costs?.length,
    tokens: metrics?.accumulated_token_usage?.usage,
    cost: metrics?.accumulated_cost,
  };
}

const Call = z.object({ response: Completion, cost: lenient(Count), timestamp: lenient(Count) });

/** Each request holds the earlier replies without their usage, or a summary of them. */
function fromCalls(parts: readonly Part[]): Log {
  const logged = parts.map((part) => ({ ...Call.parse(part.fields), request: listIn(part, Message) }));
  const distinct = uniqBy(logged, ({ response, request }) => hashOf([response, request.length]));
  const calls = sortBy(distinct, [({ timestamp = 0 }) => timestamp, ({ request }) => request.length]);
  const messages = calls.flatMap(({ request, response, cost }, at): Message[] => {
    const news = request.slice(at === 0 ? 0 : request.findLastIndex(isReply) + 1);
    return [...news, { ...response, answer: withCost(response.answer, cost) }];
  });
  const longest = calls.reduce((most, { request }) => Math.max(most, request.filter(isReply).length), 0);
  const isWhole = longest < messages.filter(isReply).length;
  return { steps: stepsOf(messages), gap: isWhole ? undefined : "the files of some calls are missing" };
}
