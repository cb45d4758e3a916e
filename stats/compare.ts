import { BASELINE } from "../records/arm.ts";
import type { Pricing } from "../records/prices.ts";
import { rulesInForce } from "../records/stopping.ts";
import type { ArmTrials } from "./arms.ts";
import {
  DEFAULT_MARGINS,
  type Decision,
  decide,
  type Margins,
  type Standing,
  standingOf,
} from "./decision.ts";
import { type Doubt, whyNoEffect } from "./doubts.ts";
import { evidenceOf } from "./evidence.ts";
import { type Matchup, matchupsOf, type RunTrials } from "./matchup.ts";
import { type Metric, moneyMetric, NET_TOKENS, RESOLVED } from "./metrics.ts";
import { ALPHA } from "./significance.ts";
import { type Evidence, type Finding, weigh } from "./weigh.ts";

export interface CompareOptions {
  /** The label of the arm that the others are compared with. By default `none`. */
  readonly baseline?: string;
  /** The fall in resolve rate that still counts as no loss. By default 0.03. */
  readonly margin?: number;
  readonly pricing?: Pricing;
}

export type Weighed = Evidence & Finding & { readonly doubts: readonly Doubt[] };

/** One arm against the baseline. */
export interface Verdict {
  readonly matchup: Matchup;
  readonly decision: Decision;
  readonly resolve_rate: Weighed;
  readonly net_tokens: Weighed;
  readonly money: Weighed;
  /** What cost means here: money if that is known for both arms, and otherwise net tokens. */
  readonly cost_in: "money" | "net_tokens";
  readonly margins: Margins;
  /** Set if either arm did not take effect. Nothing is then concluded. */
  readonly no_effect: { readonly arm: string; readonly reason: string } | null;
}

/** A false finding in resolve rate or in cost makes a false decision, so the two share the error rate. */
const ALPHA_OF_EACH = ALPHA / 2;

/** Compares each of a run's arms with its baseline, and decides. Empty if the run has no such baseline. */
export function compareArms(run: RunTrials, options: CompareOptions = {}): Verdict[] {
  const { baseline = BASELINE, margin = DEFAULT_MARGINS.rate, pricing = {} } = options;
  const matchups = matchupsOf(run, baseline);
  const [rates, tokens, moneys] = [RESOLVED, NET_TOKENS, moneyMetric(pricing)].map((metric) =>
    weighAll(matchups, metric, ALPHA_OF_EACH),
  );
  const rules = new Map(Object.entries(rulesInForce(run)));

  return matchups.flatMap((matchup, at) => {
    const [resolve_rate, net_tokens, money] = [rates?.[at], tokens?.[at], moneys?.[at]];
    if (!resolve_rate || !net_tokens || !money) return [];
    const cost = money.effect ? money : net_tokens;
    const margins = {
      rate: margin,
      cost: rules.get(matchup.arm.identity.label)?.margin ?? DEFAULT_MARGINS.cost,
    };
    const no_effect = noEffectOf(matchup.arm, run) ?? noEffectOf(matchup.baseline, run);
    // Then the resolve rates say nothing, and the cheaper arm may only have given up sooner.
    const nothingResolved = resolve_rate.effect?.arm_mean === 0 && resolve_rate.effect.baseline_mean === 0;
    const unless = (weighed: Weighed): Weighed =>
      no_effect ? { ...weighed, conclusion: null, withheld: true } : weighed;
    return {
      matchup,
      decision:
        no_effect || nothingResolved
          ? "withheld"
          : decide(standingsOf(resolve_rate, margins.rate), standingsOf(cost, margins.cost)),
      resolve_rate: unless(resolve_rate),
      net_tokens: unless(net_tokens),
      money: unless(money),
      cost_in: cost === money ? "money" : "net_tokens",
      margins,
      no_effect,
    };
  });
}

/** One metric in several matchups, corrected for their number. */
export function weighAll(matchups: readonly Matchup[], metric: Metric, alpha = ALPHA): Weighed[] {
  return weigh(
    matchups.map((matchup) => evidenceOf(matchup, metric)),
    alpha,
  );
}

export function noEffectOf(
  { identity: { label }, trials }: ArmTrials,
  { plan }: RunTrials,
): Verdict["no_effect"] {
  const reason = new Map(Object.entries(plan?.halted ?? {})).get(label) ?? whyNoEffect(trials);
  return reason === null ? null : { arm: label, reason };
}

/** Doubts that have no bounds could leave a measure anywhere. */
function standingsOf({ scale, cases, withheld, effect }: Weighed, margin: number): Standing[] {
  if (withheld && !effect?.interval) return ["better", "worse"];
  return cases.map((interval) => standingOf(scale, interval, margin));
}
