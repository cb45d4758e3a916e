import { median } from "../records/averages.ts";
import { plannedTrials } from "../records/read.ts";
import type { Plan } from "../records/run.ts";
import { rulesInForce } from "../records/stopping.ts";
import type { Trial } from "../records/trial.ts";
import { type ArmTrials, armCalled, armsOf, groupBy, isAttempted } from "./arms.ts";

/** As much of a run as a comparison needs. */
export interface RunTrials {
  readonly trials: readonly Trial[];
  readonly plan: Plan | null;
}

/** Two arms, with what their run says about how they were sampled. */
export interface Matchup {
  readonly arm: ArmTrials;
  readonly baseline: ArmTrials;
  /** By instance, how many trials the arm and the baseline have and should have. */
  readonly instances: readonly PairedTrials[];
  /** Set where the data may have been looked at as they came in: how many arms share the error rate. */
  readonly looks: number | null;
}

export interface PairedTrials {
  readonly id: string;
  /** Null stands for a trial that is missing. */
  readonly sides: readonly [arm: readonly (Trial | null)[], baseline: readonly (Trial | null)[]];
}

/** What a run's plan asks of its arms. */
export interface Sampling {
  /** The trials that an arm should have of an instance. */
  wanted(arm: string, id: string): number;
  /** The place of an instance in the order of the run. */
  placeOf(id: string): number;
  /** As in a matchup, for any that holds these arms. */
  looksAt(...arms: readonly ArmTrials[]): number | null;
}

/** A run that is in progress, or that could stop early, is judged by the rule for repeated looks. */
export function samplingOf(run: RunTrials): Sampling {
  const { plan, trials } = run;
  const isPlanned = plan !== null && trials.some((trial) => !isImported(trial));
  const planned = groupBy(
    isPlanned ? plannedTrials(plan) : [],
    ({ arm, instance_id }) => `${instance_id}/${arm}`,
  );
  const places = new Map(plan?.instances.map((id, place) => [id, place]));
  const wanted = (arm: string, id: string): number => planned.get(`${id}/${arm}`)?.length ?? 0;
  // In a run of retrieval alone, a trial ends with its list.
  const hasAgent = trials.some(isAttempted);
  const isSettled = ({ outcome }: Trial): boolean => !hasAgent || outcome !== null;
  const isInProgress = ({ identity, byInstance }: ArmTrials): boolean =>
    [...places.keys()].some(
      (id) => (byInstance.get(id)?.filter(isSettled).length ?? 0) < wanted(identity.label, id),
    );
  const rules = new Map(Object.entries(rulesInForce(run)));
  const compared = Math.max(
    1,
    new Set([...(plan?.arms ?? []), ...trials.map(({ arm }) => arm.label)]).size - 1,
  );
  return {
    wanted,
    placeOf: (id) => places.get(id) ?? -1,
    looksAt(...arms) {
      const ruled = arms.flatMap(({ identity }) => rules.get(identity.label)?.arms ?? []);
      if (ruled.length > 0) return Math.max(...ruled);
      return arms.some(isInProgress) ? compared : null;
    },
  };
}

/** Each of a run's other arms against its baseline. */
export function matchupsOf(run: RunTrials, baselineLabel: string): Matchup[] {
  const arms = armsOf(run);
  const baseline = armCalled(arms, baselineLabel);
  if (!baseline) return [];
  const sampling = samplingOf(run);
  return arms.filter((arm) => arm !== baseline).map((arm) => matchupOf(arm, baseline, sampling));
}

/**
 * A trial is missing if an imported table lacks what the other arm has, or if the plan asks for it and the two arms
 * have got past it. An arm that was given fewer instances, or has not got to them yet, misses nothing.
 */
export function matchupOf(
  arm: ArmTrials,
  baseline: ArmTrials,
  sampling = samplingOf({ trials: [], plan: null }),
): Matchup {
  const attemptsAt = (side: ArmTrials, id: string): readonly Trial[] => {
    const trials = side.byInstance.get(id) ?? [];
    return trials.every(isAttempted) ? trials : trials.filter(isAttempted);
  };
  const ids = [...new Set([...arm.byInstance.keys(), ...baseline.byInstance.keys()])].sort();
  const frontier = ids
    .filter((id) => attemptsAt(arm, id).length > 0 && attemptsAt(baseline, id).length > 0)
    .reduce((furthest, id) => Math.max(furthest, sampling.placeOf(id)), -1);
  const [ownOf, otherOf] = [padded(arm, baseline), padded(baseline, arm)];

  function padded(side: ArmTrials, other: ArmTrials): (id: string) => readonly (Trial | null)[] {
    const counts = [...side.byInstance.values()].map(({ length }) => length);
    const [usual, most] = [Math.floor(median(counts) ?? 1), counts.reduce((a, b) => Math.max(a, b), 1)];
    const imported = side.trials.every(isImported);
    return (id) => {
      const own = attemptsAt(side, id);
      const planned = sampling.placeOf(id) <= frontier ? sampling.wanted(side.identity.label, id) : 0;
      const wanted = imported ? Math.max(usual, Math.min(most, attemptsAt(other, id).length)) : planned;
      return wanted > own.length ? [...own, ...Array<null>(wanted - own.length).fill(null)] : own;
    };
  }

  const instances = ids
    .map((id): PairedTrials => ({ id, sides: [ownOf(id), otherOf(id)] }))
    .filter(
      ({ sides }) => sides.every(({ length }) => length > 0) && sides.some((side) => side.some(Boolean)),
    );
  return { arm, baseline, instances, looks: sampling.looksAt(arm, baseline) };
}

/** A trial that came from another of our runs was planned there. */
function isImported({ source, origin }: Trial): boolean {
  return source === "imported" && !origin;
}
