import { mean } from "es-toolkit/math/mean";
import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { median } from "../../records/averages.ts";
import { type Prices, type Pricing, priceAtMost, pricesFor } from "../../records/prices.ts";
import { readTrajectory, type StoredRun } from "../../records/read.ts";
import { type EpisodeHeadroom, keyOf, type Trial } from "../../records/trial.ts";
import type { Tokens } from "../../records/usage.ts";
import type { ArmTrials } from "../../stats/arms.ts";
import { instancesToDetect, PUBLISHED_NOISE } from "../../stats/power.ts";
import { ALPHA } from "../../stats/significance.ts";
import { headroomOf } from "../../trajectories/headroom.ts";

/** What an arm's episodes would have saved by starting at a gold file. Shares are pooled over all of them. */
export interface Headroom {
  readonly episodes: number;
  /** Those with no reference patch, where the files that the agent edited stand in for the gold files. */
  readonly stand_ins: number;
  /** The shares of episodes in which the model named a gold file, and opened one. */
  readonly named: number;
  readonly opened: number;
  /** Medians, over the episodes in which it happened. */
  readonly named_round: number | null;
  readonly opened_round: number | null;
  /** The share of episodes that have opened a gold file by the end of round 1, 2, and so on up to 30. */
  readonly opened_by_round: readonly number[];
  /** The episodes whose prompt names no gold file, and those of them whose first round names one. */
  readonly not_in_prompt: number;
  readonly named_at_once: number;
  /** The episodes with usage for every round. The figures below are over these. */
  readonly metered: number;
  readonly tokens_before: number | null;
  readonly tokens_cut: number | null;
  /** Null if some model has no prices. */
  readonly money_cut: number | null;
  /** The size of a context which, sent in every round that stays, would use up the cut. */
  readonly break_even_tokens: number | null;
  /** The standard deviation of an instance's log ratio of tokens between two runs, and where it comes from. */
  readonly noise: { readonly deviation: number; readonly measured: boolean };
  /** The instances with which a paired run finds all of the cut, or half of it, 80% of the time. */
  readonly instances_needed: { readonly all: number; readonly half: number } | null;
}

/** The most instances that a run on SWE-bench Verified has. */
export const AFFORDABLE = 500;
/** With fewer, there is no advice on whether an experiment is worth paying for. */
export const FEWEST_EPISODES = 20;
const FEWEST_RERUNS = 20;
const ROUNDS_SHOWN = 30;

/** Null if no trial has both a trajectory that is understood and files to find. */
export function headroomOfArm(arm: ArmTrials, run: StoredRun, pricing: Pricing): Headroom | null {
  const episodes = arm.trials.flatMap((trial) => {
    const found = trial.outcome !== "error" && episodeHeadroom(trial, run.dir);
    return found && trial.episode
      ? { ...found, tokens: trial.episode.tokens, prices: pricesOf(trial, run, pricing) }
      : [];
  });
  if (episodes.length === 0) return null;
  const metered = episodes.flatMap(({ before, cut, ...rest }) =>
    before && cut && rest.tokens.total ? { ...rest, before, cut } : [],
  );
  const shareOf = (
    part: "before" | "cut",
    amount: (tokens: Tokens, prices?: Prices) => number | null,
  ): number | null => {
    const wholes = metered.map(({ tokens, prices }) => amount(tokens, prices));
    const whole = wholes.every((each) => each !== null) && sum(wholes);
    return whole ? sumBy(metered, (episode) => amount(episode[part], episode.prices) ?? 0) / whole : null;
  };
  const named = episodes.flatMap(({ named_round }) => named_round ?? []);
  const opened = episodes.flatMap(({ opened_round }) => opened_round ?? []);
  const unprompted = episodes.filter(({ in_prompt }) => !in_prompt);
  const tokens_cut = shareOf("cut", ({ total }) => total);
  const money_cut = shareOf("cut", (tokens, prices) => (prices ? priceAtMost(tokens, prices) : null));
  const [saving, noise] = [money_cut ?? tokens_cut, noiseOf(arm)];
  const roundsLeft = sumBy(metered, ({ rounds_left }) => rounds_left);
  return {
    episodes: episodes.length,
    stand_ins: episodes.filter(({ stand_in }) => stand_in).length,
    named: named.length / episodes.length,
    opened: opened.length / episodes.length,
    named_round: median(named),
    opened_round: median(opened),
    opened_by_round: Array.from(
      { length: ROUNDS_SHOWN },
      (_, at) => opened.filter((round) => round <= at + 1).length / episodes.length,
    ),
    not_in_prompt: unprompted.length,
    named_at_once: unprompted.filter(({ named_round }) => named_round === 1).length,
    metered: metered.length,
    tokens_before: shareOf("before", ({ total }) => total),
    tokens_cut,
    money_cut,
    break_even_tokens: roundsLeft ? sumBy(metered, ({ cut }) => cut.total ?? 0) / roundsLeft : null,
    noise,
    instances_needed: saving
      ? { all: instancesNeeded(saving, noise.deviation), half: instancesNeeded(saving / 2, noise.deviation) }
      : null,
  };
}

/** Those that were given, or else the list prices of the agent's model for a short prompt. */
export function pricesOf(
  { arm, episode }: Trial,
  { run, pricing: stored }: StoredRun,
  pricing: Pricing,
): Prices | undefined {
  const model =
    episode?.models?.[0]?.name ??
    arm.setup?.model?.name ??
    arm.changes?.model ??
    run.setup?.model?.name ??
    "";
  return pricesFor(arm, pricing) ?? stored?.listPrices?.[model]?.[0];
}

function episodeHeadroom(trial: Trial, runDir: string): EpisodeHeadroom | null {
  const { episode, instance } = trial;
  if (!episode?.activity || episode.headroom !== undefined) return episode?.headroom ?? null;
  const trajectory = readTrajectory(runDir, keyOf(trial));
  return trajectory ? headroomOf(trajectory, instance.gold_files) : null;
}

/** From the arm's own repeats, if it has enough that differ. */
function noiseOf({ byInstance }: ArmTrials): Headroom["noise"] {
  const instances = [...byInstance.values()]
    .map((trials) =>
      trials.flatMap(({ outcome, episode }) => (outcome !== "error" && episode?.tokens.total) || []),
    )
    .filter((totals) => totals.length > 1)
    .map((totals) => totals.map(Math.log));
  const reruns = sumBy(instances, (logs) => logs.length - 1);
  const squares = sum(instances.flatMap((logs) => logs.map((each) => (each - mean(logs)) ** 2)));
  const deviation = Math.sqrt((2 * squares) / reruns);
  return reruns >= FEWEST_RERUNS && deviation > 0.01
    ? { deviation, measured: true }
    : { deviation: PUBLISHED_NOISE.deviation, measured: false };
}

/** Fewer than this never give a verdict that can be trusted, however large the saving. */
const FEWEST_INSTANCES = 20;

export function instancesNeeded(saving: number, deviation = PUBLISHED_NOISE.deviation): number {
  const noise = { scale: "ratio", deviation, repeats: 1 } as const;
  return Math.max(FEWEST_INSTANCES, instancesToDetect(noise, -saving, ALPHA));
}
