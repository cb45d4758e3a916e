import type { Host } from "../../../instances/inputs.ts";
import type { Instance } from "../../../instances/instance.ts";
import { InputError } from "../../../io/errors.ts";
import { parseSpecs } from "../../../io/spec.ts";
import type { ChatProvider } from "../../../models/chat.ts";
import { BASELINE, retrieves, usesChat } from "../../../records/arm.ts";
import type { Pricing } from "../../../records/prices.ts";
import type { Sampling, Setup } from "../../../records/run.ts";
import { type Arm, closeArms, openArms } from "../../../retrievers/arm/arm.ts";
import { GRADER_VERSION } from "../../grading/grade.ts";
import { checkAgentTakesTools } from "../../tools/tools.ts";
import type { Limits, LocalConfig } from "../config.ts";
import { type AgentArm, applyArmOptions } from "./arm.ts";
import { openParts } from "./parts.ts";
import { isWrapperArm, specOf } from "./wrappers.ts";

/** The arms of a run, opened. Without a setup there is no agent, and the run is one of retrieval alone. */
export type Experiment = RetrievalExperiment | AgentExperiment;

export interface RetrievalExperiment {
  readonly arms: readonly (Arm & Partial<AgentArm>)[];
  readonly setup: null;
  /** Where chat models' replies come from. */
  readonly source: ChatProvider["source"];
}

export interface AgentExperiment extends Pick<RetrievalExperiment, "source"> {
  readonly arms: readonly AgentArm[];
  readonly setup: Setup & { readonly limits: Limits };
}

/** `dataset` is the whole data set. Its answers reach only the arms that are marked as using them. */
export async function openRetrievalExperiment(
  config: LocalConfig,
  dataset: readonly Instance[],
  host: Host,
): Promise<RetrievalExperiment> {
  const arms = await openRetrievers(config, dataset, host);
  return orClose(arms, async () => {
    checkAgentTakesTools(arms, null);
    const changed = arms.find(({ changes }) => Object.keys(changes).length > 0)?.identity.label;
    if (changed)
      throw new InputError(`${changed} changes the agent's setup, and no agent runs here. Use "bench run".`);
    const replays = config.replay !== undefined && arms.some(({ identity }) => usesChat(identity));
    return { arms, setup: null, source: replays ? "replay" : "live" };
  });
}

/** Opens the arms, each with its agent and model. That spends nothing, and needs no sandbox. */
export async function openAgentExperiment(
  config: LocalConfig,
  dataset: readonly Instance[],
  host: Host,
): Promise<AgentExperiment> {
  const run = await openParts(config, host.signal);
  const retrievers = await openRetrievers(config, dataset, host, config.sampling);
  return orClose(retrievers, async () => {
    const arms: AgentArm[] = [];
    for (const arm of retrievers) arms.push(await applyArmOptions(arm, run, config, host.signal));
    const { limits, sandbox = "docker", replay } = config;
    const replays = replay !== undefined && arms.some(({ model, identity }) => model || usesChat(identity));
    return {
      arms,
      setup: { ...run.setup, limits, sandbox, grader: GRADER_VERSION },
      source: replays ? "replay" : "live",
    };
  });
}

function openRetrievers(
  config: LocalConfig,
  answers: readonly Instance[],
  host: Host,
  agentSampling?: Sampling,
): Promise<Arm[]> {
  const { retriever, arm, baseline, seed, runs, onRetrieverError } = config;
  const specs = [baseline ? BASELINE : [], retriever, arm]
    .flat()
    .flatMap((arm): Parameters<typeof openArms>[0] =>
      typeof arm === "string" ? parseSpecs(arm, BASELINE) : [isWrapperArm(arm) ? specOf(arm) : arm],
    );
  if (specs.length === 0)
    throw new InputError("There is nothing to run. Give --retriever an arm, such as bm25.");
  const tasks = answers.map(({ task, created_at }) => ({ ...task, created_at }));
  return openArms(
    specs,
    { ...host, models: config, seed, answers, tasks, runs, agentSampling },
    { onRetrieverError },
  );
}

async function orClose<T>(arms: readonly Arm[], open: () => Promise<T>): Promise<T> {
  try {
    return await open();
  } catch (error) {
    await closeArms(arms);
    throw error;
  }
}

/** The prices that the command gave, with those of the arms and the list prices of their models. */
export function pricingIn({ arms, setup }: Experiment, { prices, retrieverPrices }: Pricing): Pricing {
  return {
    prices,
    retrieverPrices,
    pricedModel: setup?.model?.name,
    armPrices: Object.fromEntries(
      arms.flatMap((arm) => (arm.prices ? [[arm.identity.label, arm.prices]] : [])),
    ),
    listPrices: Object.fromEntries(
      arms.flatMap(({ model, wrappers, listPrices = {} }) => [
        ...Object.entries(listPrices),
        ...[model, wrappers?.verifier].flatMap((one) => (one?.rates ? [[one.name, one.rates] as const] : [])),
      ]),
    ),
  };
}

/** Whether the trials read the repositories on this machine, which then have to be at hand. */
export function readsRepositories({ arms, setup }: Experiment): boolean {
  return setup?.sandbox === "local" || arms.some(({ identity }) => retrieves(identity));
}
