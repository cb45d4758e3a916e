import type { Instance } from "../../instances/instance.ts";
import { draw } from "../../io/hash.ts";
import { isGraded, type Trial, type TrialKey } from "../../records/trial.ts";
import type { Job, Order } from "./job.ts";
import type { Ledger } from "./ledger.ts";

/** This machine's part of a selection: `index` of `count`, from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

/** An instance's shard follows from its place in the seeded order, so a larger selection moves none. */
export function shardOf(instances: readonly Instance[], shard: Shard | undefined): readonly Instance[] {
  return shard ? instances.filter((_, place) => place % shard.count === shard.index - 1) : instances;
}

export interface Work {
  readonly instances: readonly Instance[];
  readonly arms: readonly string[];
  readonly repeats: number;
  readonly seed: number;
}

/** An instance's trials, in a seeded order of arms, so that no arm always has the colder server. */
export function trialsOf({ task: { instance_id } }: Instance, { arms, repeats, seed }: Work): TrialKey[] {
  return Array.from({ length: repeats }, (_, index) => index + 1).flatMap((repeat) =>
    arms
      .map((arm) => ({ arm, lot: draw(seed, instance_id, repeat, arm) }))
      .sort((a, b) => a.lot - b.lot)
      .map(({ arm }) => ({ arm, instance_id, repeat })),
  );
}

/** The jobs for whatever has no verdict yet. Each is made when it is asked for, so patches are not all in memory. */
export async function* jobsFor(work: Work, ledger: Ledger): AsyncGenerator<Job> {
  async function orderFor(key: TrialKey): Promise<Order> {
    const patch = await ledger.patchOf(key);
    return { arm: key.arm, repeat: key.repeat, earlier: ledger.get(key), patch: patch?.toString("base64") };
  }

  for (const instance of work.instances) {
    const open = trialsOf(instance, work).filter((key) => !hasVerdict(ledger.get(key)));
    if (open.length > 0) yield { instance, trials: await Promise.all(open.map(orderFor)) };
  }
}

export function hasVerdict(trial: Trial | undefined): boolean {
  return trial !== undefined && isGraded(trial);
}
