import { sortBy } from "es-toolkit/array/sortBy";
import { range } from "es-toolkit/math/range";
import type { Inputs } from "../../instances/inputs.ts";
import { factsOf, type Instance } from "../../instances/instance.ts";
import { InputError } from "../../io/errors.ts";
import { draw } from "../../io/hash.ts";
import { type ArmIdentity, usesChat } from "../../records/arm.ts";
import { defaultName, type Identity } from "../../records/identity.ts";
import type { Plan } from "../../records/run.ts";
import type { RunRequest } from "../../records/store.ts";
import { type Trial, type TrialKey, trialId } from "../../records/trial.ts";
import type { RunConfig } from "./config.ts";
import type { Experiment } from "./experiment/experiment.ts";

/** Which trials a command is to do, in what order, and where they go. */
export interface PlannedRun {
  /** This machine's part of the selection, with each instance's trials. */
  readonly jobs: readonly [PlannedJob, ...PlannedJob[]];
  readonly arms: readonly ArmIdentity[];
  /** The whole selection, for plan.json. */
  readonly plan: Plan;
  /** Null for a run of retrieval that has no name, and so is not stored. */
  readonly runRequest: RunRequest | null;
}

export interface PlannedJob {
  readonly instance: Instance;
  readonly keys: readonly TrialKey[];
}

export function planRun(
  { arms, setup, source }: Experiment,
  { dataset, instances }: Inputs,
  config: Pick<RunConfig, "repeats" | "seed" | "shard" | "runs" | "name" | "untilClear">,
): PlannedRun {
  const { repeats, seed, shard, runs } = config;
  if (config.untilClear && arms.length < 2)
    throw new InputError("--until-clear needs an arm to compare. Name one with --retriever.");
  const identities = arms.map((arm) => arm.identity);
  const labels = identities.map((arm) => arm.label);
  // An instance's shard follows from its place in the seeded order, so a larger selection moves none.
  const [first, ...rest] = instances
    .filter((_, place) => !shard || place % shard.count === shard.index - 1)
    .map((instance) => ({ instance, keys: keysOf(instance.task.instance_id, labels, repeats, seed) }));
  if (!first) throw new InputError("This shard has no instances. Use fewer shards, or a larger --n.");

  const identity: Identity = {
    kind: setup ? "agent" : "retrieval",
    setup,
    dataset: dataset.id,
    source: setup || identities.some(usesChat) ? source : undefined,
    arms: identities,
    instances: instances.map(factsOf),
  };
  const name = config.name ?? defaultName(identity, dataset.name);
  return {
    jobs: [first, ...rest],
    arms: identities,
    plan: {
      dataset: dataset.name,
      arms: labels,
      instances: identity.instances.map(({ id }) => id),
      repeats,
      available: dataset.instances.length,
    },
    runRequest: name === undefined ? null : { ...identity, runsDir: runs, name },
  };
}

/** An instance's trials, in a seeded order of arms, so that no arm always has the colder server. */
function keysOf(instance_id: string, arms: string[], repeats: number, seed: number): TrialKey[] {
  return range(1, repeats + 1).flatMap((repeat) =>
    sortBy(
      arms.map((arm) => ({ arm, instance_id, repeat })),
      [({ arm }) => draw(seed, instance_id, repeat, arm)],
    ),
  );
}

/** Those of the jobs' trials that have a record. */
export function trialsOf(jobs: readonly PlannedJob[], trials: ReadonlyMap<string, Trial>): Trial[] {
  return jobs.flatMap(({ keys }) => keys.flatMap((key) => trials.get(trialId(key)) ?? []));
}
