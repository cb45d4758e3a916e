import type { Instance } from "../../instances/instance.ts";
import { openSandboxes } from "../sandbox/open.ts";
import type { Sandboxes, SandboxSpec } from "../sandbox/sandbox.ts";
import type { MachineSettings } from "./options.ts";
import type { Rig, Surroundings } from "./rig.ts";

/** A rig with the sandboxes that it works in. Closing those is the opener's job. */
export interface Bench extends Rig {
  readonly sandboxes: Sandboxes;
  readonly volumes: SandboxSpec["volumes"];
}

/** The last checks before anything is spent: the engine, the server's tool calling and the agent's install. */
export async function openBench(
  rig: Rig,
  settings: MachineSettings,
  first: Instance,
  surroundings: Surroundings,
): Promise<Bench> {
  const { agent, model } = rig;
  const { notify, signal } = surroundings;
  const sandboxes = await openSandboxes(settings, surroundings);
  try {
    if (sandboxes.kind === "local" && model?.source === "live") {
      notify(
        "warning: With --sandbox local, the model's commands run on this machine, as you, with the network.",
      );
    }
    const warning = agent.needs === "tools" ? await model?.probe?.(signal) : undefined;
    if (warning) notify(`warning: ${warning}`);
    for (const arm of rig.arms) await arm.probe(signal);
    if ((agent.plannedRounds ?? 0) > rig.experiment.limits.max_rounds)
      notify(`warning: The agent plans ${agent.plannedRounds} rounds, and --max-rounds will cut it short.`);
    const volumes = await agent.prepare?.({
      ...surroundings,
      sandboxes,
      image: first.evaluation?.image ?? "",
    });
    return { ...rig, sandboxes, volumes };
  } catch (error) {
    await sandboxes.close();
    throw error;
  }
}
