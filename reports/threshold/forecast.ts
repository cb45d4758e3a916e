import { isDeepStrictEqual } from "node:util";
import { mapValues } from "es-toolkit/object/mapValues";
import { InputError } from "../../io/errors.ts";
import { BASELINE } from "../../records/arm.ts";
import { mean } from "../../records/averages.ts";
import { type Pricing, pricingOf, retrievalCost } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import type { Run, Setup } from "../../records/run.ts";
import type { Trial } from "../../records/trial.ts";
import { type ArmTrials, armCalled, armsOf, instanceMeans, type Measure, pairsOf } from "../../stats/arms.ts";
import { weighAll } from "../../stats/compare.ts";
import { type Change, changeOf, type Pair } from "../../stats/effects.ts";
import { FEWEST_INSTANCES, wilson } from "../../stats/intervals.ts";
import { matchupOf, type Sampling, samplingOf } from "../../stats/matchup.ts";
import { alphaOf } from "../../stats/sequential.ts";
import { incompleteness } from "../comparison/warnings.ts";
import { describeDoubts } from "../comparison/withheld.ts";
import { MEASURES } from "../figures/measures.ts";
import { counted, tenths } from "../formats/numbers.ts";
import { type HintArms, type HintMeasure, hintMetrics, hintSampling } from "./hints.ts";
import { hintArmsOf } from "./threshold.ts";

/** A retriever may have failed on this share of the instances. */
const MOST_FAILED = 0.02;

/** A list may be this many times as long as the dial's, on average, and still count as like them. */
const LONGEST = 2;

const ASSUMPTIONS = [
  "The agent and the model are those of the run.",
  "A list of the gold files does what the dial's right hints did, a list with none of them does what its wrong hints did, and an empty list does nothing.",
  "A list that is partly right counts as right by the smaller of its precision and its recall. The interval also allows that it is as good as a right one.",
  "On instances of the run that the retriever was not asked about, it is right as often as elsewhere, whatever they cost.",
];

/** What retrievers would do to an agent, worked out from their lists and an earlier run's dial arms. No agent ran. */
export interface EffectForecast {
  readonly run: string;
  readonly kind: Run["kind"];
  readonly setup: Setup | null;
  /** How many of the run's instances have a result with a right hint, with a wrong one and with none. */
  readonly instances: number;
  readonly complete: boolean;
  /** Where the replies of those episodes came from. */
  readonly sources: readonly Trial["source"][];
  readonly warnings: readonly string[];
  readonly assumptions: readonly string[];
  readonly arms: readonly ArmForecast[];
}

export interface ArmForecast extends Readonly<Record<HintMeasure, Change | null>> {
  readonly arm: string;
  /** Why there is no forecast for it. */
  readonly declined: string | null;
}

export type Forecaster = (lists: readonly Trial[]) => EffectForecast;

/** Refuses at once a run that cannot support a forecast, so that no retriever is run in vain. */
export function forecastFrom(stored: StoredRun, given: Pricing = {}): Forecaster {
  const arms = armsOf(stored);
  const [baseline, hints] = [armCalled(arms, BASELINE), hintArmsOf(arms)];
  if (!baseline || !hints || pairsOf(hints.right, baseline, MEASURES.rounds).length === 0) {
    throw new InputError(
      `The run "${stored.name}" has not measured what right and wrong hints do. It needs an agent with a model, and the arms none and dial: run "bench --retriever dial".`,
    );
  }
  const pricing = pricingOf(given, stored.pricing);
  const instances = statesOf(hints, baseline, MEASURES.rounds).length;
  const tooFew =
    instances < FEWEST_INSTANCES
      ? `the run measured both hints on ${counted(instances, "instance")}, and it takes ${FEWEST_INSTANCES}`
      : null;
  const incomplete = incompleteness(stored);
  const episodes = [baseline, hints.right, hints.wrong].flatMap(({ trials }) => trials);
  const bases = basesOf(hints, baseline, pricing, hintSampling(hints, baseline, samplingOf(stored)));
  const withheld = Object.entries(bases).flatMap(([name, basis]) =>
    basis.withheld ? `There is no forecast of ${name.replace("_", " ")}: ${basis.withheld}.` : [],
  );
  return (lists) => ({
    run: stored.name,
    kind: stored.run.kind,
    setup: stored.run.setup,
    instances,
    complete: incomplete === null,
    sources: [...new Set(episodes.map(({ source }) => source))],
    warnings: [...(incomplete ? [incomplete] : []), ...withheld],
    assumptions: ASSUMPTIONS,
    arms: armsOf({ trials: lists, plan: { arms: lists.map(({ arm }) => arm.label) } })
      .filter(({ identity }) => identity.retriever !== BASELINE)
      .map((arm) => forecastArm(arm, tooFew ?? whyUnlike(arm, hints), bases, pricing)),
  });
}

/** What the run measured in one measure, or why nothing can rest on it. */
interface Basis {
  readonly states: readonly States[];
  readonly changeIn: (pairs: readonly Pair[]) => Change | null;
  readonly withheld: string | null;
}

