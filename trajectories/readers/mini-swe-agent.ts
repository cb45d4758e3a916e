import { z } from "zod";
import { Answer, isReply, Message, stepsOf, withCost } from "./chat.ts";
import { Arguments, lenient, listIn, Text, word } from "./fields.ts";
import type { LogReader } from "./reader.ts";
import { Count } from "./usage.ts";

const Extra = lenient(
  z.object({
    cost: lenient(Count),
    response: lenient(Answer),
    interrupt_type: word,
    model_response: word,
    traceback: word,
  }),
);
type Entry = Message & { readonly extra?: z.infer<typeof Extra> };

/** The model classes that use the Responses API keep its answers, and the results of calls, as that API has them. */
const Response = Answer.extend({
  output: z.array(
    z.object({ type: word, content: Text, summary: Text, call_id: Text, name: Text, arguments: Arguments }),
  ),
  extra: Extra,
}).transform(({ output, extra, ...response }): Entry => {
  const items = (type: string) => output.filter((item) => item.type === type);
  return {
    role: "assistant",
    content: items("message")
      .map(({ content }) => content)
      .join(""),
    reasoning_content: items("reasoning")
      .map(({ summary, content }) => summary || content)
      .join(""),
    tool_calls: items("function_call").map((call) => ({ id: call.call_id, function: call })),
    extra: { ...extra, response },
  };
});

const Result = z
  .object({ call_id: Text, output: z.string() })
  .transform(({ call_id, output }): Entry => ({ role: "tool", tool_call_id: call_id, content: output }));

const Entry = z.union([Message.extend({ extra: Extra }), Response, Result], {
  error: "expected a message with a role",
});

const Info = z
  .object({
    mini_version: word,
    model_stats: lenient(z.object({ instance_cost: lenient(Count), api_calls: lenient(Count) })),
    config: lenient(
      z.object({
        model: lenient(z.object({ model_name: word })),
        environment: lenient(z.object({ cwd: word })),
      }),
    ),
  })
  .catch({});

/** The `.traj.json` files of mini-swe-agent 1 and 2. */
export const miniSweAgent: LogReader = {
  name: "mini-swe-agent",
  recognises: ({ fields: { trajectory_format: format, info } }) =>
    (typeof format === "string" && format.startsWith("mini")) || "mini_version" in Object(info),
  read([part]) {
    const entries: Entry[] = listIn(part, Entry);
    const { mini_version, model_stats, config } = Info.parse(part.fields.info);
    const messages = entries.flatMap((entry, at): Message[] => {
      const { response, cost, interrupt_type, model_response = "" } = entry.extra ?? {};
      const answer = withCost(response, cost);
      if (isReply(entry)) return [{ ...entry, answer }];
      // Version 2 drops a malformed reply, and keeps the server's answer on the message that complains of it.
      const wasDropped = (response || interrupt_type === "FormatError") && !isReply(entries[at - 1] ?? entry);
      return wasDropped ? [{ role: "assistant", content: model_response, answer }, entry] : [entry];
    });
    return {
      steps: stepsOf(messages),
      agent: {
        version: mini_version,
        model_name: config?.model?.model_name,
        extra: { cwd: config?.environment?.cwd },
      },
      stated: { calls: model_stats?.api_calls, cost: model_stats?.instance_cost },
      // A call is counted before it is made, so the one that raised the last exception is among them.
      failedCalls: entries.at(-1)?.extra?.traceback ? 1 : 0,
    };
  },
};
