import type { ToolCall, ToolDefinition } from "../../../models/chat.ts";
import { argumentsOf } from "../../../records/trajectory.ts";
import type { RetrieverTools, Tool } from "../../../retrievers/toolset.ts";
import { type Action, actionOf, TOOLS } from "./tools.ts";

/** The tools of one episode: the agent's own, and then its arm's. */
export interface AllTools {
  readonly tools: readonly ToolDefinition[];
  actionOf(call: ToolCall): Action | RetrieverAction;
}

export interface RetrieverAction {
  readonly tool: "retriever";
  perform(signal: AbortSignal): Promise<string>;
}

export function withRetrieverTools(retriever: RetrieverTools | undefined): AllTools {
  if (!retriever) return { tools: TOOLS, actionOf };
  const byName = new Map(retriever.tools.map((tool) => [nameForModel(tool.name), tool]));
  const tools = [...TOOLS, ...[...byName.values()].map(definitionOf)];
  return {
    tools,
    actionOf(call) {
      const [tool, args] = [byName.get(call.name), argumentsOf(call)];
      if (!tool || !args) return actionOf(call, tools);
      const perform = async (signal: AbortSignal): Promise<string> => {
        const { text, error } = await retriever.call(tool.name, args, signal);
        return error ? `ERROR: ${text}` : text;
      };
      return { tool: "retriever", perform };
    },
  };
}

/** A retriever's tool, as the model is offered it. */
export function definitionOf({ name, description, inputSchema }: Tool): ToolDefinition {
  return { type: "function", function: { name: nameForModel(name), description, parameters: inputSchema } };
}

/** The chat APIs allow fewer characters in a name than MCP does, and the agent's own tools keep theirs. */
function nameForModel(name: string): string {
  const taken = TOOLS.some((tool) => tool.function.name === name);
  return `${taken ? "retriever_" : ""}${name.replace(/[^\w-]/g, "_")}`.slice(0, 64);
}
