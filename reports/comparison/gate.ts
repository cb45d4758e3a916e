import { InputError } from "../../io/errors.ts";
import { type Pricing, pricingOf, retrievalCost } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import { differences, type Run, type Setup } from "../../records/run.ts";
import { type ArmTrials, armCalled, armsOf, type Measure, pairsOf } from "../../stats/arms.ts";
import { noEffectOf } from "../../stats/compare.ts";
import { standingOf } from "../../stats/decision.ts";
import type { Doubt } from "../../stats/doubts.ts";
import { evidenceOf, MOST_IN_DOUBT } from "../../stats/evidence.ts";
import { type Matchup, matchupOf, samplingOf } from "../../stats/matchup.ts";
import {
  moneyMetric,
  NET_TOKENS,
  RESOLVED,
  ROUNDS,
  type Metric as TrialMetric,
} from "../../stats/metrics.ts";
import { type Evidence, type Finding, type TestedEffect, weigh } from "../../stats/weigh.ts";
import { notesOf, precisionPairs } from "../figures/arms.ts";
import { MEASURES } from "../figures/measures.ts";
import { counted, listSome } from "../formats/numbers.ts";
import { differingVersions, failedRetrievals, incompleteness } from "./warnings.ts";
import { describeDoubts } from "./withheld.ts";

/** The regressions that a pass must rule out. */
export interface Tolerances {
  /** A fall in resolve rate, precision or recall, such as 0.05. */
  readonly rate: number;
  /** A rise in tokens, money or rounds, as a share such as 0.15. */
  readonly cost: number;
}

export const DEFAULT_TOLERANCES: Tolerances = { rate: 0.05, cost: 0.15 };

export type Metric = "resolve_rate" | "net_tokens" | "money" | "rounds" | "precision" | "recall";

export interface Check extends TestedEffect {
  readonly arm: string;
  readonly metric: Metric;
  readonly result: "pass" | "fail" | "inconclusive";
}

/** The instances that an arm resolves less often than before, and more often. Some flip both ways by chance. */
export interface Flips {
  readonly arm: string;
  readonly lost: number;
  readonly gained: number;
}

export interface Gate {
  readonly run: string;
  readonly against: string;
  readonly kind: Run["kind"];
  readonly setup: Setup | null;
  /** The worst of the checks. An incomplete run is not judged. */
  readonly result: Check["result"] | "incomplete";
  readonly tolerances: Tolerances;
  readonly checks: readonly Check[];
  readonly flips: readonly Flips[];
  /** The arms that only the earlier run has. With any, there is no pass. */
  readonly unchecked: readonly string[];
  /** The measures that too few instances have in both runs. With any, there is no pass. */
  readonly unmeasured: readonly Pick<Check, "arm" | "metric">[];
  readonly notes: readonly string[];
}

/**
 * Has `run` regressed from `against`? Arms are matched by label, and all the checks are corrected together.
 * Both runs are priced alike, so that a new price is no regression.
 */
