import { uniqBy } from "es-toolkit/array/uniqBy";
import { sumBy } from "es-toolkit/math/sumBy";
import { groupBy } from "../../stats/arms.ts";
import type { Verdict } from "../../stats/compare.ts";
import type { Cause, Doubt } from "../../stats/doubts.ts";
import { counted } from "../formats/numbers.ts";

// Why a verdict is withheld, and what would mend it, in words.

/** What is said of the trials. Any other cause is a flag, and is named as one. */
const CAUSES: Partial<Record<Cause, string>> = {
  error: "that ended in an error",
  pending: "not yet graded",
  missing: "missing",
  refused: "refused by the server",
  not_reached: "in which the change did not reach the model",
  out_of_step: "whose list may be another instance's",
  unknown_cost: "with no known cost",
  unknown_verdict: "with a blank verdict",
  abandoned: "that also paid for an abandoned attempt",
};

/** The next `bench run` does these trials by itself. */
const UNFINISHED: readonly Cause[] = ["error", "pending", "missing"];
const MOST_NAMED = 5;

/** One doubt may bear on several measures, and the baseline's on several comparisons. The longest list of each is kept. */
export function distinct(doubts: readonly Doubt[]): Doubt[] {
  return uniqBy(
    doubts.toSorted((a, b) => b.trials - a.trials),
    ({ arm, cause }) => `${cause}/${arm}`,
  );
}

export function describeCause(cause: Cause): string {
  return CAUSES[cause] ?? `flagged ${cause}`;
}

/** Such as "60 trials of none with a blank verdict could overturn it". The two commonest causes are named. */
export function describeDoubts(doubts: readonly Doubt[]): string {
  const causes = [...groupBy(doubts, ({ cause }) => cause).values()]
    .map((some) => ({
      ...some[0],
      trials: sumBy(some, ({ trials }) => trials),
      whose: some.length > 1 ? "" : ` of ${some[0].arm}`,
    }))
    .sort((a, b) => b.trials - a.trials);
  const named = causes
    .slice(0, 2)
    .map(({ trials, whose, cause }) => `${counted(trials, "trial")}${whose} ${describeCause(cause)}`);
  return `${named.join(" and ")}${causes.length > 2 ? ", among others," : ""} could overturn it`;
}

export function whyWithheld(verdict: Verdict): { cause: string; remedy: string } {
  const { no_effect, matchup, resolve_rate, cost_in } = verdict;
  if (no_effect) {
    const ids = [...matchup.arm.byInstance.keys()];
    return {
      cause: `${no_effect.arm === matchup.arm.identity.label ? "it" : "the baseline"} did not take effect: ${no_effect.reason.replace(/\.$/, "")}`,
      remedy: `Mend the arm, and repeat "bench run" with ${ids.length > MOST_NAMED ? "a new --name" : `--redo ${ids.join(" ")}`}`,
    };
  }
  const open = [resolve_rate, verdict[cost_in]]
    .filter(({ withheld }) => withheld)
    .flatMap(({ doubts }) => doubts);
  if (open.length === 0) {
    return {
      cause: "neither arm fixed any task, so the cheaper one may only have given up sooner",
      remedy: 'See why with "bench show", or run more tasks',
    };
  }
  const doubts = distinct(open);
  const imported = matchup.arm.trials.some(({ source, origin }) => source === "imported" || origin);
  if (!imported) return { cause: describeDoubts(doubts), remedy: remedyFor(doubts, MOST_NAMED) };
  const mend = doubts.every(({ cause }) => cause === "unknown_verdict")
    ? "Supply those verdicts, in the table or with --verdicts"
    : "Mend those rows, or keep only the instances that both arms have in full";
  return { cause: describeDoubts(doubts), remedy: `${mend}, and repeat "bench import"` };
}

/** For the trials of a live run. It names at most `most` instances. */
export function remedyFor(doubts: readonly Doubt[], most = Infinity): string {
  const ids = [
    ...new Set(doubts.flatMap(({ cause, instances }) => (UNFINISHED.includes(cause) ? [] : instances))),
  ].sort();
  if (ids.length === 0) return 'Repeat the "bench run" command';
  const redo =
    ids.length > most
      ? '--redo and the instances that "bench report --table doubts" lists'
      : `--redo ${ids.join(" ")}`;
  const prices = doubts.some(({ cause }) => cause === "unknown_cost")
    ? "If their tokens are known, give --prices. Otherwise repeat"
    : "Repeat";
  return `${prices} the "bench run" command with ${redo}`;
}
