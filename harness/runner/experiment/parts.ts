import { InputError } from "../../../io/errors.ts";
import { hashOf } from "../../../io/hash.ts";
import type { ChatProvider } from "../../../models/chat.ts";
import { connectChat } from "../../../models/connect.ts";
import type { Setup } from "../../../records/run.ts";
import { CONTEXT_PREAMBLE } from "../../../retrievers/arm/context.ts";
import type { Agent } from "../../agents/agent.ts";
import { loadAgent } from "../../agents/table.ts";
import type { LocalConfig } from "../config.ts";

/** Raise it when `mask=` or `candidates=` would make other requests. */
const WRAPPERS_VERSION = 1;

/** An agent with its model: the run's, or those that an arm has in their place. */
export interface Parts {
  readonly agent: Agent;
  /** Null for an agent that needs none. */
  readonly model: ChatProvider | null;
  /** The two as a run stores them. */
  readonly setup: Pick<Setup, "agent" | "model">;
}

/** Loads the agent and finds its model. `arm` is the label of the arm that they belong to, if they are not the run's. */
export async function openParts(config: LocalConfig, signal: AbortSignal, arm?: string): Promise<Parts> {
  const { name, options, agent } = await loadAgent(config.agent);
  // An agent that writes its own requests decides the API.
  const { api = agent.api, modelRevision = null } = config;
  const sampling = { ...config.sampling, ...(config.tokenIds && { token_ids: true as const }) };
  if (agent.api && api !== agent.api)
    throw new InputError(
      `${name} needs a server of the ${agent.api} API, but --api is ${api}. Leave --api out.`,
    );
  const model =
    agent.needs === "nothing" ? null : await connectChat("agent", { ...config, api }, sampling, signal, arm);
  const prompts = hashOf([agent.prompts, CONTEXT_PREAMBLE, WRAPPERS_VERSION]).slice(0, 16);
  return {
    agent,
    model,
    setup: {
      agent: { name, version: agent.version, options, prompts, uses_answer: agent.usesAnswer === true },
      model: model && {
        name: model.name,
        provider: model.provider,
        revision: modelRevision,
        context_limit: model.contextLimit,
        sampling,
        api: model.api,
      },
    },
  };
}
