import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { mapValues } from "es-toolkit/object/mapValues";
import { type Prices, priceAtMost } from "../../records/prices.ts";
import type { Tokens } from "../../records/usage.ts";
import { areUnderstood } from "../../trajectories/rounds/activity.ts";
import type { Episode, Round } from "./rounds.ts";
import { failures, hugeOutputs, rereads, type Waste } from "./waste.ts";

export const ACTIVITIES = ["searching", "reading", "editing", "testing", "other"] as const;
export const WASTES = ["slow_start", "rereads", "failures", "huge_outputs"] as const;
export type ActivityKind = (typeof ACTIVITIES)[number];
export type WasteKind = (typeof WASTES)[number];

/** Some rounds of an episode, and their share of what it spent. That is null if some round has no usage. */
export interface Portion {
  readonly rounds: number;
  readonly share: number | null;
}

export type Portions = Readonly<Record<ActivityKind | WasteKind, Portion>>;

/** All that the breakdown needs of an episode. It holds no text, so that a whole run's fit in memory. */
export interface Tally extends Readonly<Record<WasteKind, Waste>> {
  readonly rounds: readonly { readonly kind: ActivityKind; readonly tokens: Tokens }[];
}

/** Null if its tools are unknown here. */
export function tallyOf({ trajectory, rounds, headroom }: Episode): Tally | null {
  if (rounds.length === 0 || !areUnderstood(rounds)) return null;
  // A pipeline is not one conversation, so it carries no text from round to round.
  const conversation = trajectory.agent.name === "agentless" ? [] : rounds;
  return {
    rounds: rounds.map((round) => ({ kind: activityOf(round), tokens: round.tokens })),
    slow_start: { rounds: (headroom?.opened_round ?? 1) - 1, tokens: headroom?.cut ?? null },
    rereads: rereads(conversation),
    failures: failures(conversation),
    huge_outputs: hugeOutputs(conversation),
  };
}

/** Splits an episode by what its rounds did. Shares are of its cost at `prices`, or without them of its tokens. */
export function portionsOf({ rounds, ...waste }: Tally, prices: Prices | undefined): Portions {
  const weightOf = (tokens: Tokens): number | null => (prices ? priceAtMost(tokens, prices) : tokens.total);
  const weights = rounds.map(({ tokens }) => weightOf(tokens));
  const whole = weights.every((weight) => weight !== null) && sum(weights);
  const spentOn = (kind: ActivityKind): Portion => {
    const own = rounds.filter((round) => round.kind === kind);
    return {
      rounds: own.length,
      share: whole ? sumBy(own, ({ tokens }) => weightOf(tokens) ?? 0) / whole : null,
    };
  };
  const wasted = ({ rounds, tokens }: Waste): Portion => ({
    rounds,
    share: whole && tokens ? (weightOf(tokens) ?? 0) / whole : null,
  });
  return {
    searching: spentOn("searching"),
    reading: spentOn("reading"),
    editing: spentOn("editing"),
    testing: spentOn("testing"),
    other: spentOn("other"),
    ...mapValues(waste, wasted),
  };
}

function activityOf({ kind, read }: Round): ActivityKind {
  return kind === "searching" && read.length > 0 ? "reading" : kind;
}
