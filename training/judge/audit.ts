import { compact } from "es-toolkit/array/compact";
import { countBy } from "es-toolkit/array/countBy";
import { sum } from "es-toolkit/math/sum";
import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import { type Trial, UNKNOWN_VERDICT } from "../../records/trial.ts";
import { type ArmTrials, armCalled, armsOf, instanceMeans, type Measure, pairOf } from "../../stats/arms.ts";
import { type CompareOptions, compareArms, type Verdict } from "../../stats/compare.ts";
import type { Decision } from "../../stats/decision.ts";
import type { Pair } from "../../stats/effects.ts";
import { type Interval, rateInterval } from "../../stats/intervals.ts";
import type { RunTrials } from "../../stats/matchup.ts";
import { type Evidence, type Finding, type TestedEffect, weigh } from "../../stats/weigh.ts";
import type { Answer } from "./answers.ts";

// The audit of arXiv 2609.34198: the tests are the truth, and the judge is measured against them.

type Answers = ReadonlyMap<Trial, Answer>;

export interface Audit {
  readonly baseline: string;
  readonly arms: readonly ArmAudit[];
  readonly comparisons: readonly ComparisonAudit[];
}

export interface ArmAudit {
  readonly arm: string;
  /** The share of the patches that failed the tests which the judge accepted. Null if it answered for none. */
  readonly false_accept: number | null;
  readonly false_accept_interval: Interval | null;
  /** The share of the patches that passed which it rejected. */
  readonly false_reject: number | null;
  readonly false_reject_interval: Interval | null;
  readonly failed: Tally;
  readonly passed: Tally;
  /** The trials that are in neither rate, by cause. `no_verdict` is one whose tests gave none, or one in doubt. */
  readonly left_out: Readonly<Partial<Record<LeftOut, number>>>;
}

export type LeftOut = Exclude<Answer, boolean> | "no_verdict";

export interface Tally {
  readonly accepted: number;
  readonly rejected: number;
}

export interface ComparisonAudit {
  readonly arm: string;
  readonly false_accept: Difference;
  readonly false_reject: Difference;
  readonly by_tests: Ruling;
  readonly by_judge: Ruling;
  /** Null if either decision is withheld. */
  readonly decision_changed: boolean | null;
}

/** An arm's rate of one mistake less the baseline's, on the tasks where the tests gave both the same verdict. */
export interface Difference {
  readonly effect: TestedEffect | null;
  /** Null if there is no such task, or if the missing answers could overturn it. */
  readonly differs: boolean | null;
}

export interface Ruling {
  readonly decision: Decision;
  readonly resolve_rate: TestedEffect | null;
}

/** With no baseline named and no arm called `none`, the first arm serves as one. */
export function baselineOf(run: RunTrials, label?: string): ArmTrials {
  const arms = armsOf(run);
  const baseline = label === undefined ? arms[0] : armCalled(arms, label);
  if (baseline) return baseline;
  const labels = arms.map(({ identity }) => identity.label);
  throw new InputError(
    `The run has no arm "${label}".${didYouMean(label ?? "", labels) || ` It has: ${labels.join(", ")}.`}`,
  );
}

export function auditJudge(run: RunTrials, answers: Answers, options: CompareOptions = {}): Audit {
  const baseline = baselineOf(run, options.baseline).identity.label;
  const byTests = compareArms(run, { ...options, baseline });
  const trials = run.trials.map((trial) => asJudged(trial, answers.get(trial)));
  const byJudge = compareArms({ ...run, trials }, { ...options, baseline });
  const differences = weigh(
    byTests.flatMap(({ matchup: { arm, baseline } }) =>
      [false, true].map((passed) => mistakeEvidence(arm, baseline, answers, passed)),
    ),
  );
  return {
    baseline,
    arms: armsOf(run).map((arm) => auditArm(arm, answers)),
    comparisons: byTests.flatMap((tested, at) => {
      const [judged, accepts, rejects] = [byJudge[at], differences[2 * at], differences[2 * at + 1]];
      if (!judged || !accepts || !rejects) return [];
      const isWithheld = [tested, judged].some(({ decision }) => decision === "withheld");
      return {
        arm: tested.matchup.arm.identity.label,
        false_accept: differenceOf(accepts),
        false_reject: differenceOf(rejects),
        by_tests: rulingOf(tested),
        by_judge: rulingOf(judged),
        decision_changed: isWithheld ? null : tested.decision !== judged.decision,
      };
    }),
  };
}

/** A copy of the trial with the judge's verdict. One that has no answer keeps its cost, and its verdict is in doubt. */
function asJudged(trial: Trial, answer: Answer | undefined): Trial {
  if (answer === undefined || answer === "empty") return trial;
  if (typeof answer === "boolean") return { ...trial, outcome: answer ? "resolved" : "unresolved" };
  const episode = trial.episode && { ...trial.episode, flags: [...trial.episode.flags, UNKNOWN_VERDICT] };
  return { ...trial, episode };
}

/** 1 if the judge was wrong about a patch that `passed` the tests, or failed them. A missing answer is `unanswered`. */
function mistake(answers: Answers, passed: boolean, unanswered: number | null = null): Measure {
  return (trial) => {
    const answer = answers.get(trial);
    if (answer === undefined || answer === "empty" || (trial.outcome === "resolved") !== passed) return null;
    return typeof answer === "boolean" ? Number(answer !== passed) : unanswered;
  };
}

function auditArm(arm: ArmTrials, answers: Answers): ArmAudit {
  const tallyOf = (passed: boolean): Tally => {
    const own = arm.trials.filter(({ outcome }) => (outcome === "resolved") === passed);
    const countOf = (answer: boolean): number => own.filter((trial) => answers.get(trial) === answer).length;
    return { accepted: countOf(true), rejected: countOf(false) };
  };
  const rateOf = (passed: boolean, { accepted, rejected }: Tally): [number | null, Interval | null] => {
    const rates = [...instanceMeans(arm, mistake(answers, passed)).values()];
    return rates.length
      ? [sum(rates) / rates.length, rateInterval(rates, accepted + rejected)]
      : [null, null];
  };
  const [failed, passed] = [tallyOf(false), tallyOf(true)];
  const [false_accept, false_accept_interval] = rateOf(false, failed);
  const [false_reject, false_reject_interval] = rateOf(true, passed);
  const causes = arm.trials
    .map((trial) => answers.get(trial) ?? "no_verdict")
    .filter((answer) => typeof answer === "string");
  return {
    arm: arm.identity.label,
    false_accept,
    false_accept_interval,
    false_reject,
    false_reject_interval,
    failed,
    passed,
    left_out: countBy(causes, (cause) => cause),
  };
}

function mistakeEvidence(arm: ArmTrials, baseline: ArmTrials, answers: Answers, passed: boolean): Evidence {
  const pairsWith = (ofArm: number | null, ofBaseline: number | null): Pair[] =>
    compact(
      [...arm.byInstance].map(([id, trials]) =>
        pairOf(
          trials.map(mistake(answers, passed, ofArm)),
          baseline.byInstance.get(id)?.map(mistake(answers, passed, ofBaseline)) ?? [],
        ),
      ),
    );
  return { scale: "difference", pairs: pairsWith(null, null), extremes: [pairsWith(0, 1), pairsWith(1, 0)] };
}

function differenceOf({ effect, conclusion }: Finding): Difference {
  return { effect, differs: conclusion === null ? null : conclusion !== "not distinguishable" };
}

function rulingOf({ decision, resolve_rate }: Verdict): Ruling {
  return { decision, resolve_rate: resolve_rate.effect };
}
