import { z } from "zod";
import { HostOptions, InputOptions } from "../../instances/inputs.ts";
import { callback, numberFrom, orInfinity, parseOptions, wholeNumber } from "../../io/options.ts";
import { DEFAULT_SAMPLING } from "../../models/connect.ts";
import type { ModelSettings } from "../../models/locate.ts";
import type { Wrapper } from "../../models/wrappers/wrapper.ts";
import { BASELINE } from "../../records/arm.ts";
import { whyImplausible } from "../../records/given-prices.ts";
import { Prices } from "../../records/prices.ts";
import type { Trial } from "../../records/trial.ts";
import type { ArmObject } from "../../retrievers/custom/object.ts";
import type { Agent } from "../agents/agent.ts";
import type { SandboxSettings } from "../sandbox/open.ts";
import type { Progress } from "./coordinator/progress.ts";
import { DEFAULT_LIMITS, LIMIT_FLAGS } from "./limits.ts";

// Every option of a run, with its rule and its default. The command line, a config file and the library all
// come through here. "Options" are as the user gave them, and a "config" has been checked and filled in.

const text = z.string().optional();
const api = z.enum(["chat", "anthropic", "responses"]);

const prices = Prices.superRefine((given, context) => {
  const message = whyImplausible(given);
  if (message) context.addIssue({ code: "custom", message });
});

const ModelOptions = z.object({
  model: text,
  modelRevision: text,
  baseUrl: text,
  api: api.optional(),
  retrieverApi: api.optional(),
  replyTimeout: numberFrom(0.1, 86_400).optional(),
  retrieverModel: text,
  retrieverBaseUrl: text,
  embeddingModel: text,
  embeddingBaseUrl: text,
  waitForModel: orInfinity(numberFrom(0)).optional(),
  record: text,
  replay: text,
} satisfies Record<Exclude<keyof ModelSettings, "notify">, z.ZodType>);

const SandboxOptions = z.object({
  sandbox: z.enum(["docker", "local"]).optional(),
  minFreeDisk: numberFrom(0).optional(),
  maxDisk: orInfinity(numberFrom(0.001)).optional(),
  maxPullWait: numberFrom(0, 168).optional(),
} satisfies Record<keyof SandboxSettings, z.ZodType>);

/** What differs from machine to machine, and changes no result. */
const MachineOptions = z.object({
  ...HostOptions.shape,
  ...ModelOptions.shape,
  ...SandboxOptions.shape,
  imageTemplate: text,
  runs: z.string().default("runs"),
  /** How many agents, and how many gradings, run at once. */
  concurrency: wholeNumber(1).default(4),
  gradeConcurrency: wholeNumber(1).optional(),
});
export type MachineConfig = z.output<typeof MachineOptions>;

const SamplingOptions = z.object({
  /** Null sends none. */
  temperature: numberFrom(0, 2).nullable().default(DEFAULT_SAMPLING.temperature),
  top_p: numberFrom(0, 1).nullable().default(DEFAULT_SAMPLING.top_p),
  max_tokens: wholeNumber(1).nullable().default(DEFAULT_SAMPLING.max_tokens),
  extra: z.record(z.string(), z.json()).default(DEFAULT_SAMPLING.extra),
});

/** A run's limits are stored as JSON, which has no `Infinity`. This is never reached, and a timer can still hold it. */
const UNLIMITED = 2_000_000;
const finite = (limit: number): number => (limit === Infinity ? UNLIMITED : limit);
const seconds = orInfinity(numberFrom(0.1)).transform(finite);

/** The limits on one trial. They are part of the setup. */
const Limits = z.object({
  max_rounds: orInfinity(wholeNumber(1)).transform(finite).default(DEFAULT_LIMITS.max_rounds),
  max_tokens: orInfinity(wholeNumber(1))
    .transform((limit) => (limit === Infinity ? null : limit))
    .nullable()
    .default(DEFAULT_LIMITS.max_tokens),
  /** For the agent's own work. Waiting for the model does not count. */
  trial_seconds: seconds.default(DEFAULT_LIMITS.trial_seconds),
  command_seconds: seconds.default(DEFAULT_LIMITS.command_seconds),
  memory_gb: numberFrom(0.01).default(DEFAULT_LIMITS.memory_gb),
  max_processes: wholeNumber(16).default(DEFAULT_LIMITS.max_processes),
  test_seconds: seconds.default(DEFAULT_LIMITS.test_seconds),
  /** These two are absent unless they are given, so that their defaults are in no fingerprint. */
  test_memory_gb: numberFrom(0.01).optional(),
  test_max_processes: wholeNumber(16).optional(),
} satisfies Record<keyof typeof LIMIT_FLAGS, z.ZodType>);
export type Limits = z.output<typeof Limits>;

const Spec = z.object({
  /** So that a wrapper's arm with a mistake in it is not taken for a plain one. */
  wrapper: z.never().optional(),
  name: z.string().default(BASELINE),
  options: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({}),
});

/** An arm with a wrapper of your own around the model. `name` and `options` add a retriever and other changes. */
export interface WrapperArm extends Omit<z.input<typeof Spec>, "wrapper"> {
  readonly label: string;
  /** Change it when the wrapper changes, so that a run never mixes the two. */
  readonly version: string;
  readonly wrapper: Wrapper;
  /** It allows for `request.native`, which Claude Code and Codex send in place of `request.messages`. */
  readonly native?: boolean;
}

