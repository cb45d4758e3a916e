import { randomUUID } from "node:crypto";
import { argumentsOf } from "../../records/trajectory.ts";
import { argumentsText, objectsOf } from "../apis/adapter.ts";
import type { ChatMessage, ChatModel, ChatReply, ChatRequest, JsonObject, ToolCall } from "../chat.ts";
import { assistantMessage } from "../messages.ts";

/**
 * Servers give token ids only in the chat API. This answers a program's own Messages or Responses requests from it,
 * as those servers themselves do behind their other routes. For one episode.
 */
export function viaChat(model: ChatModel): ChatModel {
  const replies = new Map<string, ChatReply>();
  const keyOf = (calls: readonly ToolCall[]): string =>
    JSON.stringify(calls.map(({ id, name }) => [id, name]));
  return {
    async complete(request, signal) {
      const body = request.native?.body;
      if (!body) return model.complete(request, signal);
      const isResponses = "input" in body;
      const said = isResponses ? saidInResponses(body) : saidInMessages(body);
      // A reply goes back as the model wrote it, with its reasoning, so that the next prompt repeats its ids.
      const messages = inChatOrder(said).map(({ role, text, calls = [], answers }): ChatMessage => {
        if (role !== "assistant") return { role, content: text, ...(answers && { tool_call_id: answers }) };
        return assistantMessage(replies.get(keyOf(calls)) ?? { content: text, tool_calls: calls });
      });
      const tools = isResponses ? withTextInputs(request.tools, toolsIn(body)) : request.tools;
      const stop = body.stop_sequences as ChatRequest["stop"];
      const completion = await model.complete({ messages, tools, stop }, signal);
      if (!completion.ok) return completion;
      const { reply } = completion;
      if (reply.tool_calls.length > 0) replies.set(keyOf(reply.tool_calls), reply);
      const answer = isResponses ? asResponse(reply, toolsIn(body)) : asMessage(reply);
      return { ...completion, reply: { ...reply, body: { ...answer, model: reply.model } } };
    },
  };
}

interface Said {
  role: ChatMessage["role"];
  text: string;
  calls?: ToolCall[];
  /** The id of the call whose result it is. */
  answers?: string;
}

/** Chat templates take one system message, at the start, and each reply as one message. */
function inChatOrder(said: readonly Said[]): Said[] {
  const messages: Said[] = [];
  for (const one of said.filter(({ text, calls, answers }) => text || calls?.length || answers)) {
    const last = messages.at(-1);
    const isSystem = one.role === "system" || one.role === "developer";
    const role = !isSystem ? one.role : (last?.role ?? "system") === "system" ? "system" : "user";
    if (last?.role !== role || role === "tool") messages.push({ ...one, role });
    else {
      last.text = [last.text, one.text].filter(Boolean).join("\n\n");
      last.calls = [...(last.calls ?? []), ...(one.calls ?? [])];
    }
  }
  return messages;
}

/** Claude Code's line for Anthropic's accounts is no part of the prompt, and changes with each request. */
const BILLING = /^x-anthropic-billing-header:/;

function textIn(content: unknown): string {
  if (typeof content === "string") return content;
  return objectsOf(content)
    .flatMap(({ type, text }) => (/image|document/.test(String(type)) ? `[${type} left out]` : (text ?? [])))
    .filter((text) => !BILLING.test(String(text)))
    .join("\n");
}

function saidInMessages({ system, messages }: JsonObject): Said[] {
  return [{ role: "system", content: system }, ...objectsOf(messages)].flatMap(({ role, content }) => {
    const ofType = (wanted: string): JsonObject[] => objectsOf(content).filter(({ type }) => type === wanted);
    const results = ofType("tool_result").map(
      (block): Said => ({ role: "tool", text: textIn(block.content), answers: String(block.tool_use_id) }),
    );
    const calls = ofType("tool_use").map(({ id, name, input }) => callOf(id, name, input));
    return [...results, { role: role as Said["role"], text: textIn(content), calls }];
  });
}

function saidInResponses({ instructions, input }: JsonObject): Said[] {
  const items = typeof input === "string" ? [{ role: "user", content: input }] : objectsOf(input);
  return [{ role: "system", content: instructions }, ...items].flatMap((item: JsonObject): Said[] => {
    const { role, content, type, call_id, name, output } = item;
    if (role) return [{ role: role as Said["role"], text: textIn(content) }];
    if (String(type).endsWith("_output"))
      return [{ role: "tool", text: textIn(output), answers: String(call_id) }];
    if (!String(type).endsWith("_call")) return [];
    const call = callOf(call_id, name, item.arguments ?? { input: item.input });
    return [{ role: "assistant", text: "", calls: [call] }];
  });
}

function callOf(id: unknown, name: unknown, input: unknown): ToolCall {
  return { id: String(id), name: String(name), arguments: argumentsText(input) };
}

/** The tools of a Responses request, by name, each with its namespace. */
function toolsIn(body: JsonObject): Map<unknown, JsonObject> {
  const tools = [body, ...objectsOf(body.input)].flatMap((holder) => objectsOf(holder.tools));
  const flat = tools.flatMap((tool): JsonObject[] =>
    tool.tools ? objectsOf(tool.tools).map((inner) => ({ ...inner, namespace: tool.name })) : [tool],
  );
  return new Map(flat.map((tool) => [tool.name, tool]));
}

/** A tool that takes free text becomes a function with that one argument. */
function withTextInputs(
  tools: ChatRequest["tools"],
  offered: Map<unknown, JsonObject>,
): ChatRequest["tools"] {
  const parameters = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };
  return tools?.map((tool) =>
    offered.get(tool.function.name)?.type === "custom"
      ? { ...tool, function: { ...tool.function, parameters } }
      : tool,
  );
}

function asMessage({ content, tool_calls, finish_reason, usage }: ChatReply): JsonObject {
  const uses = tool_calls.map((call) => ({
    type: "tool_use",
    id: call.id,
    name: call.name,
    input: argumentsOf(call) ?? {},
  }));
  return {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    content: [...(content.trim() ? [{ type: "text", text: content }] : []), ...uses],
    stop_reason: uses.length > 0 ? "tool_use" : finish_reason === "length" ? "max_tokens" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: usage.prompt, output_tokens: usage.completion },
  };
}

function asResponse(
  { content, tool_calls, finish_reason, usage }: ChatReply,
  offered: Map<unknown, JsonObject>,
): JsonObject {
  const id = randomUUID();
  const text = [{ type: "output_text", text: content, annotations: [] }];
  const message = { type: "message", id: `msg_${id}`, role: "assistant", content: text };
  const calls = tool_calls.map((call, index) => {
    const { type, namespace } = offered.get(call.name) ?? {};
    const named = { id: `fc_${id}_${index}`, call_id: call.id, name: call.name, namespace };
    return type === "custom"
      ? { type: "custom_tool_call", ...named, input: String(argumentsOf(call)?.input ?? call.arguments) }
      : { type: "function_call", ...named, arguments: call.arguments };
  });
  const isCut = finish_reason === "length";
  return {
    id: `resp_${id}`,
    object: "response",
    status: isCut ? "incomplete" : "completed",
    incomplete_details: isCut ? { reason: "max_output_tokens" } : null,
    output: [...(content.trim() ? [message] : []), ...calls],
    usage: { input_tokens: usage.prompt, output_tokens: usage.completion, total_tokens: usage.total },
  };
}
