import { uniq } from "es-toolkit/array/uniq";
import { environmentOf } from "../../../instances/environment.ts";
import type { Host } from "../../../instances/inputs.ts";
import type { Instance } from "../../../instances/instance.ts";
import type { Cache } from "../../../io/disk/cache.ts";
import { InputError } from "../../../io/errors.ts";
import type { Agent } from "../../agents/agent.ts";
import { definitionOf } from "../../agents/codeact/retriever-tools.ts";
import { openSandboxes, type SandboxSettings } from "../../sandbox/open.ts";
import type { Sandboxes, SandboxSpec } from "../../sandbox/sandbox.ts";
import { type PreparedTools, prepareTools } from "../../tools/tools.ts";
import { tryTools } from "../../tools/try-tools.ts";
import type { AgentArm } from "./arm.ts";
import type { AgentExperiment, Experiment, RetrievalExperiment } from "./experiment.ts";

/** An experiment that is ready to run trials on this machine. */
export type Runtime = (RetrievalExperiment & { readonly sandboxes?: never }) | AgentRuntime;

export interface AgentRuntime extends AgentExperiment {
  /** Whoever opened the runtime closes them. */
  readonly sandboxes: Sandboxes;
  /** What each agent's install left, for its sandboxes to mount. */
  readonly volumes: ReadonlyMap<Agent, SandboxSpec["volumes"]>;
  /** The tools of the arms that have `inject=tool`, by label. */
  readonly tools: ReadonlyMap<string, PreparedTools>;
  readonly cache: Cache;
}

/** Makes the last checks before anything is spent: the engine, the models' tool calling, the installs and the arms' tools. */
export async function openRuntime(
  experiment: Experiment,
  settings: SandboxSettings,
  instances: readonly [Instance, ...Instance[]],
  host: Host,
): Promise<Runtime> {
  const { notify, signal } = host;
  const probeRetrievers = async (): Promise<void> => {
    for (const arm of experiment.arms)
      await arm.probe(
        signal,
        instances.map(({ task }) => task),
      );
  };
  if (!experiment.setup) return probeRetrievers().then(() => experiment);

  const { arms, setup } = experiment;
  const sandboxes = await openSandboxes(settings, host);
  try {
    if (sandboxes.kind === "local" && arms.some(({ model }) => model?.source === "live"))
      notify(
        "warning: With --sandbox local, the model's commands run on this machine, as you, with the network.",
      );
    for (const model of uniq(
      arms.filter((arm) => arm.setup.model?.sampling.token_ids).map(({ model }) => model),
    )) {
      const objection = await model?.ping?.(signal);
      if (objection) throw new InputError(`--token-ids needs vLLM, SGLang or llama.cpp. ${objection}`);
    }
    for (const model of uniq(arms.filter(({ agent }) => agent.needs === "tools").map(({ model }) => model))) {
      const warning = await model?.probe?.(signal);
      if (warning) notify(`warning: ${warning}`);
    }
    for (const { identity, wrappers } of arms) {
      const objection = await wrappers.verifier?.ping?.(signal);
      if (objection) throw new InputError(`The verifier of ${identity.label} cannot be used. ${objection}`);
    }
    await probeRetrievers();
    const resources = { ...host, sandboxes, image: environmentOf(instances[0]).image };
    const volumes = new Map<Agent, SandboxSpec["volumes"]>();
    for (const agent of uniq(arms.map(({ agent }) => agent))) {
      if ((agent.plannedRounds ?? 0) > setup.limits.max_rounds)
        notify(`warning: The agent plans ${agent.plannedRounds} rounds, and --max-rounds will cut it short.`);
      volumes.set(agent, await agent.prepare?.(resources));
    }
    const runtime = {
      ...experiment,
      sandboxes,
      volumes,
      tools: await prepareTools(arms, resources),
      cache: host.cache,
    };
    for (const arm of arms) await checkTools(arm, runtime, instances, signal);
    return runtime;
  } catch (error) {
    await sandboxes.close();
    throw error;
  }
}

/** Starts the arm's server once, and offers its tools to the model, whose server may refuse their schemas. */
async function checkTools(
  { identity: { label }, model }: AgentArm,
  { tools, sandboxes }: AgentRuntime,
  instances: readonly Instance[],
  signal: AbortSignal,
): Promise<void> {
  const prepared = tools.get(label);
  if (!prepared?.hasServer) return;
  const offered = (await tryTools(prepared, instances, sandboxes, signal)).map(definitionOf);
  const objection = await model?.probeTools?.(offered, signal);
  if (objection) throw new InputError(`${label} cannot take effect. ${objection}`);
}
