import { z } from "zod";
import { Usage } from "./codex-counts.ts";
import { hasItem, lenient, listIn, text, word } from "./fields.ts";
import type { DraftStep, Log, LogReader, Part } from "./reader.ts";
import { SUBAGENT_MISSING, toolCall } from "./steps.ts";

const Event = z.object({
  type: word,
  usage: lenient(Usage),
  item: lenient(
    z.object({
      id: text,
      type: word,
      text,
      command: word,
      aggregated_output: text,
      changes: lenient(z.array(z.object({ path: z.string() }))),
    }),
  ),
});

/** What `codex exec --json` prints. It has the thread's total, but does not say where one reply ends. */
export const codexExec: LogReader = {
  name: "codex",
  recognises: (record) => hasItem(record, ({ type }) => type === "item.completed"),
  read: fromEvents,
};

function fromEvents([part]: readonly [Part, ...Part[]]): Log {
  const events = listIn(part, Event);
  const steps = events.flatMap(({ type, item }): DraftStep[] => {
    if (type !== "item.completed" || !item) return [];
    const { id, command, changes } = item;
    if (!command && !changes) return item.text ? [{ source: "agent", message: item.text }] : [];
    const call = changes
      ? toolCall(id, "apply_patch", { paths: changes.map(({ path }) => path) })
      : toolCall(id, "shell", { command });
    const results = [{ source_call_id: id, content: item.aggregated_output }];
    return [{ source: "agent", message: "", tool_calls: [call], observation: { results } }];
  });
  // Of several turns, some versions give each one's own usage and others the running total.
  const [turn, ...later] = events.filter(
    ({ type, usage }) => usage || type === "turn.completed" || type === "turn.failed",
  );
  const delegates = events.some(({ item }) => item?.type === "collab_tool_call");
  return {
    steps,
    stated: { tokens: later.length === 0 && !delegates ? turn?.usage : undefined },
    gap: delegates
      ? SUBAGENT_MISSING
      : "codex exec --json does not list its calls, as Codex's own session files do",
  };
}
