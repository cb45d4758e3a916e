import { BASELINE } from "../../../records/arm.ts";
import type { Pricing } from "../../../records/prices.ts";
import type { Finding, Plan, StoppingRule } from "../../../records/run.ts";
import { rulesInForce, withRules } from "../../../records/stopping.ts";
import { type Trial, trialId } from "../../../records/trial.ts";
import { compareArms, type Verdict } from "../../../stats/compare.ts";
import { standingOf } from "../../../stats/decision.ts";
import { looksUpTo } from "../../../stats/sequential.ts";
import type { RunConfig } from "../config.ts";
import { type PlannedJob, trialsOf } from "../plan.ts";

/** The jobs to do next, and the plan as it stands while they run. */
export interface Batch {
  readonly jobs: readonly PlannedJob[];
  readonly plan: Plan;
}

type RuleConfig = Pick<RunConfig, "clearMargin" | "notify"> & Pricing;

/** The batches of a command. An arm keeps the rule that `earlier` gave it until it has gone past its stop. */
export function* batchesOf(
  { jobs, plan }: Batch,
  earlier: Plan | null | undefined,
  trials: ReadonlyMap<string, Trial>,
  config: RuleConfig & Pick<RunConfig, "untilClear">,
): Generator<Batch> {
  const inherited = Object.entries(earlier?.until_clear ?? {}).map(([arm, rule]) => [
    arm,
    plan.arms.includes(arm) ? { ...rule, continued: true } : rule,
  ]);
  const ruled = withRules(plan, Object.fromEntries(inherited));
  const current = (): Plan => withRules(plan, rulesInForce({ plan: ruled, trials: [...trials.values()] }));
  if (config.untilClear) return yield* batchesUntilClear({ jobs, plan: current() }, trials, config);
  yield { jobs, plan: current() };
  if (inherited.length > 0) yield { jobs: [], plan: current() };
}

/**
 * Looks at `trials` after each batch. A look sees a whole prefix of the seeded order, so quick episodes decide
 * nothing. Looks depend on the stored trials alone, so a resumed run takes the same decisions again.
 */
function* batchesUntilClear(
  { jobs, plan }: Batch,
  trials: ReadonlyMap<string, Trial>,
  { clearMargin, notify, ...pricing }: RuleConfig,
): Generator<Batch> {
  const margin = clearMargin / 100;
  const compared = plan.arms.filter((arm) => arm !== BASELINE);
  const rules = new Map<string, StoppingRule>(
    compared.map((arm) => [arm, { arms: compared.length, margin, stop: null }]),
  );
  // The baseline need not go on for an arm that cannot take effect.
  const inert = new Map<string, string>();
  const current = (): Plan => ({
    ...plan,
    ...(inert.size > 0 && { halted: Object.fromEntries(inert) }),
    until_clear: { ...plan.until_clear, ...Object.fromEntries(rules) },
  });

  let start = 0;
  for (const end of looksUpTo(jobs.length)) {
    const undecided = compared.filter((arm) => !rules.get(arm)?.stop && !inert.has(arm));
    if (undecided.length === 0) break;
    const batch = jobs.slice(start, end).map(({ instance, keys }) => ({
      instance,
      keys: keys.filter(({ arm }) => arm === BASELINE || undecided.includes(arm)),
    }));
    yield { jobs: batch, plan: current() };

    const seen = { trials: trialsOf(jobs.slice(0, end), trials), plan: current() };
    for (const verdict of compareArms(seen, { pricing })) {
      const [arm, finding] = [verdict.matchup.arm.identity.label, settledCost(verdict)];
      if (verdict.no_effect?.arm === arm) inert.set(arm, verdict.no_effect.reason);
      // An earlier command may have taken this arm further, and a stop here would set those trials aside.
      const later = jobs.slice(end).flatMap(({ keys }) => keys.filter((key) => key.arm === arm));
      if (!finding || !undecided.includes(arm) || later.some((key) => trials.has(trialId(key)))) continue;
      const measure = verdict.cost_in === "money" ? "money" : "cost";
      rules.set(arm, { arms: compared.length, margin, stop: { instances: end, measure, finding } });
      notify(`The cost of ${arm} is settled after ${end} instances: ${finding}.`);
    }
    start = end;
  }
  yield { jobs: [], plan: current() };
}

/** Arms that have differed on fewer instances, as when most episodes are shared, have not shown their noise yet. */
const FEWEST_DIFFERING = 10;

/** What a look settles about an arm's cost, if anything. It is what the report would say of the same trials. */
function settledCost(verdict: Verdict): Finding | null {
  const { effect, withheld } = verdict[verdict.cost_in];
  if (!effect || withheld || effect.differing < FEWEST_DIFFERING) return null;
  const standing = standingOf("ratio", effect.interval, verdict.margins.cost);
  if (standing === "within") return "within the margin";
  return standing === "better" || standing === "worse" ? standing : null;
}