export function gate(
  run: StoredRun,
  against: StoredRun,
  tolerances: Tolerances = DEFAULT_TOLERANCES,
  given: Pricing = {},
): Gate {
  const obstacle = whyNotComparable(run, against);
  if (obstacle) throw new InputError(obstacle);
  const [now, before] = [armsOf(run), armsOf(against)];
  const pricing = pricingOf(given, run.pricing, against.pricing);
  const matchups = now.flatMap((arm) => {
    const earlier = armCalled(before, arm.identity.label);
    return earlier ? matchupOf(arm, earlier) : [];
  });
  const questions = matchups.flatMap((matchup) => questionsOf(matchup, run.run, pricing));
  const stoppedEarly = samplingOf(run).looksAt(...now) ?? samplingOf(against).looksAt(...before);
  const looks = stoppedEarly && questions.filter(({ pairs }) => pairs.length > 0).length;
  const findings = weigh(questions.map((question) => ({ ...question, looks })));
  const unmeasured = findings
    .filter(({ expected, effect, extremes }) => (effect ? extremes === "unbounded" : expected))
    .map(({ arm, metric }) => ({ arm, metric }));
  const inert = [
    ...now.map((arm) => noEffectOf(arm, run)),
    ...before.map((arm) => noEffectOf(arm, against)),
  ].filter((each) => each !== null);
  const unchecked = before.map(({ identity }) => identity.label).filter((label) => !armCalled(now, label));
  const unfinished = [run, against].flatMap((each) => {
    const problem = incompleteness(each);
    return problem ? `${each.name}: ${problem}` : [];
  });
  const checks = findings.flatMap((finding): Check[] => {
    const { arm, metric, effect } = finding;
    const result = unfinished.length ? "inconclusive" : judge(finding, tolerances);
    const isInert = result === "pass" && inert.some((each) => each.arm === arm);
    return effect ? [{ arm, metric, result: isInert ? "inconclusive" : result, ...effect }] : [];
  });
  const results = [
    ...checks.map(({ result }) => result),
    ...[...unchecked, ...unmeasured].map(() => "inconclusive"),
  ];
  const worst = (["fail", "inconclusive", "pass"] as const).find((result) => results.includes(result));
  return {
    run: run.name,
    against: against.name,
    kind: run.run.kind,
    setup: run.run.setup,
    result: unfinished.length ? "incomplete" : (worst ?? "inconclusive"),
    tolerances,
    checks,
    flips: matchups.map(flipsOf),
    unchecked,
    unmeasured,
    notes: [
      ...unfinished,
      ...(looks && !unfinished.length
        ? ["The intervals allow for the repeated looks of --until-clear."]
        : []),
      ...inert.map(({ arm, reason }) => `${arm} did not take effect: ${reason}.`),
      ...findings.flatMap(({ arm, metric, effect, withheld, doubts = [] }) =>
        effect && withheld && doubts.length > 0
          ? `${arm}, ${metric.replace("_", " ")}: ${describeDoubts(doubts)}.`
          : [],
      ),
      ...now.flatMap((arm) => notesOn(arm, armCalled(before, arm.identity.label), run.run, against.run)),
      ...now.flatMap(failedRetrievals),
      ...unchecked.map((label) => `${label}: in the earlier run only, so not checked.`),
    ],
  };
}

/** Null if the two runs can be compared. */
export function whyNotComparable(run: StoredRun, against: StoredRun): string | null {
  const both = `The runs "${run.name}" and "${against.name}"`;
  const changed =
    run.run.kind === against.run.kind
      ? differences(against.run.setup, run.run.setup)
      : [`kind: ${against.run.kind} -> ${run.run.kind}`];
  if (changed.length) {
    const fields = changed.map((field) => `\n  ${field}`).join("");
    return `${both} have different setups:${fields}\nGate against a run with the same setup, or see both with "bench report A B".`;
  }
  // A run that was stopped before its first trial is incomplete, which is the gate's to say.
  if (run.trials.length === 0 || against.trials.length === 0) return null;
  const labels = new Set(against.trials.map((trial) => trial.arm.label));
  if (!run.trials.some((trial) => labels.has(trial.arm.label))) {
    return `${both} share no arm. Arms are matched by label: give the new one label=${[...labels].at(-1)}.`;
  }
  const hashes = new Map(against.trials.map(({ instance }) => [instance.id, instance.hash]));
  const shared = run.trials.map(({ instance }) => instance).filter(({ id }) => hashes.has(id));
  if (shared.length === 0)
    return `${both} share no instance. Run both with the same --dataset, --n and --seed.`;
  const altered = shared.find(({ id, hash }) => hash && (hashes.get(id) ?? hash) !== hash);
  return altered ? `${both} have different versions of ${altered.id}. Run both on the same data set.` : null;
}

/** A check before it is corrected and judged. */
interface Question extends Evidence, Pick<Check, "arm" | "metric"> {
  readonly doubts?: readonly Doubt[];
  /** It should have been measured. */
  readonly expected: boolean;
}

