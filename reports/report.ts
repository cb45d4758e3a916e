import type { StoredRun } from "../records/read.ts";
import { armCalled, armsOf, compareText, groupBy } from "../stats/arms.ts";
import { samplingOf } from "../stats/matchup.ts";
import { type Analysis, type AnalysisOptions, analyse, checkBaseline } from "./comparison/analysis.ts";
import { pricingFor } from "./comparison/pricing.ts";
import { type Accuracy, accuracyOf } from "./figures/accuracy.ts";
import type { ArmFigures } from "./figures/figures.ts";
import { type Headroom, headroomOfArm } from "./figures/headroom.ts";
import { type Breakdown, breakdownOf, type Tallies } from "./money/breakdown.ts";
import { findThreshold, type Threshold } from "./threshold/threshold.ts";

export interface ReportOptions extends AnalysisOptions {
  /** Also analyses each repository, or each difficulty, by itself. */
  readonly by?: "repo" | "difficulty";
  /** Also works out where the money went, which reads every trajectory. A run with no comparison always does. */
  readonly money?: boolean;
  /** From the dashboard, which reads the trajectories for its own pages. */
  readonly tallies?: Tallies;
}

/** Every figure of a run. It is the JSON that `bench report` prints, and all that the other formats draw on. */
export interface Report extends Analysis {
  readonly arms: readonly (ArmFigures & { readonly headroom: Headroom | null })[];
  /** Null without a baseline that an agent ran. */
  readonly threshold: Threshold | null;
  /** Where the money went. Null unless it was asked for or the run has no comparison. */
  readonly money: Breakdown | null;
  readonly slices: readonly Slice[];
  readonly accuracy: readonly Accuracy[];
  /** The versions of codegrep-bench that made its trials. */
  readonly versions: readonly string[];
}

export interface Slice extends Pick<Analysis, "arms" | "comparisons"> {
  readonly by: "repo" | "difficulty";
  readonly value: string;
}

export function buildReport(stored: StoredRun, options: ReportOptions = {}): Report {
  checkBaseline(stored, options.baseline);
  const analysis = analyse(stored, options);
  const arms = armsOf(stored);
  const { pricing } = pricingFor(stored, options);
  const baseline = armCalled(arms, analysis.baseline);
  return {
    ...analysis,
    arms: analysis.arms.map((figures) => {
      const arm = armCalled(arms, figures.arm);
      return { ...figures, headroom: arm ? headroomOfArm(arm, stored, pricing) : null };
    }),
    threshold:
      baseline && stored.run.kind === "agent"
        ? findThreshold(arms, baseline, pricing, samplingOf(stored))
        : null,
    money:
      options.money || analysis.comparisons.length === 0
        ? breakdownOf(stored, pricing, options.tallies)
        : null,
    slices: options.by ? slicesOf(stored, options.by, options) : [],
    accuracy: accuracyOf(arms, baseline),
    versions: [...new Set(stored.trials.map(({ version }) => version ?? stored.run.bench_version))].sort(),
  };
}

function slicesOf(stored: StoredRun, by: Slice["by"], options: AnalysisOptions): Slice[] {
  // An arm imported without a data set lacks facts that another arm may have.
  const known = new Map(
    stored.trials.flatMap(({ instance }) => (instance[by] ? [[instance.id, instance[by]]] : [])),
  );
  const groups = groupBy(stored.trials, ({ instance }) => known.get(instance.id) ?? "unknown");
  // The other slices' instances are not missing from this one.
  const plan = stored.plan && { ...stored.plan, instances: [] };
  return [...groups]
    .sort(([a], [b]) => compareText(a, b))
    .map(([value, trials]) => {
      const { arms, comparisons } = analyse({ ...stored, trials, plan }, options);
      // Among a dozen slices some would look significant by chance, so none gets a verdict.
      const undecided = comparisons.map((each) => ({
        ...each,
        decision: null,
        obstacle: null,
        verdict: null,
      }));
      return { by, value, arms, comparisons: undecided };
    });
}
