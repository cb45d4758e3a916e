import type { Hit } from "../../records/trial.ts";
import type { Query, Retrieval } from "../retriever.ts";
import type { Tool, ToolResult, ToolSettings, Toolset } from "../toolset.ts";
import { capped, placeOf } from "./context.ts";
import type { Search } from "./search.ts";

/** The same for every retriever that brings no tools of its own. Its hash is part of such an arm's revision. */
export const SEARCH_TOOL: Tool = {
  name: "search_code",
  description:
    "Searches the repository's code, and lists the places that match best. The list may be incomplete or wrong.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "What to find, in plain words, names from the code, or both." },
    },
    required: ["query"],
  },
};

/** A retriever as one tool. The agent's words take the place of the issue. */
export function searchTool(search: Search, query: Query, { budget, onSpend }: ToolSettings): Toolset {
  let calls = 0;
  return {
    tools: [SEARCH_TOOL],
    instructions: "",
    call: (_, args, signal) =>
      answerSearch(args, budget, async (words) => {
        const task = { ...query.task, problem_statement: words };
        const found = await search(
          { ...query, task, trial: { ...query.trial, call: ++calls } },
          signal,
          onSpend,
        );
        onSpend?.(found.tokens);
        return found;
      }),
  };
}

/** One call of `SEARCH_TOOL`. */
export async function answerSearch(
  { query }: Record<string, unknown>,
  budget: number,
  find: (words: string) => Promise<Pick<Retrieval, "hits" | "context">>,
): Promise<ToolResult> {
  if (typeof query !== "string" || !query.trim()) return refusal("Give query as text that is not empty.");
  const found = await find(query);
  const whole = found.context || found.hits.map((hit) => `- ${placeOf(hit)}`).join("\n") || "Nothing found.";
  return { ...found, ...withinBudget(whole, found.hits, budget), error: false };
}

export function refusal(text: string): ToolResult {
  return { text, error: true, hits: [] };
}

/** A file that was cut from a result did not come back to the agent. */
export function withinBudget(
  whole: string,
  hits: readonly Hit[],
  budget: number,
): Pick<ToolResult, "text" | "hits"> {
  const text = capped(whole, budget);
  return { text, hits: text === whole ? hits : hits.filter(({ path }) => text.includes(path)) };
}
