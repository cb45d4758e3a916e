import { environmentOf } from "../../instances/environment.ts";
import type { Instance } from "../../instances/instance.ts";
import { InputError } from "../../io/errors.ts";
import { RetrieverFault } from "../../retrievers/programs/fault.ts";
import type { Tool } from "../../retrievers/toolset.ts";
import { openAgentSandbox } from "../sandbox/repository/agent-sandbox.ts";
import type { Sandboxes } from "../sandbox/sandbox.ts";
import { openTools, type PreparedTools } from "./tools.ts";

/** A server that fails on this many instances in a row is taken to fail on all. */
const TRIED = 3;

/**
 * Starts an arm's server as an episode would, before anything is paid for, and gives the tools that the agent will
 * be offered. The index that this builds is kept for the instance's trials.
 */
export async function tryTools(
  tools: PreparedTools,
  instances: readonly Instance[],
  sandboxes: Sandboxes,
  signal: AbortSignal,
): Promise<readonly Tool[]> {
  let fault: RetrieverFault | undefined;
  for (const instance of instances.slice(0, TRIED)) {
    try {
      return await toolsOn(instance, tools, sandboxes, signal);
    } catch (error) {
      if (!(error instanceof RetrieverFault)) throw error;
      fault ??= error;
    }
  }
  if (fault) throw new InputError(fault.message);
  return [];
}

async function toolsOn(
  instance: Instance,
  tools: PreparedTools,
  sandboxes: Sandboxes,
  signal: AbortSignal,
): Promise<readonly Tool[]> {
  const { task } = instance;
  if (!tools.installation) {
    const toolset = await tools.open(task, 1, { workdir: environmentOf(instance).workdir }, signal);
    await toolset.close?.();
    return toolset.tools;
  }
  const { volumes } = tools.installation;
  const sandbox = await openAgentSandbox(sandboxes, instance, { volumes }, signal);
  try {
    const request = { task, repeat: 1, sandbox, rounds: () => 0, onSpend() {} };
    const opened = await openTools(tools, request, signal);
    await opened.close();
    return opened.forAgent.tools;
  } finally {
    await sandbox.close();
  }
}