function basesOf(
  hints: HintArms,
  baseline: ArmTrials,
  pricing: Pricing,
  sampling: Sampling,
): Record<HintMeasure, Basis> {
  const matchups = [hints.right, hints.wrong].map((arm) => matchupOf(arm, baseline, sampling));
  return mapValues(hintMetrics(pricing), (metric) => {
    const open = weighAll(matchups, metric).find(({ withheld }) => withheld);
    return {
      states: statesOf(hints, baseline, metric.measure),
      changeIn: (pairs: readonly Pair[]) =>
        changeOf(metric.scale, pairs, alphaOf(pairs.length, sampling.looksAt())),
      withheld: open ? describeDoubts(open.doubts) : null,
    };
  });
}

function forecastArm(
  arm: ArmTrials,
  declined: string | null,
  bases: Record<HintMeasure, Basis>,
  pricing: Pricing,
): ArmForecast {
  const forecast = (basis: Basis, own: Measure = () => 0): Change | null => {
    const overhead = mean(arm.trials.map(own));
    return declined || basis.withheld || overhead === null ? null : expectedChange(basis, arm, overhead);
  };
  return {
    arm: arm.identity.label,
    declined,
    net_tokens: forecast(bases.net_tokens, MEASURES.retrieverTokens),
    money: forecast(bases.money, (trial) => trial.retrieval && retrievalCost(trial, pricing)),
    rounds: forecast(bases.rounds),
    resolve_rate: forecast(bases.resolve_rate),
  };
}

function whyUnlike({ identity: { options }, trials }: ArmTrials, { right, wrong }: HintArms): string | null {
  const setting = ["inject", "budget"].find((name) => options[name] !== right.identity.options[name]);
  if (setting)
    return `it has ${setting}=${options[setting]}, and the dial had ${right.identity.options[setting]}`;
  const failed = trials.filter(({ retrieval }) => !retrieval).length;
  if (failed > MOST_FAILED * trials.length) return "it failed on over 2% of the instances";
  if (trials.every((trial) => MEASURES.recall(trial) === null)) return "its instances have no gold files";
  const lengthOf = (some: readonly Trial[]): number =>
    mean(some.map(({ retrieval }) => retrieval?.files.length || null)) ?? 0;
  const [own, measured] = [lengthOf(trials), lengthOf([...right.trials, ...wrong.trials])];
  return own > LONGEST * measured
    ? `its lists hold ${tenths(own)} files, and those that were measured held ${tenths(measured)}`
    : null;
}

/** What one instance came to with each kind of list. */
interface States {
  readonly id: string;
  readonly right: number;
  readonly wrong: number;
  readonly empty: number;
}

/** For the instances that have the measure in all three. */
function statesOf(hints: HintArms, baseline: ArmTrials, measure: Measure): States[] {
  const [rights, wrongs] = [instanceMeans(hints.right, measure), instanceMeans(hints.wrong, measure)];
  return [...instanceMeans(baseline, measure)].flatMap(([id, empty]) => {
    const [right, wrong] = [rights.get(id), wrongs.get(id)];
    return right === undefined || wrong === undefined ? [] : { id, right, wrong, empty };
  });
}

/**
 * Each instance gets the mix of its three states that the retriever's list for it implies. The interval spans those
 * of the least and the most favourable readings of the lists. `overhead` is what the retriever itself spends.
 */
function expectedChange({ states, changeIn }: Basis, arm: ArmTrials, overhead: number): Change | null {
  const pairsIf = (worth: Measure, end?: 0 | 1): Pair[] => {
    const right = sharesOf(arm, worth, end);
    const wrong = sharesOf(arm, (trial) => wrongness(trial, worth), end === undefined ? end : end ? 0 : 1);
    return states.map(({ id, empty, ...state }) => {
      const change = right(id) * (state.right - empty) + wrong(id) * (state.wrong - empty);
      return [empty + change + overhead, empty];
    });
  };
  const likely = pairsIf(rightInPart);
  const expected = changeIn(likely);
  if (!expected?.interval) return expected;
  const others = [pairsIf(rightInPart, 0), pairsIf(holdsGold, 1)].filter(
    (pairs) => !isDeepStrictEqual(pairs, likely),
  );
  const ends = [...expected.interval, ...others.flatMap((pairs) => changeIn(pairs)?.interval ?? [])];
  return { ...expected, interval: [Math.min(...ends), Math.max(...ends)] };
}

/** An instance's own share. For one that the retriever was not asked about: the mean, or an end of its interval. */
function sharesOf(arm: ArmTrials, share: Measure, end?: 0 | 1): (id: string) => number {
  const own = instanceMeans(arm, share);
  const overall = mean([...own.values()]) ?? 0;
  const elsewhere = end === undefined ? overall : wilson(overall, own.size)[end];
  return (id) => own.get(id) ?? elsewhere;
}

function rightInPart(trial: Trial): number | null {
  const recall = MEASURES.recall(trial);
  return recall && Math.min(recall, MEASURES.precision(trial) ?? 0);
}

function holdsGold(trial: Trial): number | null {
  const recall = MEASURES.recall(trial);
  return recall && 1;
}

function wrongness(trial: Trial, worth: Measure): number | null {
  const right = worth(trial);
  return right === null ? null : trial.retrieval?.files.length ? 1 - right : 0;
}
