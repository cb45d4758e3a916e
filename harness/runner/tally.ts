import { type Prices, priceOf } from "../../records/prices.ts";
import { keyOf, type Trial, type TrialKey, trialId } from "../../records/trial.ts";
import { NO_TOKENS, type Tokens } from "../../records/usage.ts";

export interface Progress {
  readonly total: number;
  /** With a verdict or an error, earlier commands' verdicts included. */
  readonly done: number;
  readonly running: number;
  readonly resolved: number;
  readonly errors: number;
  /** Over the whole run folder, abandoned attempts too. Cost is null without prices. */
  readonly tokens: number;
  readonly cost: number | null;
  /** Null until a trial has ended. */
  readonly secondsLeft: number | null;
}

/** Counts a run as it goes. */
export interface Tally {
  start(key: TrialKey): void;
  spend(tokens: Tokens): void;
  end(trial: Trial): void;
  read(): Progress;
}

/** `graded` are the selection's trials that have a verdict already, and `stored` is all that the folder holds. */
export function openTally(
  total: number,
  graded: readonly Trial[],
  stored: readonly Trial[],
  prices?: Prices,
): Tally {
  const started = performance.now();
  const running = new Set<string>();
  const outcomes = new Map(graded.map((trial) => [trialId(keyOf(trial)), trial.outcome]));
  let [tokens, cost] = [0, 0];

  function spend(spent: Tokens): void {
    tokens += spent.total ?? 0;
    cost += (prices && priceOf(spent, prices)) ?? 0;
  }
  for (const { retrieval, episode, abandoned_tokens } of stored) {
    for (const spent of [retrieval?.tokens, episode?.tokens, abandoned_tokens]) spend(spent ?? NO_TOKENS);
  }

  return {
    start: (key) => void running.add(trialId(key)),
    spend,
    end(trial) {
      running.delete(trialId(keyOf(trial)));
      outcomes.set(trialId(keyOf(trial)), trial.outcome);
    },
    read() {
      const count = (wanted: Trial["outcome"]): number =>
        [...outcomes.values()].filter((outcome) => outcome === wanted).length;
      const [done, fresh] = [outcomes.size, outcomes.size - graded.length];
      const secondsLeft = fresh ? (((performance.now() - started) / 1000) * (total - done)) / fresh : null;
      const counts = {
        total,
        done,
        running: running.size,
        resolved: count("resolved"),
        errors: count("error"),
      };
      return { ...counts, tokens, cost: prices ? cost : null, secondsLeft };
    },
  };
}
