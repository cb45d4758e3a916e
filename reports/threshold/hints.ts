import { mapValues } from "es-toolkit/object/mapValues";
import { pick } from "es-toolkit/object/pick";
import type { Pricing } from "../../records/prices.ts";
import type { Trial } from "../../records/trial.ts";
import { type ArmTrials, armOf } from "../../stats/arms.ts";
import { weighAll } from "../../stats/compare.ts";
import type { Change } from "../../stats/effects.ts";
import { matchupOf, type Sampling } from "../../stats/matchup.ts";
import { type Metric, moneyMetric, NET_TOKENS, RESOLVED, ROUNDS } from "../../stats/metrics.ts";
import { MEASURES } from "../figures/measures.ts";
import { type BreakEven, breakEven } from "./break-even.ts";

// A dial whose recall follows its precision gives each instance one of two lists: its gold files (a right hint), or as
// many other files (a wrong one). Its whole curve is a mix of what those two do.

/** The dial's episodes, regrouped as two arms. Each episode is there once, however many arms share it. */
export interface HintArms {
  readonly dials: readonly ArmTrials[];
  readonly right: ArmTrials;
  readonly wrong: ArmTrials;
}

/** What each kind of hint changes in one measure, and the share of right hints at which the two cancel out. */
export interface HintEffect {
  readonly right: Change;
  readonly wrong: Change;
  readonly break_even: BreakEven;
}

export const HINT_MEASURES = ["net_tokens", "money", "rounds", "resolve_rate"] as const;
export type HintMeasure = (typeof HINT_MEASURES)[number];

export interface Hints extends Readonly<Record<HintMeasure, HintEffect | null>> {
  /** The labels of the dial arms. */
  readonly arms: readonly string[];
}

/** `dials` must inject alike. Null unless most of the instances that they all have got both kinds of hint. */
export function hintArms(dials: readonly ArmTrials[]): HintArms | null {
  const [first] = dials;
  const trials = dials.flatMap((arm) => arm.trials);
  const episodes = [...new Map(trials.map((trial) => [episodeOf(trial), trial])).values()];
  const right = episodes.filter((trial) => MEASURES.precision(trial) === 1 && MEASURES.recall(trial) === 1);
  const wrong = episodes.filter((trial) => MEASURES.precision(trial) === 0);
  const [withRight, withWrong] = [idsOf(right), idsOf(wrong)];
  const both = new Set([...withRight].filter((id) => withWrong.has(id)));
  // --until-clear stops the outer arms first, and the inner ones give few instances both hints.
  const common = [...idsOf(trials)].filter((id) => dials.every(({ byInstance }) => byInstance.has(id)));
  if (!first || both.size <= common.length / 2) return null;
  const asArm = (some: readonly Trial[]): ArmTrials =>
    armOf(
      first.identity,
      some.filter(({ instance }) => both.has(instance.id)),
    );
  return { dials, right: asArm(right), wrong: asArm(wrong) };
}

export function hintMetrics(pricing: Pricing): Record<HintMeasure, Metric> {
  return { net_tokens: NET_TOKENS, money: moneyMetric(pricing), rounds: ROUNDS, resolve_rate: RESOLVED };
}

/** The regrouped episodes follow no plan, but were looked at as the dial arms were. */
export function hintSampling({ dials }: HintArms, baseline: ArmTrials, sampling: Sampling): Sampling {
  const looks = sampling.looksAt(baseline, ...dials);
  return { ...sampling, wanted: () => 0, looksAt: () => looks };
}

export function hintEffects(hints: HintArms, baseline: ArmTrials, pricing: Pricing, ofRun: Sampling): Hints {
  const { dials, right, wrong } = hints;
  const sampling = hintSampling(hints, baseline, ofRun);
  const matchups = [right, wrong].map((arm) => matchupOf(arm, baseline, sampling));
  const effects = mapValues(hintMetrics(pricing), (metric): HintEffect | null => {
    const [ifRight, ifWrong] = weighAll(matchups, metric).map(
      ({ effect }) => effect && pick(effect, ["n", "scale", "estimate", "interval"]),
    );
    if (!ifRight || !ifWrong) return null;
    const break_even = breakEven([wrong, right], baseline, metric, sampling);
    return { right: ifRight, wrong: ifWrong, break_even };
  });
  return { arms: dials.map(({ identity }) => identity.label), ...effects };
}

function episodeOf({ instance, repeat, shared_with, arm }: Trial): string {
  return `${instance.id}/${repeat}/${shared_with ?? arm.label}`;
}

function idsOf(trials: readonly Trial[]): Set<string> {
  return new Set(trials.map(({ instance }) => instance.id));
}
