import { attempt } from "es-toolkit/util/attempt";
import type { Task } from "../../instances/instance.ts";
import { InputError } from "../../io/errors.ts";
import { exportsOf } from "../../io/shell.ts";
import { didYouMean } from "../../io/suggest.ts";
import { excerpt } from "../custom/protocol.ts";
import { SAMPLE_TASK } from "../programs/sample.ts";
import { runIndexStep, type Workspace } from "../programs/workspace.ts";
import type { Tool } from "../toolset.ts";
import { listArguments, queryArgument, takesProse } from "./arguments.ts";
import { type Connection, connect } from "./client.ts";
import type { ServerConfig } from "./config.ts";
import { type ReadResult, readResult } from "./result.ts";

export async function runIndexCommand(
  config: ServerConfig,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<void> {
  const { index, variables, index_timeout } = config;
  if (index) await runIndexStep(workspace, exportsOf(variables) + index, index_timeout, signal);
}

/**
 * Runs the index command, and then one query in a session of its own. The query lets a server index on its first
 * call, and finds a broken index before it is cached or an agent meets it.
 */
export async function buildIndex(
  config: ServerConfig,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<void> {
  await runIndexCommand(config, workspace, signal);
  const connection = await connect({ ...config, timeout: config.index_timeout }, workspace, signal);
  try {
    if (!takesQuery(connection.tools, config)) return;
    const source = { files: new Set<string>(), dir: workspace.dir };
    const { failed, text } = await search(connection, config, SAMPLE_TASK, source, signal);
    if (failed) throw new Error(`reported an error: ${excerpt(text)}`);
  } finally {
    await connection.close();
  }
}

/** Calls the tool that makes a list. */
export async function search(
  connection: Connection,
  config: ServerConfig,
  task: Task,
  { files, dir }: { files: ReadonlySet<string>; dir: string | null },
  signal: AbortSignal,
): Promise<ReadResult & { readonly request: string }> {
  const tool = listTool(connection.tools, config);
  const args = listArguments(tool, config, task, dir);
  const query = String(args[queryArgument(tool, config)]);
  const result = readResult(await connection.call(tool.name, args, signal), config, { files, dir, query });
  return { ...result, request: `${tool.name} ${JSON.stringify(args)}` };
}

export function listTool(tools: readonly Tool[], config: ServerConfig): Tool {
  // Of an agent's several tools, the first may read a file, and not search.
  const searches = (name: string): boolean =>
    name === config.listTool || tools.some((tool) => tool.name === name && takesProse(tool, config));
  const named = config.tools.length > 1 ? config.tools.find(searches) : config.tools[0];
  const usual = config.listTool ?? (tools.length === 1 ? tools[0]?.name : undefined);
  const name = named ?? usual;
  const tool = tools.find((each) => each.name === name);
  if (tool) return tool;
  throw new InputError(`mcp: give tool= the tool that searches. The server has: ${namesOf(tools)}.`);
}

export function checkNames(wanted: readonly string[], tools: readonly Tool[]): void {
  const names = tools.map(({ name }) => name);
  if (names.length === 0)
    throw new InputError("mcp: the server has no tools. Check its command and its settings.");
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown === undefined) return;
  throw new InputError(
    `mcp: the server has no tool "${unknown}".${didYouMean(unknown, names)} It has: ${namesOf(tools)}.`,
  );
}

export function namesOf(tools: readonly Tool[]): string {
  return tools.map(({ name }) => name).join(", ");
}

/** Whether the server can make a list. An agent can also use one that cannot. */
export function takesQuery(tools: readonly Tool[], config: ServerConfig): boolean {
  return Boolean(attempt(() => queryArgument(listTool(tools, config), config))[1]);
}
