import { z } from "zod";
import type { ToolCall } from "../../models/chat.ts";
import type { Reply } from "../../retrievers/codegrep/episode.ts";

const AssistantMessage = z.object({
  content: z.string().nullish(),
  tool_calls: z
    .array(
      z.object({
        id: z.string().nullish(),
        // A string from OpenAI-compatible servers, an object from Transformers.
        function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
      }),
    )
    .nullish(),
});

/** An assistant message as the OpenAI chat API spells it, or the raw `text` that the model generated. */
export const ModelReply = AssistantMessage.extend({ text: z.string().optional() }).refine(
  ({ text, content, tool_calls }) =>
    (text === undefined) !== (content === undefined && tool_calls === undefined),
  'expected either an assistant message ("content", "tool_calls") or the generated "text"',
);
export type ModelReply = z.input<typeof ModelReply>;

/** Calls that come with no id get one from their turn and place, so that episodes can be repeated exactly. */
export function replyOf({ text, ...given }: ModelReply, turn: number): Reply {
  const { content, tool_calls } = text === undefined ? given : parseText(text);
  const calls = (tool_calls ?? []).map(
    ({ id, function: { name, arguments: written = {} } }, index): ToolCall => ({
      id: id || `call_${turn}_${index}`,
      name,
      arguments: typeof written === "string" ? written : JSON.stringify(written),
    }),
  );
  return { content: content ?? "", tool_calls: calls };
}

/**
 * Does a model server's job for the form that Qwen and most open models write: `<tool_call>{JSON}</tool_call>`.
 * As there, a block that does not parse stays text, and one drafted while thinking is no call.
 */
function parseText(text: string): z.infer<typeof AssistantMessage> {
  const thought = text.slice(0, text.lastIndexOf("</think>") + 1);
  const [lead = "", ...blocks] = text.slice(thought.length).split("<tool_call>");
  const tool_calls: NonNullable<ModelReply["tool_calls"]> = [];
  const prose = blocks.map((block) => {
    const [json = "", ...after] = block.split("</tool_call>");
    try {
      const { name, arguments: written } = JSON.parse(json);
      tool_calls.push({ function: { name: z.string().parse(name), arguments: written } });
      return after.join("");
    } catch {
      return `<tool_call>${block}`;
    }
  });
  return { content: [thought, lead, ...prose].join("").trim(), tool_calls };
}
