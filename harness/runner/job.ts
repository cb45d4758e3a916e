import { setMaxListeners } from "node:events";
import type { Instance } from "../../instances/instance.ts";
import type { Trial, TrialKey } from "../../records/trial.ts";
import type { Tokens } from "../../records/usage.ts";

// Jobs and events are plain JSON, so that they can cross a queue. Bytes travel as base64.

/** The trials of one instance. They run together, so that its image is fetched once and a stopped run stays paired. */
export interface Job {
  readonly instance: Instance;
  readonly trials: readonly Order[];
}

export interface Order {
  readonly arm: string;
  readonly repeat: number;
  /** What an earlier attempt left. Its retrieval and its episode are not paid for again. */
  readonly earlier?: Trial;
  /** The patch of that episode. */
  readonly patch?: string;
}

export type JobEvent =
  | { readonly type: "started"; readonly key: TrialKey }
  | { readonly type: "spent"; readonly tokens: Tokens }
  | {
      /** A trial as it now stands: with its episode, with its verdict, or after a fault. */
      readonly type: "saved";
      readonly trial: Trial;
      readonly trajectory?: string;
      readonly patch?: string;
      readonly log?: string;
    };

/** Resolves once the event is safe, so that an episode is stored before its grading starts. */
export type Emit = (event: JobEvent) => Promise<void>;

/** The two ways in which a run stops early. Either leaves the unfinished trials pending. */
export interface Brakes {
  /** Aborted by the user. */
  readonly everything: AbortSignal;
  /** Stops retrievers and agents, and lets finished episodes be graded. Its reason says why. */
  readonly spending: AbortSignal;
  /** For a cap, or a fault that would hit every trial. The first reason given stands. */
  stopSpending(reason: unknown): void;
}

export function brakesOn(everything: AbortSignal): Brakes {
  const controller = new AbortController();
  const stopSpending = (reason: unknown): void => controller.abort(reason);
  if (everything.aborted) stopSpending(everything.reason);
  everything.addEventListener("abort", () => stopSpending(everything.reason), { once: true });
  setMaxListeners(0, everything, controller.signal);
  return { everything, spending: controller.signal, stopSpending };
}

/**
 * Gets jobs done, here or elsewhere, and passes on each of their events at least once.
 * It resolves when all have ended, or when the brakes have stopped them.
 */
export interface Scheduler {
  run(jobs: AsyncIterable<Job>, emit: Emit, brakes: Brakes): Promise<void>;
}
