import { z } from "zod";
import { Arguments, hasItem, lenient, listIn, text, word } from "./fields.ts";
import { Evaluation, statedBy } from "./openhands.ts";
import type { DraftStep, LogReader } from "./reader.ts";
import { type AgentStep, addResult, agentStep, toolCall } from "./steps.ts";

const Event = z.object({
  kind: z.string(),
  source: word,
  llm_response_id: word,
  llm_message: lenient(z.object({ content: text })),
  system_prompt: lenient(z.object({ text })),
  thought: text,
  tool_call_id: text,
  tool_name: text,
  tool_call: lenient(z.object({ arguments: Arguments })),
  observation: lenient(z.object({ content: text })),
  error: text,
});

/** OpenHands 1.x, which is built on its SDK: an evaluation's output.jsonl. */
export const openHandsSdk: LogReader = {
  name: "openhands",
  recognises: (record) => hasItem(record, ({ kind }) => kind === "ActionEvent" || kind === "MessageEvent"),
  read([part]) {
    const { metrics } = Evaluation.parse(part.fields);
    const calls = new Map(metrics?.token_usages?.map((call) => [call.id, call]));
    const steps: DraftStep[] = [];
    // Each tool call of a reply is an event of its own.
    const replies = new Map<unknown, AgentStep>();
    for (const event of listIn(part, Event)) {
      const { kind, llm_response_id: id, tool_call_id } = event;
      const message = event.llm_message?.content ?? event.thought;
      if (event.system_prompt) steps.push({ source: "system", message: event.system_prompt.text });
      else if (kind !== "ActionEvent" && kind !== "MessageEvent")
        addResult(steps, tool_call_id, event.observation?.content ?? event.error);
      else if (kind === "MessageEvent" && event.source !== "agent") steps.push({ source: "user", message });
      else {
        const call = id === undefined ? undefined : calls.get(id);
        const reply = replies.get(id) ?? { ...agentStep(), model_name: call?.model, usage: call?.usage };
        if (!replies.has(id)) steps.push(reply);
        replies.set(id ?? event, reply);
        reply.message += message;
        if (kind === "ActionEvent")
          reply.tool_calls.push(toolCall(tool_call_id, event.tool_name, event.tool_call?.arguments ?? {}));
      }
    }
    return { steps, stated: statedBy(metrics) };
  },
};
