import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { retrieves } from "../../records/arm.ts";
import { mean } from "../../records/averages.ts";
import { type Pricing, retrievalCost, trialCost } from "../../records/prices.ts";
import { type Activity, hasEnded, type Trial } from "../../records/trial.ts";
import type { Tokens } from "../../records/usage.ts";
import { type ArmTrials, instanceMeans, type Measure } from "../../stats/arms.ts";
import { abandonedPart } from "../../stats/metrics.ts";
import { isResolved, MEASURES, moneyAt } from "./measures.ts";

type Amount = number | null;
type ByOutcome = Readonly<Record<"all" | "resolved" | "unresolved", Amount>>;
type Spent = Readonly<Record<"rounds" | "tokens", Amount>>;

/** What an arm spent, per graded trial unless the name says otherwise. */
export interface Spending {
  readonly rounds: ByOutcome;
  /** The agent's own. */
  readonly tokens: ByOutcome;
  readonly net_tokens: Amount;
  readonly completion_tokens: Amount;
  /** The agent's tokens less the cached part of its prompts. */
  readonly uncached_tokens: Amount;
  readonly embedding_tokens: Amount;
  /** All net tokens, those of failures too, divided by the number resolved. */
  readonly tokens_per_resolved: Amount;
  /** In all, over attempts that a fault cut short. */
  readonly abandoned_tokens: number;
  readonly seconds: Readonly<Record<"retriever" | "model" | "tools", Amount>>;
  readonly cost: Cost | null;
  /** `before_gold` is over the trials that opened a gold file, and `opened_gold` is their share. */
  readonly activity: (Readonly<Record<keyof Activity, Spent>> & { readonly opened_gold: Amount }) | null;
}

export interface Cost {
  /** Every instance weighs the same, as in a comparison. */
  readonly per_trial: number;
  readonly per_resolved: Amount;
  /**
   * The sum of the known costs, with those of errors and abandoned attempts. It leaves out the episodes that another
   * arm paid for, so the totals of all arms add up to the bill.
   */
  readonly total: number;
  /** The part of the total that bought no result. */
  readonly abandoned: number;
  /** How many of the arm's ended trials have a known cost. */
  readonly known: number;
}

export function spendingOf(arm: ArmTrials, pricing: Pricing): Spending {
  const { trials } = arm;
  const graded = trials.filter(hasEnded);
  const resolved = graded.filter(isResolved);
  const average = (measure: Measure): Amount => mean(graded.map(measure));
  const byOutcome = (measure: Measure): ByOutcome => ({
    all: average(measure),
    resolved: mean(resolved.map(measure)),
    unresolved: mean(graded.filter((trial) => trial.outcome === "unresolved").map(measure)),
  });
  const perResolved = (each: Amount): Amount =>
    each !== null && resolved.length ? (each * graded.length) / resolved.length : null;
  const net = average(MEASURES.netTokens);
  return {
    rounds: byOutcome(MEASURES.rounds),
    tokens: byOutcome(MEASURES.tokens),
    net_tokens: net,
    completion_tokens: average(({ episode }) => episode?.tokens.completion ?? null),
    uncached_tokens: average(({ episode }) => (episode ? uncached(episode.tokens) : null)),
    embedding_tokens: average(({ retrieval }) => retrieval?.embedding_tokens ?? null),
    tokens_per_resolved: perResolved(net),
    abandoned_tokens: sum(trials.map((trial) => trial.abandoned_tokens.total ?? 0)),
    seconds: {
      retriever: retrieves(arm.identity)
        ? mean(trials.map(({ retrieval }) => retrieval?.seconds ?? null))
        : null,
      model: average(({ episode }) => episode?.model_seconds ?? null),
      tools: average(({ episode }) => episode?.tool_seconds ?? null),
    },
    cost: costOf(arm, pricing, perResolved),
    activity: activityOf(graded.flatMap((trial) => trial.episode?.activity ?? [])),
  };
}

function costOf(arm: ArmTrials, pricing: Pricing, perResolved: (each: Amount) => Amount): Cost | null {
  const money = moneyAt(pricing);
  const per_trial = mean([...instanceMeans(arm, money).values()]);
  if (per_trial === null) return null;
  const paid = (trial: Trial): number => {
    const own = trial.retrieval?.shared ? { ...trial, retrieval: null } : trial;
    return (trial.shared_with ? retrievalCost : trialCost)(own, pricing) ?? 0;
  };
  const abandoned = sumBy(
    arm.trials.flatMap((trial) => abandonedPart(trial) ?? []),
    paid,
  );
  return {
    per_trial,
    per_resolved: perResolved(per_trial),
    total: sumBy(arm.trials, paid) + abandoned,
    abandoned,
    known: arm.trials.filter(money).length,
  };
}

function uncached({ total, cached }: Tokens): Amount {
  return total === null || cached === null ? null : total - cached;
}

function activityOf(activities: readonly Activity[]): Spending["activity"] {
  if (activities.length === 0) return null;
  const complete = activities.map((activity) => ({
    reading: { rounds: 0, tokens: activity.searching.tokens === null ? null : 0 },
    ...activity,
  }));
  const spent = (kind: keyof Activity): Spent => ({
    rounds: mean(complete.map((activity) => activity[kind]?.rounds ?? null)),
    tokens: mean(complete.map((activity) => activity[kind]?.tokens ?? null)),
  });
  return {
    searching: spent("searching"),
    reading: spent("reading"),
    editing: spent("editing"),
    testing: spent("testing"),
    other: spent("other"),
    before_gold: spent("before_gold"),
    opened_gold: mean(activities.map((activity) => Number(activity.before_gold !== null))),
  };
}
