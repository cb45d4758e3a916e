import { sumBy } from "es-toolkit/math/sumBy";
import { mean } from "../../records/averages.ts";
import type { Trial } from "../../records/trial.ts";
import {
  accuracyAt,
  hasDocs,
  type Listing,
  summariseRetrieval,
  withoutDocs,
} from "../../retrievers/metrics.ts";
import { type ArmTrials, type Measure, pairsOf, withoutNulls } from "../../stats/arms.ts";
import { type Interval, rateInterval } from "../../stats/intervals.ts";
import { type TestedEffect, weigh } from "../../stats/weigh.ts";

/** How often one arm's list starts with the right files. */
export interface Accuracy {
  readonly arm: string;
  /** `hit@1`, or `Acc@k` for 1, 3, 5 and 10, perhaps followed by `without docs`. */
  readonly measure: string;
  readonly rate: number | null;
  readonly interval: Interval | null;
  /** Against the baseline, if that lists files too. */
  readonly change: TestedEffect | null;
}

type Score = (listings: readonly Listing[]) => number | null;

const SCORES: readonly (readonly [string, Score])[] = [
  ["hit@1", (listings) => summariseRetrieval(listings).hit_at_1],
  ...[1, 3, 5, 10].map((k): [string, Score] => [`Acc@${k}`, (listings) => accuracyAt(k, listings)]),
];

/** The measures that are also given with documentation and changelogs left out, in a run that has any. */
export const WITHOUT_DOCS: readonly (readonly [string, Score])[] = [
  ["hit@1 without docs", (listings) => summariseRetrieval(listings.map(withoutDocs)).hit_at_1],
  ["Acc@5 without docs", (listings) => accuracyAt(5, listings.map(withoutDocs))],
];

function listingsOf({ retrieval, instance }: Trial): Listing[] {
  return retrieval ? [{ files: retrieval.files, gold: instance.gold_files }] : [];
}

/** For each measure, the arms that list files. Each measure's tests are corrected for the number of arms. */
export function accuracyOf(arms: readonly ArmTrials[], baseline: ArmTrials | undefined): Accuracy[] {
  const listing = arms.filter(({ trials }) => trials.some(({ retrieval }) => retrieval?.files.length));
  const against = listing.find((arm) => arm === baseline);
  const anyDocs = listing.some(({ trials }) => trials.flatMap(listingsOf).some(hasDocs));
  return [...SCORES, ...(anyDocs ? WITHOUT_DOCS : [])].flatMap(([name, score]) => {
    const measure: Measure = (trial) => score(listingsOf(trial));
    const changes = weigh(
      listing.map((arm) => ({
        scale: "difference",
        pairs: against && arm !== against ? pairsOf(arm, against, measure) : [],
      })),
    );
    return listing.map((arm, at) => {
      const scores = Array.from(arm.byInstance.values(), (trials) => withoutNulls(trials.map(measure)));
      const rates = withoutNulls(scores.map(mean));
      const trials = sumBy(scores, ({ length }) => length);
      const interval = rates.length > 0 ? rateInterval(rates, trials) : null;
      return {
        arm: arm.identity.label,
        measure: name,
        rate: mean(rates),
        interval,
        change: changes[at]?.effect ?? null,
      };
    });
  });
}
