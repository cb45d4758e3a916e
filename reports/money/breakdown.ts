import { sumBy } from "es-toolkit/math/sumBy";
import { episodeCost, type Pricing } from "../../records/prices.ts";
import { readTrajectory, type StoredRun } from "../../records/read.ts";
import { keyOf, type Trial } from "../../records/trial.ts";
import { AFFORDABLE, instancesNeeded, pricesOf } from "../figures/headroom.ts";
import {
  ACTIVITIES,
  type ActivityKind,
  type Portions,
  portionsOf,
  type Tally,
  tallyOf,
  WASTES,
  type WasteKind,
} from "./episode.ts";
import { type Payer, payersOf } from "./payers.ts";
import { episodeOf } from "./rounds.ts";

/** Where a run's money went. */
export interface Breakdown {
  /** What shares are of: money if any is known, or else tokens. */
  readonly unit: "money" | "tokens";
  /** The episodes that were paid for, and those of them whose amount is known. */
  readonly episodes: number;
  readonly known: number;
  readonly payers: readonly Payer[];
  readonly costliest: readonly CostlyEpisode[];
  /** The episodes whose rounds are understood, and those of them with usage for each round. Shares are over the latter. */
  readonly understood: number;
  readonly metered: number;
  /** Some of those have no prices, so their cost is split by tokens, which overrates cached text. */
  readonly split_by_tokens: boolean;
  readonly activities: readonly Line<ActivityKind>[];
  /** The largest first. They overlap, so they do not add up. */
  readonly waste: readonly Line<WasteKind>[];
  /** Null if nothing untried could save enough to measure. */
  readonly worth_trying: Suggestion | null;
}

export interface CostlyEpisode {
  readonly instance: string;
  readonly arm: string;
  readonly repeat: number;
  readonly outcome: string | null;
  readonly rounds: number | null;
  readonly amount: number;
  readonly share: number;
}

export interface Line<Kind> {
  readonly kind: Kind;
  readonly rounds: number;
  readonly amount: number | null;
  readonly share: number | null;
}

export interface Suggestion {
  /** What to give to --arm. */
  readonly arm: string;
  readonly waste: WasteKind;
  readonly share: number;
  /** With how many a paired run finds a saving of that size 80% of the time. */
  readonly instances: number;
}

const COSTLIEST = 3;

/** By trial, for a caller that has read some of the trajectories already. */
export type Tallies = Map<Trial, Tally | null>;

/** It reads the trajectories that are not among `tallies`, one at a time. Null if nothing is known of what was spent. */
export function breakdownOf(stored: StoredRun, pricing: Pricing, tallies?: Tallies): Breakdown | null {
  const read = (trial: Trial): Tally | undefined | null => {
    const trajectory = readTrajectory(stored.dir, keyOf(trial));
    return trajectory && tallyOf(episodeOf(trajectory, trial));
  };
  const payers = payersOf(stored, pricing);
  const unit = payers.some(({ cost }) => cost) ? "money" : "tokens";
  const episodes = stored.trials.flatMap((trial) => {
    if (!trial.episode || trial.shared_with) return [];
    const prices = unit === "money" ? pricesOf(trial, stored, pricing) : undefined;
    const amount = unit === "money" ? episodeCost(trial, pricing) : trial.episode.tokens.total;
    const tally = tallies?.get(trial) ?? read(trial);
    return { trial, amount, prices, portions: tally && portionsOf(tally, prices) };
  });
  const understood = episodes.flatMap(({ portions }) => portions ?? []);
  const known = episodes.flatMap(({ amount, ...rest }) => (amount ? { ...rest, amount } : []));
  if (known.length === 0 && understood.length === 0) return null;
  const metered = known.flatMap(({ portions, ...rest }) =>
    portions?.other.share == null ? [] : { ...rest, portions },
  );
  const whole = sumBy(metered, ({ amount }) => amount);
  const lineOf = <Kind extends keyof Portions>(kind: Kind): Line<Kind> => {
    const amount = sumBy(metered, ({ amount, portions }) => amount * (portions[kind].share ?? 0));
    const counted = whole ? metered.map(({ portions }) => portions) : understood;
    const rounds = sumBy(counted, (portions) => portions[kind].rounds);
    return { kind, rounds, amount: whole ? amount : null, share: whole ? amount / whole : null };
  };
  const linesOf = <Kind extends keyof Portions>(kinds: readonly Kind[]): Line<Kind>[] =>
    (understood.length > 0 ? kinds.map(lineOf) : []).sort(
      (a, b) => (b.share ?? 0) - (a.share ?? 0) || b.rounds - a.rounds,
    );
  const waste = linesOf(WASTES);
  const total = sumBy(payers, (payer) => (unit === "money" ? payer.cost : payer.tokens) ?? 0);
  return {
    unit,
    episodes: episodes.length,
    known: known.length,
    payers,
    costliest: known
      .toSorted((a, b) => b.amount - a.amount)
      .slice(0, COSTLIEST)
      .map(({ trial: { instance, arm, repeat, outcome, episode }, amount }) => ({
        instance: instance.id,
        arm: arm.label,
        repeat,
        outcome,
        rounds: episode?.rounds ?? null,
        amount,
        share: amount / total,
      })),
    understood: understood.length,
    metered: metered.length,
    split_by_tokens: unit === "money" && metered.some(({ prices }) => !prices),
    activities: linesOf(ACTIVITIES),
    waste,
    worth_trying: suggest(waste, stored, payers),
  };
}

/** The arm that goes after the largest waste, unless the run has tried its like. */
function suggest(
  waste: readonly Line<WasteKind>[],
  { trials }: StoredRun,
  [payer]: readonly Payer[],
): Suggestion | null {
  const instructions = "instructions=AGENTS.md";
  // Masking changes the history, which breaks the prompt cache, so it pays only where little is cached.
  const uncached = payer?.cached != null && payer.cached < 0.2;
  const remedies: Record<WasteKind, string> = {
    slow_start: "lexical",
    rereads: instructions,
    failures: instructions,
    huge_outputs: uncached ? "mask=10" : instructions,
  };
  const tried = new Set(
    trials.flatMap(({ arm, retrieval }) => [
      retrieval?.files.length && !arm.uses_answer && "lexical",
      arm.changes?.instructions && instructions,
      arm.changes?.mask && "mask=10",
    ]),
  );
  const suggestions = waste.flatMap(({ kind, share }) =>
    share && !tried.has(remedies[kind])
      ? { arm: remedies[kind], waste: kind, share, instances: instancesNeeded(share) }
      : [],
  );
  return suggestions.find(({ instances }) => instances <= AFFORDABLE) ?? null;
}
