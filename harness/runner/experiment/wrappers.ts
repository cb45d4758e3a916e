import { omit } from "es-toolkit/object/omit";
import { z } from "zod";
import { InputError } from "../../../io/errors.ts";
import type { Spec } from "../../../io/spec.ts";
import type { ChatProvider } from "../../../models/chat.ts";
import { connectChat, DEFAULT_SAMPLING } from "../../../models/connect.ts";
import type { MeterOptions } from "../../../models/meter.ts";
import { choosing } from "../../../models/wrappers/candidates.ts";
import { masking } from "../../../models/wrappers/mask.ts";
import type { WrappedEpisode, WrappedModel, Wrapper } from "../../../models/wrappers/wrapper.ts";
import { type ArmIdentity, BASELINE, type Change } from "../../../records/arm.ts";
import type { EpisodeRecord, TrialKey } from "../../../records/trial.ts";
import type { LocalConfig, WrapperArm } from "../config.ts";
import type { Parts } from "./parts.ts";

const atLeast = (least: number): z.ZodNumber => z.number().int().min(least);
const given = (schema: z.ZodNumber): z.ZodOptional<z.ZodType<number>> =>
  z.coerce.number().pipe(schema).optional();

export const WrapperOptions = z.object({
  mask: given(atLeast(1)),
  mask_step: given(atLeast(1)),
  candidates: given(atLeast(2).max(64)),
  verifier: z.coerce.string().trim().min(1).optional(),
  /** Only `specOf` sets it. */
  wrapper: z.coerce.string().optional(),
});
type WrapperOptions = z.infer<typeof WrapperOptions>;

/** What stands between an arm's agent and its model. */
export interface Wrappers extends Pick<WrapperOptions, "mask" | "mask_step" | "candidates"> {
  readonly own?: Wrapper;
  /** Present with `candidates`, even if it is the agent's own model. */
  readonly verifier?: ChatProvider;
  /** Their part of the arm's identity. `verifier` is there only if it is another model than the agent's. */
  readonly changes: NonNullable<ArmIdentity["changes"]>;
}

export function isWrapperArm(arm: unknown): arm is WrapperArm {
  return typeof (arm as WrapperArm).wrapper === "function";
}

/** The arm less its function, which is found again by the label. */
export function specOf({ label, version, name = BASELINE, options }: WrapperArm): Spec {
  return { name, options: { ...options, label, wrapper: `${label}@${version}` } };
}

/** Refuses what the agent could not take, and finds the verifier. `config` has the arm's own parts in it. */
export async function openWrappers(
  label: string,
  options: WrapperOptions,
  parts: Parts,
  config: LocalConfig,
  signal: AbortSignal,
): Promise<Wrappers> {
  const { mask, mask_step, candidates, wrapper } = options;
  const object = [config.retriever, config.arm]
    .flat()
    .filter(isWrapperArm)
    .find((arm) => arm.label === label);
  const problem = problemWith(options, object, parts);
  if (problem) throw new InputError(`${label}: ${problem}`);

  const verifier = candidates
    ? await openVerifier(label, options.verifier, parts, config, signal)
    : undefined;
  const isAnother =
    verifier && (verifier.name !== parts.model?.name || verifier.provider !== parts.model.provider);
  const changes = {
    ...(mask && { mask, mask_step: mask_step ?? 1 }),
    ...(candidates && { candidates }),
    ...(isAnother && { verifier: options.verifier ?? verifier.name }),
    ...(wrapper && { wrapper }),
  };
  return { mask, mask_step, candidates, own: object?.wrapper, verifier, changes };
}

function problemWith(
  { mask, mask_step, candidates, verifier, wrapper }: WrapperOptions,
  object: WrapperArm | undefined,
  { agent, model, setup }: Parts,
): string | undefined {
  const { name } = setup.agent;
  if (mask_step && !mask) return "mask_step= moves the cut that mask= makes. Add mask=10.";
  if (verifier && !candidates) return "verifier= chooses among samples. Add candidates=4.";
  if (wrapper && !object)
    return "a wrapper of your own is a function. Give it to runBenchmark in an arm object.";
  if (!(mask ?? candidates ?? wrapper)) return undefined;
  if (!model) return `${name} calls no model, so there is nothing to wrap. Choose another --agent.`;
  if (agent.plannedRounds !== undefined && (mask ?? candidates)) {
    const lacks = mask ? "no history of results to mask" : "its own way to sample and rank replies";
    return `${name} is a pipeline of separate questions, with ${lacks}. Choose another --agent.`;
  }
  if (candidates && setup.model?.sampling.temperature === 0)
    return "at --temperature 0 all samples would be alike. Leave it out, or give --temperature 0.8.";
  if (object && agent.api && !object.native) {
    return (
      `${name} writes its own requests in the ${agent.api} API, so a change to request.messages would not reach ` +
      "the model. If the wrapper works on request.native.body, or changes no request, give the arm native: true."
    );
  }
  return undefined;
}

/** The agent's own model keeps the run's settings, less those about tools, since the verifier is offered none. */
function openVerifier(
  label: string,
  name: string | undefined,
  { model }: Parts,
  config: LocalConfig,
  signal: AbortSignal,
): Promise<ChatProvider> {
  const isOwn = name === undefined || name === config.model || name === model?.name;
  const { extra, ...run } = config.sampling;
  const sampling = isOwn
    ? { ...run, extra: omit(extra, ["tool_choice", "parallel_tool_calls"]) }
    : DEFAULT_SAMPLING;
  const api = isOwn || config.baseUrl ? model?.api : undefined;
  const settings = { ...config, api, model: isOwn ? config.model : name };
  return connectChat("verifier", settings, { ...sampling, temperature: 0, top_p: null }, signal, label);
}

/** An arm's wrappers for one episode. */
export function wrapEpisode(
  { own, mask, mask_step, candidates, verifier }: Wrappers,
  key: TrialKey,
  episode: WrappedEpisode,
): { wrap: MeterOptions["wrap"]; effects(): NonNullable<EpisodeRecord["effects"]> } {
  const opened: [Change, WrappedModel][] = [];
  return {
    wrap(model, metered) {
      // From the model outwards: all samples get the one masked request, and the user's wrapper sees what the agent does.
      const layers: [Change, Wrapper | 0 | undefined][] = [
        [
          "candidates",
          candidates &&
            verifier &&
            choosing(candidates, metered(verifier.open({ ...key, role: "verifier" }))),
        ],
        ["mask", mask && masking(mask, mask_step)],
        ["wrapper", own],
      ];
      const outermost = (): WrappedModel => opened.at(-1)?.[1] ?? model;
      for (const [change, wrapper] of layers)
        if (wrapper) opened.push([change, wrapper(outermost(), episode)]);
      return outermost();
    },
    effects: () =>
      Object.fromEntries(
        opened.map(([change, model]) => [change, model.effect?.() ?? { reached: null, used: null }]),
      ),
  };
}