function questionsOf(matchup: Matchup, { kind, setup }: Run, pricing: Pricing): Question[] {
  const { arm: now, baseline: earlier } = matchup;
  const arm = now.identity.label;
  const has = (measure: Measure, ...sides: ArmTrials[]): boolean =>
    sides.some(({ trials }) => trials.some((trial) => measure(trial) !== null));
  const ofLists = { arm, scale: "difference", expected: false } as const;
  // Precision leaves out empty lists, so alone it would pass a retriever that has stopped answering.
  const recalls = pairsOf(now, earlier, MEASURES.recall);
  const lists: Question[] = [
    { ...ofLists, metric: "precision", pairs: precisionPairs(now, earlier) },
    { ...ofLists, metric: "recall", pairs: has(MEASURES.precision, now, earlier) ? recalls : [] },
  ];
  if (kind === "retrieval") {
    const own = (metric: Metric, measure: Measure): Question => {
      const pairs = pairsOf(now, earlier, measure);
      const extremes = pairs.length < (1 - MOST_IN_DOUBT) * recalls.length ? "unbounded" : undefined;
      const expected = !!extremes && earlier.trials.some(measure);
      return { arm, metric, scale: "ratio", pairs, extremes, expected };
    };
    const money: Measure = (trial) => retrievalCost(trial, pricing);
    return [own("net_tokens", MEASURES.retrieverTokens), own("money", money), ...lists];
  }
  const money = moneyMetric(pricing);
  const ask = (metric: Metric, of: TrialMetric, expected: boolean): Question => ({
    arm,
    metric,
    ...evidenceOf(matchup, of),
    expected,
  });
  return [
    ask("resolve_rate", RESOLVED, false),
    ask("net_tokens", NET_TOKENS, !!setup?.model || has(NET_TOKENS.measure, now, earlier)),
    // Few servers say what they charge, so money is expected only where the earlier run had it.
    ask("money", money, has(money.measure, earlier)),
    ask(
      "rounds",
      ROUNDS,
      [now, earlier].some(({ trials }) => trials.some(ROUNDS.measure)),
    ),
    ...lists,
  ];
}

/** A pass needs every check to pass, which needs no correction: it is an intersection-union test. */
function judge({ scale, cases, conclusion }: Question & Finding, tolerances: Tolerances): Check["result"] {
  if (conclusion === "worse") return "fail";
  const margin = scale === "ratio" ? tolerances.cost : tolerances.rate;
  const standings = cases.map((interval) => standingOf(scale, interval, margin));
  return standings.includes("worse") || standings.includes("open") ? "inconclusive" : "pass";
}

function flipsOf({ arm, baseline }: Matchup): Flips {
  const pairs = pairsOf(arm, baseline, RESOLVED.measure);
  return {
    arm: arm.identity.label,
    lost: pairs.filter(([now, before]) => now < before).length,
    gained: pairs.filter(([now, before]) => now > before).length,
  };
}

function notesOn(arm: ArmTrials, earlier: ArmTrials | undefined, now: Run, before: Run): string[] {
  const { label } = arm.identity;
  if (!earlier) return [`${label}: new, so not checked.`];
  const ids = new Set([...arm.byInstance.keys(), ...earlier.byInstance.keys()]);
  const unpaired = [...ids].filter((id) => !arm.byInstance.has(id) || !earlier.byInstance.has(id));
  const versions = differingVersions([arm, now], [earlier, before]);
  const parts = [
    [...new Set([arm, earlier].flatMap((each) => notesOf(each)))].join(", "),
    ...differences(earlier.identity, arm.identity),
    versions && `made by different versions of codegrep-bench ${versions}`,
    unpaired.length > 0 && `${counted(unpaired.length, "instance")} in one run only (${listSome(unpaired)})`,
  ].filter(Boolean);
  return parts.length ? [`${label}: ${parts.join("; ")}.`] : [];
}
