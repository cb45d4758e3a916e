import { refusal, withinBudget } from "../arm/tools.ts";
import { named } from "../programs/fault.ts";
import type { Query } from "../retriever.ts";
import type { ToolSettings, Toolset } from "../toolset.ts";
import { confine, fixedArguments, OutsideError } from "./arguments.ts";
import type { Connection } from "./client.ts";
import type { ServerConfig } from "./config.ts";
import { readResult } from "./result.ts";

/** A connection, and where its server is. `dir` is null for a remote one. */
export interface Session {
  readonly connection: Connection;
  readonly dir: string | null;
  /** It is outside the sandbox, so the agent's arguments must be confined. */
  readonly onHost: boolean;
  readonly indexSeconds?: number;
}

/** A server's tools as it gives them, within the arm's allow-list and its cap on results. */
export async function serverTools(
  { connection, dir, onHost, indexSeconds }: Session,
  config: ServerConfig,
  query: Query,
  { workdir, budget }: ToolSettings,
): Promise<Toolset> {
  const unrestricted = !onHost && config.tools.length === 0;
  const allowed = connection.tools.filter(({ name }) => unrestricted || config.tools.includes(name));
  const files = new Set((await query.snapshot.files()).map(({ path }) => path));
  /** The agent never learns the host's folder. */
  const forAgent = (text: string): string => (dir === null ? text : text.replaceAll(dir, workdir));
  return {
    tools: JSON.parse(forAgent(JSON.stringify(allowed))),
    instructions: forAgent(connection.instructions),
    indexSeconds,
    async call(name, given, signal) {
      const tool = allowed.find((each) => each.name === name);
      if (!tool) return refusal(`There is no tool ${name}.`);
      let args = given;
      try {
        if (onHost) args = confine(tool, given, config, { workdir, dir });
      } catch (error) {
        if (error instanceof OutsideError) return refusal(error.message);
        throw error;
      }
      const fixed = fixedArguments(tool, config, query.task, dir);
      const result = await named(query, signal, connection.call(name, { ...args, ...fixed }, signal));
      // Of several texts, the longest is the query.
      const [asked = ""] = Object.values(args)
        .filter((value) => typeof value === "string" && value !== dir)
        .map(String)
        .sort((a, b) => b.length - a.length);
      const { text, failed, hits } = readResult(result, config, { files, dir, query: asked });
      return { ...withinBudget(forAgent(text), hits, budget), error: failed };
    },
    close: connection.close,
  };
}
