import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import { BASELINE } from "../../records/arm.ts";
import { type Basis, basesOf, type Prices, type Pricing } from "../../records/prices.ts";
import { type StoredRun, unfinishedTrials } from "../../records/read.ts";
import type { Run, Setup } from "../../records/run.ts";
import { armCalled, armsOf } from "../../stats/arms.ts";
import { DEFAULT_MARGINS } from "../../stats/decision.ts";
import { type ArmFigures, figuresOf } from "../figures/figures.ts";
import { type Comparison, comparisonsOf } from "./compare.ts";
import { pricingFor } from "./pricing.ts";
import { failedRetrievals, incompleteness, outliers, serverWarnings, warningsAbout } from "./warnings.ts";

/** Prices that are left out are those that the run remembers. */
export interface AnalysisOptions extends Pricing {
  /** The label of the arm that the others are compared with. By default `none`, if the run has it. */
  readonly baseline?: string;
  /** The fall in resolve rate that still counts as no loss. By default 0.03. */
  readonly margin?: number;
}

/** A run's arms, each by itself and against the baseline. */
export interface Analysis {
  readonly run: string;
  readonly kind: Run["kind"];
  readonly setup: Setup | null;
  readonly fingerprint: string | null;
  readonly dataset: string | null;
  readonly instances: number;
  readonly repeats: number;
  /** The instances that --redo has done again. */
  readonly redone: number;
  readonly complete: boolean;
  /** The trials that the next `bench run` would do, but for those of arms that cannot take effect. */
  readonly unfinished: number;
  readonly baseline: string | null;
  readonly margin: number;
  /** The prices that were given. Null where money is as billed, at list price, or unknown. */
  readonly prices: Prices | null;
  readonly retriever_prices: Prices | null;
  readonly cost_bases: readonly Basis[];
  /** What the servers billed for the trials that are counted at given prices instead. */
  readonly replaced_bill: number | null;
  readonly arms: readonly ArmFigures[];
  readonly comparisons: readonly Comparison[];
  readonly warnings: readonly string[];
}

export function analyse(stored: StoredRun, options: AnalysisOptions = {}): Analysis {
  const { margin = DEFAULT_MARGINS.rate } = options;
  const { pricing, replaced_bill, warnings } = pricingFor(stored, options);
  const arms = armsOf(stored);
  const baseline = armCalled(arms, options.baseline ?? BASELINE);
  const hasAgent = stored.run.kind !== "retrieval";
  const comparisons = comparisonsOf(stored, { baseline: options.baseline, margin, pricing }).map(
    (comparison) => (hasAgent ? comparison : { ...comparison, decision: null, obstacle: null }),
  );
  const incomplete = incompleteness(stored);
  const unfair = comparisons.flatMap((comparison) => {
    const arm = armCalled(arms, comparison.arm);
    return arm && baseline && hasAgent ? warningsAbout(arm, baseline, stored.run) : [];
  });
  const instancesOf = (trials: StoredRun["trials"]): number =>
    new Set(trials.map(({ instance }) => instance.id)).size;
  return {
    run: stored.name,
    kind: stored.run.kind,
    setup: stored.run.setup,
    fingerprint: stored.run.fingerprint,
    dataset: stored.plan?.dataset || null,
    instances: instancesOf(stored.trials),
    repeats: stored.trials.reduce((most, trial) => Math.max(most, trial.repeat), 1),
    redone: instancesOf(stored.trials.filter(({ redone }) => redone)),
    complete: incomplete === null,
    unfinished:
      incomplete === null || stored.run.kind === "imported"
        ? 0
        : unfinishedTrials(stored).filter(({ arm }) => !Object.hasOwn(stored.plan?.halted ?? {}, arm)).length,
    baseline: baseline?.identity.label ?? null,
    margin,
    prices: pricing.prices ?? null,
    retriever_prices: pricing.retrieverPrices ?? null,
    cost_bases: basesOf(stored.trials, pricing),
    replaced_bill,
    arms: arms.map((arm) => figuresOf(arm, armCalled(arms, BASELINE), pricing, stored.plan?.dataset)),
    comparisons,
    warnings: [
      ...(incomplete ? [incomplete] : []),
      ...arms.flatMap(failedRetrievals),
      ...serverWarnings(arms),
      ...warnings,
      ...unfair,
      ...arms.flatMap(outliers),
    ],
  };
}

/** An arm's figures, with its comparison if it is not the baseline. */
export type ArmRow = ArmFigures & { readonly against: Comparison | undefined };

export function besideComparisons({ arms, comparisons }: Pick<Analysis, "arms" | "comparisons">): ArmRow[] {
  return arms.map((figures) => ({ ...figures, against: comparisons.find(({ arm }) => arm === figures.arm) }));
}

/** Refuses a baseline that the user asked for and the run does not have. */
export function checkBaseline({ name, trials }: StoredRun, baseline: string | undefined): void {
  const labels = new Set(trials.map((trial) => trial.arm.label));
  if (baseline === undefined || labels.has(baseline)) return;
  const hint = didYouMean(baseline, labels) || ` Give --baseline one of: ${[...labels].join(", ")}.`;
  throw new InputError(`The run "${name}" has no arm "${baseline}".${hint}`);
}