const isArmObject = (arm: unknown): boolean =>
  typeof (arm as ArmObject)?.retriever?.retrieve === "function" || (arm as WrapperArm)?.wrapper !== undefined;
const armObject = z
  .custom<ArmObject | WrapperArm>(isArmObject)
  .refine(
    (arm) =>
      !("wrapper" in arm) ||
      (typeof arm.wrapper === "function" && arm.label && arm.version && !("retriever" in arm)),
    "a wrapper's arm needs a label, a version and a function as its wrapper, and names any retriever in name",
  );
const agentObject = z.custom<Agent>((agent) => typeof (agent as Agent)?.run === "function");

/** As `--retriever` takes them, or a list in which each is that, `{name, options}`, `{label, retriever}` or a `WrapperArm`. */
const arms = z
  .union(
    [z.string(), z.array(z.union([z.string(), armObject, Spec])).readonly()],
    "expected arms such as bm25:k=5, or a list of {name, options}, {label, retriever} and {label, version, wrapper}",
  )
  .default([]);

/** What is to be measured. It holds no key, and no address but an arm's own, so it can be sent to a worker. */
export const ExperimentOptions = z.object({
  /** As `--agent` takes it, or an agent of your own. */
  agent: z.union([z.string(), agentObject], "expected an agent's name, or an Agent").default("codeact"),
  /** Two names for one list. */
  retriever: arms,
  arm: arms,
  /** False leaves out `none`. */
  baseline: z.boolean().default(true),
  /** `empty` runs a trial whose retriever failed with no context, and flags it. */
  onRetrieverError: z.enum(["error", "empty"]).default("error"),
  sampling: SamplingOptions.prefault({}),
  /** Keeps each call's token ids and logprobs with the trajectory. */
  tokenIds: z.boolean().default(false),
  limits: Limits.prefault({}),
  modelRevision: text,
  seed: InputOptions.shape.seed,
});
export type ExperimentConfig = z.output<typeof ExperimentOptions>;
/** All that it takes to open an experiment on one machine. */
export type LocalConfig = ExperimentConfig & MachineConfig;

export const RunOptions = z
  .object({
    ...InputOptions.shape,
    ...MachineOptions.shape,
    ...ExperimentOptions.shape,
    prices: prices.optional(),
    retrieverPrices: prices.optional(),
    maxTokensTotal: orInfinity(wholeNumber(1)).optional(),
    maxCost: orInfinity(numberFrom(0.001)).optional(),
    repeats: wholeNumber(1).default(1),
    /** False gives every trial an episode of its own, even where two arms would send the same first request. */
    share: z.boolean().default(true),
    /** Stops spending on an arm once its cost verdict is settled, and on the baseline once all are. */
    untilClear: z.boolean().default(false),
    /** With `untilClear`, the change in cost that counts as none, in percent. */
    clearMargin: numberFrom(0, 100).default(10),
    /** This machine's part of the selection: `index` of `count`, from 1. */
    shard: z
      .object({ index: z.int(), count: z.int() })
      .refine(
        ({ index, count }) => index >= 1 && index <= count,
        "expected i/n with i from 1 to n, such as 2/8",
      )
      .optional(),
    name: text,
    /** The ids of instances to do again, in every arm. */
    redo: z.array(z.string()).min(1, "expected the ids of instances").readonly().optional(),
    /** The address of a Redis or Valkey, through which workers do the trials. */
    queue: text,
    /** The seconds that a worker may be silent before its instances go to others. */
    workerTimeout: numberFrom(1).default(120),
    /** Called whenever the counts change. `ended` is the trial that has just ended. */
    onProgress: callback<(progress: Progress, ended?: Trial) => void>().optional(),
  })
  .refine(
    ({ untilClear, baseline, shard }) => !untilClear || (baseline && !shard),
    "--until-clear compares the whole selection with the baseline, so leave out --shard and --no-baseline.",
  )
  .refine(
    ({ queue, agent, retriever, arm }) =>
      queue === undefined || (typeof agent === "string" && ![retriever, arm].flat().some(isArmObject)),
    "An object cannot be sent to workers. With a queue, give a retriever as module:path=FILE and an agent as a YAML file.",
  );

/** The options of `bench run`, with the same names and defaults. */
export type RunOptions = z.input<typeof RunOptions>;
export type RunConfig = z.output<typeof RunOptions>;

const WorkerOptions = MachineOptions.extend({
  queue: z.string(),
  /** Return after this many seconds with no run. */
  maxIdle: orInfinity(numberFrom(0)).optional(),
});

/** The options of `bench worker`, with the same names and defaults. */
export type WorkerOptions = z.input<typeof WorkerOptions>;
export type WorkerConfig = z.output<typeof WorkerOptions>;

/** The flags of the options that the library keeps in groups. */
const FLAGS = {
  sampling: { temperature: "temperature", top_p: "topP", max_tokens: "maxOutputTokens", extra: "extraBody" },
  limits: LIMIT_FLAGS,
};

export function runConfig(options: RunOptions): RunConfig {
  return parseOptions(RunOptions, options, FLAGS);
}

/** For the commands that share the flags of models, sampling and sandboxes with `bench run`. */
export function checkMachineOptions(options: unknown): void {
  parseOptions(MachineOptions.extend({ sampling: SamplingOptions }), options, FLAGS);
}

export function workerConfig(options: WorkerOptions): WorkerConfig {
  return parseOptions(WorkerOptions, options);
}
