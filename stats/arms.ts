import { sum } from "es-toolkit/math/sum";
import { type ArmIdentity, BASELINE } from "../records/arm.ts";
import { mean } from "../records/averages.ts";
import type { Plan } from "../records/run.ts";
import type { Trial } from "../records/trial.ts";
import type { Pair } from "./effects.ts";

/** One number of a trial. Null where it is unknown or does not apply. */
export type Measure = (trial: Trial) => number | null;

/** An arm's trials. They are in order of instance and repeat, so that no figure depends on how they came. */
export interface ArmTrials {
  readonly identity: ArmIdentity;
  readonly trials: readonly Trial[];
  readonly byInstance: ReadonlyMap<string, readonly Trial[]>;
}

/** The run's arms: `none`, then as the latest command listed them, then the rest by label. */
export function armsOf({
  trials,
  plan,
}: {
  trials: readonly Trial[];
  plan: Pick<Plan, "arms"> | null;
}): ArmTrials[] {
  const byLabel = groupBy(trials, (trial) => trial.arm.label);
  const labels = new Set([BASELINE, ...(plan?.arms ?? []), ...[...byLabel.keys()].sort(compareText)]);
  return [...labels].flatMap((label) => {
    const own = byLabel.get(label);
    return own ? armOf(own[0].arm, own) : [];
  });
}

export function armOf(identity: ArmIdentity, some: readonly Trial[]): ArmTrials {
  const trials = some.toSorted((a, b) => compareText(a.instance.id, b.instance.id) || a.repeat - b.repeat);
  return { identity, trials, byInstance: groupBy(trials, (trial) => trial.instance.id) };
}

/** Each instance's mean over its repeats. The instance, not the trial, is the unit of every test. */
export function instanceMeans(arm: ArmTrials, measure: Measure): Map<string, number> {
  const means = new Map<string, number>();
  for (const [id, trials] of arm.byInstance) {
    const value = mean(trials.map(measure));
    if (value !== null) means.set(id, value);
  }
  return means;
}

/** The instances for which both arms have the measure, with no regard to doubts. */
export function pairsOf(arm: ArmTrials, baseline: ArmTrials, measure: Measure): Pair[] {
  const pairs: Pair[] = [];
  for (const [id, trials] of arm.byInstance) {
    const others = baseline.byInstance.get(id);
    const pair = others && pairOf(trials.map(measure), others.map(measure));
    if (pair) pairs.push(pair);
  }
  return pairs;
}

/** One instance's means over the known values of its repeats, or null if a side has none. */
export function pairOf(arm: readonly (number | null)[], baseline: readonly (number | null)[]): Pair | null {
  const [own, other] = [withoutNulls(arm), withoutNulls(baseline)];
  return own.length && other.length ? [sum(own) / own.length, sum(other) / other.length, [own, other]] : null;
}

/** The same array if it has none. A filtered one takes room for 17 values, and a large run keeps very many of one. */
export function withoutNulls<T>(values: readonly (T | null)[]): readonly T[] {
  return values.every((value) => value !== null) ? values : values.filter((value) => value !== null);
}

/** The agent got to it, or a fault stopped it. In a run of retrieval alone, no trial waits for a verdict. */
export function isAttempted(trial: Trial): boolean {
  return trial.episode !== null || trial.outcome !== null;
}

export function narrowed(arm: ArmTrials, keep: (trial: Trial) => boolean): ArmTrials {
  return armOf(arm.identity, arm.trials.filter(keep));
}

export function armCalled(arms: readonly ArmTrials[], label: string | null): ArmTrials | undefined {
  return arms.find((arm) => arm.identity.label === label);
}

/** Into a Map, since the keys are often users' labels, and an object would reorder `10` and lose `__proto__`. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** By code unit, so that the order is the same in every locale. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
