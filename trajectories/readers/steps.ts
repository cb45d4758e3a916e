import { sortBy } from "es-toolkit/array/sortBy";
import type { Step, StepToolCall } from "../../records/trajectory.ts";
import type { DraftStep } from "./reader.ts";

export type AgentStep = DraftStep & Required<Pick<Step, "tool_calls" | "observation">>;

export function agentStep(): AgentStep {
  return { source: "agent", message: "", tool_calls: [], observation: { results: [] } };
}

export function toolCall(id: string, name: string, args: StepToolCall["arguments"]): StepToolCall {
  return { tool_call_id: id, function_name: name, arguments: args };
}

/** Gives a result to the step that made the call. */
export function addResult(steps: readonly DraftStep[], id: string, content: string): void {
  const caller = steps.findLast(({ tool_calls }) => tool_calls?.some((call) => call.tool_call_id === id));
  caller?.observation?.results.push({ source_call_id: id, content });
}

export function asSubagent(step: DraftStep): DraftStep {
  return { ...step, extra: { ...step.extra, subagent: true } };
}

/** Each sub-agent has a file of its own, so only the clock tells where its steps belong. */
export function inOrderOfTime<T extends { readonly timestamp?: string }>(items: readonly T[]): readonly T[] {
  const timeOf = ({ timestamp = "" }: T): number => Date.parse(timestamp);
  return items.every(timeOf) ? sortBy(items, [timeOf]) : items;
}

/** Whether an id is long enough to be unique. Scripted servers and anonymised logs repeat short ones. */
export function isUnique(id: unknown): id is string {
  return typeof id === "string" && id.length >= 20;
}

export const SUBAGENT_ALONE =
  "it is a sub-agent's log, apart from its session's; import the folder that holds both";
export const SUBAGENT_MISSING = "the log of a sub-agent is missing";
