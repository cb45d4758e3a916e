import { compact } from "es-toolkit/array/compact";
import { sumBy } from "es-toolkit/math/sumBy";
import { episodeKeyOf, type Trial, trialId } from "../records/trial.ts";
import { groupBy, pairOf, withoutNulls } from "./arms.ts";
import { type Cause, causeOfDoubt, type Doubt } from "./doubts.ts";
import type { Pair } from "./effects.ts";
import type { Matchup, PairedTrials } from "./matchup.ts";
import type { Metric } from "./metrics.ts";
import type { Evidence } from "./weigh.ts";

/** An amount in doubt is bounded by the known ones. With more than this share of an arm's in doubt, those bound nothing. */
export const MOST_IN_DOUBT = 0.1;

/** One trial's figure: as recorded, and why it may be another. */
interface Figure {
  readonly id: string;
  readonly value: number | null;
  readonly cause: Cause | null;
  /** For abandoned attempts, which leave it between its value and this. Any other doubt leaves it open. */
  readonly atMost?: number | null;
}

type PairedFigures = readonly [arm: readonly Figure[], baseline: readonly Figure[]];

/** Takes each trial's figure as known or in doubt. */
export function evidenceOf(
  matchup: Matchup,
  metric: Metric,
): Evidence & { readonly doubts: readonly Doubt[] } {
  const { scale } = metric;
  const instances = matchup.instances.map((each) => figuresOf(each, metric));
  const sides = ([0, 1] as const).map((side) => instances.flatMap((figures) => figures[side]));
  const doubts = [matchup.arm, matchup.baseline].flatMap(({ identity }, at) =>
    doubtsOf(identity.label, sides[at] ?? []),
  );
  const recorded = { scale, looks: matchup.looks, pairs: pairsWith(instances, recordedValue, recordedValue) };
  if (doubts.length === 0) return { ...recorded, doubts };
  const values = Float64Array.from(sides.flat().flatMap(({ value }) => value ?? [])).sort();
  // What neither arm measured at all, such as money where there are no prices, is no doubt.
  if (scale === "ratio" && values.length === 0) return { ...recorded, doubts: [] };

  const isOpen = ({ cause }: Figure): boolean => cause !== null && cause !== "abandoned";
  if (
    scale === "ratio" &&
    sides.some((side) => sumBy(side, (each) => Number(isOpen(each))) > MOST_IN_DOUBT * side.length)
  )
    return { ...recorded, doubts, extremes: "unbounded" };
  const [least = 0, most = 1] = scale === "ratio" ? [values[0], values.at(-1)] : [];
  const low = (figure: Figure): number | null => (isOpen(figure) ? least : figure.value);
  const high = (figure: Figure): number | null => (isOpen(figure) ? most : (figure.atMost ?? figure.value));
  return {
    ...recorded,
    doubts,
    extremes: [pairsWith(instances, low, high), pairsWith(instances, high, low)],
  };
}

function figuresOf({ id, sides: [own, other] }: PairedTrials, metric: Metric): PairedFigures {
  const figureOf = (trial: Trial | null, across: readonly (Trial | null)[]): Figure | null => {
    if (!trial) return { id, value: null, cause: "missing" };
    const value = metric.measure(trial);
    const twin = across.find((each) => each && areTwins(trial, each));
    // Whatever befell an episode that both arms share, it made no difference between them.
    if (twin && value !== null) return { id, value, cause: null };
    if (twin && metric.measure(twin) === null) return null;
    const swapped = across === other && across.some((each) => each && wereServedApart(trial, each));
    const cause = swapped ? "model_changed" : causeOfDoubt(trial, metric);
    return { id, value, cause, atMost: cause === "abandoned" ? metric.atMost?.(trial) : null };
  };
  return [
    withoutNulls(own.map((trial) => figureOf(trial, other))),
    withoutNulls(other.map((trial) => figureOf(trial, own))),
  ];
}

function areTwins(a: Trial, b: Trial): boolean {
  return (
    !!(a.shared_with || b.shared_with) &&
    a.arm.label !== b.arm.label &&
    a.origin?.run === b.origin?.run &&
    trialId(episodeKeyOf(a)) === trialId(episodeKeyOf(b))
  );
}

/** Two arms of one run asked for the same model, and its server answered them under different names. */
function wereServedApart(a: Trial, b: Trial): boolean {
  const [own, other] = [a, b].map(({ episode }) => episode?.served_models?.[0]);
  const askedAlike = [a, b].every(
    ({ arm, origin }) => !origin && !arm.changes?.model && !arm.changes?.base_url && !arm.changes?.agent,
  );
  return askedAlike && !!own && !!other && own !== other;
}

function recordedValue({ value }: Figure): number | null {
  return value;
}

function pairsWith(
  instances: readonly PairedFigures[],
  ofArm: (figure: Figure) => number | null,
  ofBaseline: (figure: Figure) => number | null,
): Pair[] {
  return compact(instances.map(([arm, baseline]) => pairOf(arm.map(ofArm), baseline.map(ofBaseline))));
}

function doubtsOf(arm: string, figures: readonly Figure[]): Doubt[] {
  const doubted = figures.filter((figure): figure is Figure & { cause: Cause } => figure.cause !== null);
  return [...groupBy(doubted, ({ cause }) => cause).values()].map((some) => ({
    arm,
    cause: some[0].cause,
    trials: some.length,
    instances: [...new Set(some.map(({ id }) => id))],
  }));
}
