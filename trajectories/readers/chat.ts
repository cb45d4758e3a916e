import { z } from "zod";
import { Arguments, hasItem, lenient, listIn, maybe, Text, word } from "./fields.ts";
import type { DraftStep, LogReader } from "./reader.ts";
import { toolCall } from "./steps.ts";
import { Usage } from "./usage.ts";

export const Message = z.object({
  role: z.string(),
  content: Text,
  text: Text,
  reasoning_content: Text,
  tool_call_id: Text,
  tool_calls: maybe(
    z.array(z.object({ id: Text, function: z.object({ name: Text, arguments: Arguments }) })),
  ),
});

/** What the server's answer says of a call. */
export const Answer = z.object({ id: word, model: word, usage: lenient(Usage) });

export type Message = Pick<z.infer<typeof Message>, "role" | "content"> &
  Partial<z.infer<typeof Message>> & { readonly answer?: z.infer<typeof Answer> };

/** A whole answer of the Chat Completions API, as its message. */
export const Completion = Answer.extend({ choices: z.array(z.object({ message: Message })) }).transform(
  ({ choices, ...answer }): Message => ({ content: "", ...choices[0]?.message, role: "assistant", answer }),
);

/** The answer with the cost that the agent itself worked out, if it has one. */
export function withCost(answer: Message["answer"], cost: number | undefined): Message["answer"] {
  return { ...answer, usage: answer?.usage && { ...answer.usage, cost: cost || answer.usage.cost } };
}

export function isReply({ role }: Message): boolean {
  return role === "assistant" || role === "ai";
}

/** Whatever follows a reply, up to the next, is its observation. */
export function stepsOf(messages: readonly Message[]): DraftStep[] {
  const steps: DraftStep[] = [];
  for (const each of messages) {
    const { role, reasoning_content, tool_call_id, tool_calls, answer } = each;
    const message = each.content || each.text || "";
    const results = steps.at(-1)?.observation?.results;
    if (isReply(each)) {
      steps.push({
        source: "agent",
        message,
        model_name: answer?.model,
        reasoning_content: reasoning_content || undefined,
        tool_calls: tool_calls?.map(({ id, function: call }) => toolCall(id, call.name, call.arguments)),
        observation: { results: [] },
        usage: answer?.usage,
      });
    } else if (results) results.push({ source_call_id: tool_call_id || undefined, content: message });
    else steps.push({ source: role === "system" ? "system" : "user", message });
  }
  return steps;
}

const WithAnswer = Message.extend({ extra: lenient(z.object({ response: lenient(Answer) })) }).transform(
  ({ extra, ...message }): Message => ({ ...message, answer: extra?.response }),
);

/** OpenAI's chat messages, from any agent. */
export const chat: LogReader = {
  name: "chat",
  recognises: (record) => record.listKey === "messages" || hasItem(record, ({ role }) => role),
  read: ([part]) => ({ steps: stepsOf(listIn(part, WithAnswer)) }),
};
