import { InputError } from "../io/errors.ts";
import type { StoredRun } from "../records/read.ts";
import { differences, type Run, type Setup } from "../records/run.ts";
import { armCalled } from "./analysis.ts";
import { type ArmTrials, armsOf, notesOf, pairsOf, precisionPairs } from "./arms.ts";
import { MEASURES, type Measure } from "./measures.ts";
import { counted, listSome } from "./numbers.ts";
import {
  differenceOfRates,
  directionOf,
  type Effect,
  type Pair,
  ratioOfMeans,
  type TestedEffect,
  testTogether,
} from "./stats/effects.ts";
import { failedRetrievals, incompleteness } from "./warnings.ts";

/** The regressions that a pass must rule out. */
export interface Tolerances {
  /** A fall in resolve rate, precision or recall, such as 0.05. */
  readonly rate: number;
  /** A rise in tokens or rounds, as a share such as 0.15. */
  readonly cost: number;
}

export const DEFAULT_TOLERANCES: Tolerances = { rate: 0.05, cost: 0.15 };

export type Metric = "resolve_rate" | "net_tokens" | "rounds" | "precision" | "recall";

export interface Check extends TestedEffect {
  readonly arm: string;
  readonly metric: Metric;
  readonly result: "pass" | "fail" | "inconclusive";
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
  /** The arms that only the earlier run has. With any, there is no pass. */
  readonly unchecked: readonly string[];
  readonly notes: readonly string[];
}

/** Has `run` regressed from `against`? Arms are matched by label, and all the checks are corrected together. */
export function gate(run: StoredRun, against: StoredRun, tolerances: Tolerances = DEFAULT_TOLERANCES): Gate {
  const obstacle = whyNotComparable(run, against);
  if (obstacle) throw new InputError(obstacle);
  const [now, before] = [armsOf(run), armsOf(against)];
  const candidates = now.flatMap((arm) => {
    const earlier = armCalled(before, arm.identity.label);
    const effects = Object.entries(earlier ? effectsOf(arm, earlier, run.run.kind) : {}) as [
      Metric,
      Effect | null,
    ][];
    return effects.map(([metric, effect]) => ({ arm: arm.identity.label, metric, effect }));
  });
  const unchecked = before.map(({ identity }) => identity.label).filter((label) => !armCalled(now, label));
  const unfinished = [run, against].flatMap((each) => {
    const problem = incompleteness(each);
    return problem ? `${each.name}: ${problem}` : [];
  });
  const checks = testTogether(candidates.map(({ effect }) => effect)).flatMap((effect, at): Check[] => {
    const { arm, metric } = candidates[at] ?? {};
    if (!effect || arm === undefined || !metric) return [];
    return [
      { arm, metric, result: unfinished.length ? "inconclusive" : judge(effect, tolerances), ...effect },
    ];
  });
  const results = [...checks.map(({ result }) => result), ...unchecked.map(() => "inconclusive")];
  const worst = (["fail", "inconclusive", "pass"] as const).find((result) => results.includes(result));
  return {
    run: run.name,
    against: against.name,
    kind: run.run.kind,
    setup: run.run.setup,
    result: unfinished.length ? "incomplete" : (worst ?? "inconclusive"),
    tolerances,
    checks,
    unchecked,
    notes: [
      ...unfinished,
      ...now.flatMap((arm) => notesOn(arm, armCalled(before, arm.identity.label))),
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

function effectsOf(arm: ArmTrials, earlier: ArmTrials, kind: Run["kind"]): Record<Metric, Effect | null> {
  const pairs = (measure: Measure): Pair[] => pairsOf(arm, earlier, measure);
  const listsFiles = [arm, earlier].some(({ trials }) =>
    trials.some((trial) => trial.retrieval?.files.length),
  );
  return {
    resolve_rate: differenceOfRates(pairs(MEASURES.resolved)),
    net_tokens: ratioOfMeans(pairs(kind === "retrieval" ? MEASURES.retrieverTokens : MEASURES.netTokens)),
    rounds: ratioOfMeans(pairs(MEASURES.rounds)),
    precision: differenceOfRates(precisionPairs(arm, earlier)),
    // Precision leaves out empty lists, so alone it would pass a retriever that has stopped answering.
    recall: listsFiles ? differenceOfRates(pairs(MEASURES.recall)) : null,
  };
}

/** A pass needs every check to pass, which needs no correction: it is an intersection-union test. */
function judge(effect: TestedEffect, tolerances: Tolerances): Check["result"] {
  const isCost = effect.scale === "ratio";
  if (directionOf(effect) === (isCost ? 1 : -1)) return "fail";
  if (!effect.interval) return "inconclusive";
  const [low, high] = effect.interval;
  return (isCost ? high < 1 + tolerances.cost : low > -tolerances.rate) ? "pass" : "inconclusive";
}

function notesOn(arm: ArmTrials, earlier: ArmTrials | undefined): string[] {
  const { label } = arm.identity;
  if (!earlier) return [`${label}: new, so not checked.`];
  const ids = new Set([...arm.byInstance.keys(), ...earlier.byInstance.keys()]);
  const unpaired = [...ids].filter((id) => !arm.byInstance.has(id) || !earlier.byInstance.has(id));
  const [graded = 0, metered = 0] = [MEASURES.resolved, MEASURES.netTokens].map(
    (measure) => pairsOf(arm, earlier, measure).length,
  );
  const parts = [
    [...new Set([arm, earlier].flatMap(notesOf))].join(", "),
    ...differences(earlier.identity, arm.identity),
    unpaired.length > 0 && `${counted(unpaired.length, "instance")} in one run only (${listSome(unpaired)})`,
    metered < graded && `both runs have token counts for ${metered} of ${graded} instances`,
  ].filter(Boolean);
  return parts.length ? [`${label}: ${parts.join("; ")}.`] : [];
}
