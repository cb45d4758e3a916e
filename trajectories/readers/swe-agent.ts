import { z } from "zod";
import { parseJson } from "../../io/read/json.ts";
import { Message, stepsOf } from "./chat.ts";
import { hasItem, lenient, listIn, Text, word } from "./fields.ts";
import type { DraftStep, LogReader, LogRecord } from "./reader.ts";
import { Count } from "./usage.ts";

const Step = z.object({ thought: Text, action: Text, observation: Text }).transform(
  ({ thought, action, observation }): DraftStep => ({
    source: "agent",
    message: thought,
    tool_calls: [{ tool_call_id: "action", function_name: "bash", arguments: { command: action } }],
    observation: { results: [{ source_call_id: "action", content: observation }] },
  }),
);

const Config = z.preprocess(
  (config) => (typeof config === "string" && config.startsWith("{") ? parseJson(config) : config),
  z.object({ agent: z.object({ model: z.object({ name: word }) }) }),
);

const Record = z.object({
  history: lenient(z.array(Message)),
  replay_config: lenient(Config),
  info: lenient(
    z.object({
      swe_agent_version: word,
      model_stats: lenient(z.object({ instance_cost: lenient(Count), api_calls: lenient(Count) })),
    }),
  ),
});

const hasSteps = (record: LogRecord): boolean =>
  record.listKey === "trajectory" &&
  hasItem(record, (item) => "thought" in item && "action" in item && !("role" in item));

/**
 * The `.traj` files of SWE-agent, and the data sets that hold its chats. Its `tokens_sent` and `tokens_received`
 * are not read: they are its own tokeniser's estimates, which leave out tool calls and schemas.
 */
export const sweAgent: LogReader = {
  name: "swe-agent",
  recognises: (record) => hasSteps(record) || hasItem(record, ({ role }) => role === "ai"),
  read([part]) {
    const { history = [], info, replay_config } = Record.parse(part.fields);
    const prompts = stepsOf(history).filter(({ source }) => source !== "agent");
    const steps = hasSteps(part) ? [...prompts, ...listIn(part, Step)] : stepsOf(listIn(part, Message));
    const last = steps.at(-1);
    // At a limit or an error it adds a step of its own, which is no call.
    if (last && /^Exit (due to|command)|^Reached cost limit/i.test(last.message)) last.calls = 0;
    return {
      steps,
      agent: { version: info?.swe_agent_version, model_name: replay_config?.agent.model.name },
      stated: { calls: info?.model_stats?.api_calls, cost: info?.model_stats?.instance_cost },
    };
  },
};
