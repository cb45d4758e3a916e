import { InputError } from "../../io/errors.ts";
import type { Prices } from "../../records/prices.ts";
import type { Store } from "../../records/store.ts";
import { isGraded, type Trial } from "../../records/trial.ts";
import { brakesOn, type Emit, type Scheduler } from "./job.ts";
import { jobsFor, trialsOf, type Work } from "./jobs.ts";
import { openLedger } from "./ledger.ts";
import { openTally, type Progress } from "./tally.ts";

/** Caps on what the whole run folder has spent, so that starting a command again cannot pass them. */
export interface Caps {
  readonly maxTokensTotal?: number;
  readonly maxCost?: number;
  readonly prices?: Prices;
}

export interface Observers {
  notify(message: string): void;
  /** Called whenever the counts change. `ended` is the trial that has just got its outcome. */
  onProgress?(progress: Progress, ended?: Trial): void;
}

export interface Coordinated {
  /** The stored trials of the work. */
  readonly trials: readonly Trial[];
  /** Why the run stopped before its end, if it did. */
  readonly stopped: Error | null;
}

/** Hands the open trials to a scheduler, and is the one writer of what comes back. */
export async function coordinate(
  store: Store,
  work: Work,
  openScheduler: () => Promise<Scheduler>,
  options: Caps & Observers & { readonly signal: AbortSignal },
): Promise<Coordinated> {
  const { notify, onProgress, prices, signal } = options;
  for (const { path, problem } of store.stored.damaged)
    notify(`${path} is damaged (${problem}), so it counts as not done.`);
  const ledger = openLedger(store, notify);
  const keys = work.instances.flatMap((instance) => trialsOf(instance, work));
  const stored = (): Trial[] => keys.flatMap((key) => ledger.get(key) ?? []);
  const graded = stored().filter(isGraded);
  if (graded.length === keys.length) return { trials: graded, stopped: null };

  const tally = openTally(keys.length, graded, store.stored.trials, prices);
  const brakes = brakesOn(signal);

  function update(ended?: Trial): void {
    const progress = tally.read();
    const cap = capReached(progress, options);
    if (cap) brakes.stopSpending(new Error(`The run has reached ${cap}. Raise it to go on.`));
    onProgress?.(progress, ended);
  }

  const emit: Emit = async (event) => {
    if (event.type === "started") tally.start(event.key);
    else if (event.type === "spent") {
      tally.spend(event.tokens);
      if (event.tokens.total === null && (options.maxTokensTotal ?? options.maxCost) !== undefined) {
        brakes.stopSpending(
          new InputError("The server reports no usage, so no cap can be kept. Leave the caps out."),
        );
      }
    } else if ((await ledger.record(event)) && event.trial.outcome !== null) {
      tally.end(event.trial);
      return update(event.trial);
    }
    update();
  };

  const scheduler = await openScheduler();
  update();
  await scheduler.run(jobsFor(work, ledger), emit, brakes);
  const trials = stored();
  const finished = trials.filter(isGraded).length === keys.length;
  return { trials, stopped: brakes.spending.aborted && !finished ? brakes.spending.reason : null };
}

function capReached({ tokens, cost }: Progress, { maxTokensTotal, maxCost }: Caps): string | undefined {
  if (tokens >= (maxTokensTotal ?? Infinity)) return `--max-tokens-total ${maxTokensTotal}`;
  return (cost ?? 0) >= (maxCost ?? Infinity) ? `--max-cost ${maxCost}` : undefined;
}
