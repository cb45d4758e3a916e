import { InputError } from "../../io/errors.ts";
import { checkOptions, parseSpecs, type Spec } from "../../io/spec.ts";
import { didYouMean } from "../../io/suggest.ts";
import type { Agent, AgentKind } from "./agent.ts";

const AGENTS: Readonly<Record<string, () => Promise<AgentKind>>> = {
  codeact: async () => (await import("./codeact/agent.ts")).codeact,
  agentless: async () => (await import("./agentless/agent.ts")).agentless,
  gold: async () => (await import("./gold.ts")).gold,
};

/** An agent, with its name and all its options as the setup records them. */
export interface NamedAgent extends Spec {
  readonly agent: Agent;
}

/** The agent that `--agent` names. */
export async function loadAgent(text: string): Promise<NamedAgent> {
  const [spec, ...more] = parseSpecs(text);
  if (!spec || more.length > 0)
    throw new InputError("A run has one agent. Make a run for each, then report on all.");
  const name = spec.name.toLowerCase();
  const names = Object.keys(AGENTS);
  const kind = names.includes(name) ? await AGENTS[name]?.() : undefined;
  if (!kind) {
    throw new InputError(
      `There is no agent "${spec.name}".${didYouMean(name, names)} Choose from: ${names.join(", ")}.`,
    );
  }
  const options = checkOptions(spec, kind.options);
  return { name, options, agent: kind.create(options) };
}
