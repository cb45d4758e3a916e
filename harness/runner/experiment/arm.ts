import { z } from "zod";
import { InputError } from "../../../io/errors.ts";
import { checkOptions } from "../../../io/spec.ts";
import type { ArmIdentity } from "../../../records/arm.ts";
import { parsePrices } from "../../../records/given-prices.ts";
import type { Prices } from "../../../records/prices.ts";
import type { Arm } from "../../../retrievers/arm/arm.ts";
import {
  checkChanges,
  type FileChanges,
  FileOptions,
  identityOf,
  readChanges,
} from "../../changes/changes.ts";
import { checkAgentTakesTools } from "../../tools/tools.ts";
import type { LocalConfig } from "../config.ts";
import { openParts, type Parts } from "./parts.ts";
import { openWrappers, WrapperOptions, type Wrappers } from "./wrappers.ts";

/** An arm of an agent's run: its retriever, and the run's setup with the arm's changes. */
export interface AgentArm extends Arm, Parts {
  readonly files: FileChanges;
  readonly wrappers: Wrappers;
  readonly prices?: Prices;
}

const text = z.coerce.string().trim().min(1).optional();

const ChangeOptions = z.object({
  ...FileOptions.shape,
  ...WrapperOptions.shape,
  // Other parts.
  model: text,
  base_url: text,
  agent: text,
  prices: text,
});
type ChangeOptions = z.infer<typeof ChangeOptions>;

/** Reads the arm's files and opens its own parts. It refuses a change that the agent could not take. */
export async function applyArmOptions(
  arm: Arm,
  run: Parts,
  config: LocalConfig,
  signal: AbortSignal,
): Promise<AgentArm> {
  const { label } = arm.identity;
  const options = checkOptions({ name: label, options: arm.changes }, ChangeOptions);
  const hasOwnParts = (options.model ?? options.base_url ?? options.agent) !== undefined;
  const own = withOwnParts(config, options, run);
  const parts = hasOwnParts ? await openParts(own, signal, label) : run;
  const { agent, model, setup } = parts;
  if (!model && (options.model ?? options.base_url) !== undefined)
    throw new InputError(
      `${setup.agent.name} calls no model, so it cannot run ${label}. Choose another --agent.`,
    );

  const files = await readChanges(options);
  checkChanges(files, agent, setup.agent.name);
  checkAgentTakesTools([arm], agent);
  const wrappers = await openWrappers(label, options, parts, own, signal);
  const changes: NonNullable<ArmIdentity["changes"]> = {
    ...identityOf(files),
    ...wrappers.changes,
    // As it was written, since two providers may serve unlike models under one name.
    ...(model && (options.model || !run.model) && { model: options.model ?? model.name }),
    ...(options.base_url && { base_url: "own" }),
    ...(options.agent && { agent: setup.agent.name }),
  };
  const identity: ArmIdentity = {
    ...arm.identity,
    uses_answer: arm.identity.uses_answer || (hasOwnParts && setup.agent.uses_answer),
    ...(Object.keys(changes).length > 0 && { changes }),
    ...(hasOwnParts && { setup }),
  };
  return {
    ...arm,
    ...parts,
    identity,
    files,
    wrappers,
    prices: options.prices ? parsePrices(options.prices) : undefined,
  };
}

function withOwnParts(
  config: LocalConfig,
  { agent, model, base_url }: ChangeOptions,
  run: Parts,
): LocalConfig {
  const own = { ...config, agent: agent ?? config.agent, baseUrl: base_url ?? config.baseUrl };
  if (model) return { ...own, model, modelRevision: undefined };
  // An address alone is a proxy, or another host, of the run's own model.
  if (base_url && run.model)
    return { ...own, model: run.model.name, api: agent ? config.api : run.model.api };
  return own;
}
