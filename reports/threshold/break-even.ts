import { sum } from "es-toolkit/math/sum";
import { mean } from "../../records/averages.ts";
import { type ArmTrials, instanceMeans } from "../../stats/arms.ts";
import type { Doubt } from "../../stats/doubts.ts";
import { evidenceOf } from "../../stats/evidence.ts";
import { type Interval, percentileInterval } from "../../stats/intervals.ts";
import { matchupOf, type Sampling } from "../../stats/matchup.ts";
import type { Metric } from "../../stats/metrics.ts";
import { RESAMPLES, resampledSums } from "../../stats/resampling/bootstrap.ts";
import { alphaOf } from "../../stats/sequential.ts";
import { weigh } from "../../stats/weigh.ts";
import { describeDoubts } from "../comparison/withheld.ts";
import { MEASURES } from "../figures/measures.ts";
import { counted, hundredths } from "../formats/numbers.ts";

export const UNMEASURED = "no instance has this measure in every arm";

/** The ratio to the baseline is `intercept + slope * precision`, measured from `lowest` to `highest`. */
export type Line = Readonly<Record<"intercept" | "slope" | "lowest" | "highest", number>>;

export type BreakEven =
  | {
      readonly identified: true;
      readonly precision: number;
      readonly interval: Interval;
      readonly n: number;
      readonly line: Line;
    }
  | { readonly identified: false; readonly reason: string; readonly line: Line | null };

/**
 * Where a line through the arms crosses the baseline. An instance is resampled
 * with its trials in all the arms, so arms that share its episodes are not taken for independent points.
 */
export function breakEven(
  arms: readonly ArmTrials[],
  baseline: ArmTrials,
  metric: Metric,
  sampling: Sampling,
): BreakEven {
  const isRate = metric.scale === "difference";
  const [measure, subject] = isRate
    ? [MEASURES.unresolved, "the share unresolved"]
    : [metric.measure, "spending"];
  const spent = instanceMeans(baseline, measure);
  if (spent.size === 0) return notIdentified(UNMEASURED);
  const perArm = arms.flatMap((arm) => [instanceMeans(arm, MEASURES.precision), instanceMeans(arm, measure)]);
  const ids = [...spent.keys()].filter((id) => perArm.every((means) => means.has(id)));
  const n = ids.length;
  if (n === 0) return notIdentified(UNMEASURED);
  const doubts = doubtsAgainst(arms, baseline, metric, sampling);
  if (doubts) return notIdentified(describeDoubts(doubts));
  const alpha = alphaOf(n, sampling.looksAt(baseline, ...arms));
  const columns = [spent, ...perArm].map((means) => ids.map((id) => means.get(id) ?? 0));
  const line = fitLine(columns.map(sum), n);
  if (line.highest - line.lowest < 1e-9) return notIdentified("the arms all have the same precision");
  if (!Number.isFinite(line.slope)) return notIdentified("the baseline spent nothing");

  const sums = columns.map(resampledSums);
  const resampled = Array.from({ length: RESAMPLES }, (_, at) =>
    fitLine(
      sums.map((column) => column[at] ?? 0),
      n,
    ),
  );
  const intervalOf = (statistic: (line: Line) => number): Interval | null =>
    percentileInterval(resampled.map(statistic), n, alpha);
  const slope = intervalOf((each) => each.slope);
  const atLowest = intervalOf((each) => ratioAt(each, line.lowest));
  const atHighest = intervalOf((each) => ratioAt(each, line.highest));
  const interval = intervalOf(crossing);
  const because = (reason: string): BreakEven => ({ identified: false, reason, line });
  if (!slope || !atLowest || !atHighest)
    return because(`there is too little data in ${counted(n, "instance")}`);
  if (slope[1] >= 0 || !interval) return because(`${subject} does not measurably fall as precision rises`);
  // A crossing is claimed only between a measured loss and a measured gain. It is never extrapolated.
  if (atLowest[0] <= 1)
    return because(`no loss is shown even at the lowest precision, ${hundredths(line.lowest)}`);
  if (atHighest[1] >= 1)
    return because(`no saving is shown even at the highest precision, ${hundredths(line.highest)}`);
  return { identified: true, precision: crossing(line), interval, n, line };
}

/** The doubts that could overturn a line through the arms, if there are any. */
function doubtsAgainst(
  arms: readonly ArmTrials[],
  baseline: ArmTrials,
  metric: Metric,
  sampling: Sampling,
): readonly Doubt[] | undefined {
  const evidence = arms.map((arm) => evidenceOf(matchupOf(arm, baseline, sampling), metric));
  // Weighing is slow, and withholds nothing where nothing is in doubt.
  if (!evidence.some(({ extremes }) => extremes)) return undefined;
  // Only the two ends need a verdict of their own. An arm near the crossing has none to overturn.
  const precisions = arms.map((arm) => mean(arm.trials.map(MEASURES.precision)) ?? 0);
  const ends = [Math.min(...precisions), Math.max(...precisions)];
  return weigh(evidence).find(
    ({ withheld, extremes }, at) =>
      extremes === "unbounded" || (withheld && ends.includes(precisions[at] ?? 0)),
  )?.doubts;
}

/** Least squares over the arms, from sums over instances: the baseline's spending, then each arm's precision and spending. */
function fitLine([baseline = 0, ...perArm]: readonly number[], n: number): Line {
  const xs = perArm.filter((_, at) => at % 2 === 0).map((precisions) => precisions / n);
  const ys = perArm.filter((_, at) => at % 2 === 1).map((spent) => spent / baseline);
  const centre = sum(xs) / xs.length;
  const slope = sum(xs.map((x, at) => (x - centre) * (ys[at] ?? 0))) / sum(xs.map((x) => (x - centre) ** 2));
  return {
    intercept: sum(ys) / ys.length - slope * centre,
    slope,
    lowest: Math.min(...xs),
    highest: Math.max(...xs),
  };
}

export function ratioAt({ intercept, slope }: Line, precision: number): number {
  return intercept + slope * precision;
}

function crossing({ intercept, slope }: Line): number {
  return (1 - intercept) / slope;
}

export function notIdentified(reason: string): BreakEven {
  return { identified: false, reason, line: null };
}
