import { mean } from "../../../records/averages.ts";
import type { StoredRun } from "../../../records/read.ts";
import { flagsOf, type Trial } from "../../../records/trial.ts";
import {
  type ArmTrials,
  armCalled,
  armsOf,
  groupBy,
  instanceMeans,
  type Measure,
} from "../../../stats/arms.ts";
import { MEASURES } from "../../figures/measures.ts";
import { hasEmptyList } from "./trial.ts";

/** What two trials of an instance can differ in. Its page opens on the repeats that show the difference. */
export const CONTRASTS = {
  verdict: MEASURES.resolved,
  gold: MEASURES.recall,
  tokens: MEASURES.netTokens,
} satisfies Record<string, Measure>;

/** What can be amiss with one trial. An instance's page opens on the trial in question. */
const TROUBLES = {
  errors: { title: "Errors", has: ({ outcome }: Trial) => outcome === "error" },
  pending: { title: "No verdict yet", has: ({ outcome, episode }: Trial) => !outcome && !!episode },
  flagged: { title: "Flagged", has: (trial: Trial) => flagsOf(trial).length > 0 },
};
type Trouble = keyof typeof TROUBLES;
const TROUBLE_NAMES = Object.keys(TROUBLES) as Trouble[];

export function troublesOf(trial: Trial): Trouble[] {
  return TROUBLE_NAMES.filter((name) => TROUBLES[name].has(trial));
}

/** A choice of instances that the grid offers. None is empty. */
export interface Filter {
  /** Its name in addresses. */
  readonly key: string;
  readonly title: string;
  readonly ids: ReadonlySet<string>;
  /** The arm that it is about, which an instance's page then shows on the right. */
  readonly arm?: string;
  /** The run whose trial of that arm goes on the left, in place of the baseline's. */
  readonly since?: string;
  readonly by?: keyof typeof CONTRASTS | Trouble;
}

const LARGEST_RISES = 20;

/** The filters that need only the run itself. */
export function filtersOf(arms: readonly ArmTrials[], baselineLabel: string | null): Filter[] {
  const baseline = armCalled(arms, baselineLabel);
  const everyTrial = arms.flatMap(({ trials }) => trials);
  const ratesOf = (trials: readonly Trial[]): number[] =>
    [...groupBy(trials, ({ arm }) => arm.label).values()].flatMap(
      (own) => mean(own.map(MEASURES.resolved)) ?? [],
    );
  const byInstance = groupBy(everyTrial, ({ instance }) => instance.id);
  const where = (holds: (rates: number[]) => boolean): Set<string> =>
    new Set([...byInstance].flatMap(([id, trials]) => (holds(ratesOf(trials)) ? id : [])));
  const general: Filter[] = [
    { key: "disagree", title: "Arms disagree", ids: where((rates) => new Set(rates).size > 1) },
    { key: "unsteady", title: "Repeats disagree", ids: where((rates) => rates.some((rate) => rate % 1 > 0)) },
    { key: "resolved", title: "Resolved by all", ids: where((rates) => mean(rates) === 1) },
    { key: "unresolved", title: "Resolved by no arm", ids: where((rates) => mean(rates) === 0) },
    ...TROUBLE_NAMES.map((key) => ({
      key,
      title: TROUBLES[key].title,
      ids: having(everyTrial, TROUBLES[key].has),
      by: key,
    })),
  ];
  const ofArms = arms.flatMap((own): Filter[] => {
    const arm = own.identity.label;
    const changes = baseline ? changesOf(own, baseline, CONTRASTS.verdict) : [];
    const missed = having(own.trials, (trial) => MEASURES.precision(trial) === 0);
    return [
      { key: `lost:${arm}`, title: `Lost by ${arm} against ${baselineLabel}`, ids: falls(changes), arm },
      { key: `gained:${arm}`, title: `Gained by ${arm} against ${baselineLabel}`, ids: rises(changes), arm },
      { key: `missed:${arm}`, title: `No gold file from ${arm}`, ids: missed, arm, by: "gold" },
      {
        key: `empty:${arm}`,
        title: `Empty list from ${arm}`,
        ids: having(own.trials, hasEmptyList),
        arm,
        by: "gold",
      },
    ];
  });
  return [...general, ...ofArms].filter(({ ids }) => ids.size > 0);
}

/** What each arm lost and gained since an earlier run, on the instances that both have. */
export function changesSince(arms: readonly ArmTrials[], earlier: StoredRun): Filter[] {
  const [since, earlierArms] = [earlier.name, armsOf(earlier)];
  const filters = arms.flatMap((own): Filter[] => {
    const arm = own.identity.label;
    const before = armCalled(earlierArms, arm);
    if (!before) return [];
    const verdicts = changesOf(own, before, CONTRASTS.verdict);
    const tokens = changesOf(own, before, CONTRASTS.tokens).sort(([, a], [, b]) => b - a);
    return [
      { key: `lost-since:${arm}`, title: `Lost by ${arm} since ${since}`, ids: falls(verdicts) },
      { key: `gained-since:${arm}`, title: `Gained by ${arm} since ${since}`, ids: rises(verdicts) },
      {
        key: `gold-lost-since:${arm}`,
        title: `Gold files lost by ${arm} since ${since}`,
        ids: falls(changesOf(own, before, CONTRASTS.gold)),
        by: "gold" as const,
      },
      {
        key: `costlier-since:${arm}`,
        title: `Largest rises in tokens of ${arm} since ${since}`,
        ids: rises(tokens.slice(0, LARGEST_RISES)),
        by: "tokens" as const,
      },
    ].map((filter) => ({ ...filter, arm, since }));
  });
  return filters.filter(({ ids }) => ids.size > 0);
}

type Change = readonly [id: string, change: number];

function changesOf(arm: ArmTrials, reference: ArmTrials, measure: Measure): Change[] {
  const before = instanceMeans(reference, measure);
  return [...instanceMeans(arm, measure)].map(([id, now]) => [id, now - (before.get(id) ?? now)]);
}

/** Means that are equal can differ in their last digit, by the order in which repeats were added. */
const ROUNDING = 1e-9;

function falls(changes: readonly Change[]): Set<string> {
  return new Set(changes.flatMap(([id, change]) => (change < -ROUNDING ? id : [])));
}

function rises(changes: readonly Change[]): Set<string> {
  return new Set(changes.flatMap(([id, change]) => (change > ROUNDING ? id : [])));
}

function having(trials: readonly Trial[], holds: (trial: Trial) => boolean): Set<string> {
  return new Set(trials.filter(holds).map(({ instance }) => instance.id));
}
