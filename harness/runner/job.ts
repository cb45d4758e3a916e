import { setMaxListeners } from "node:events";
import { z } from "zod";
import type { Instance } from "../../instances/instance.ts";
import { Spender } from "../../records/prices.ts";
import { Step } from "../../records/trajectory.ts";
import { Trial, TrialKey } from "../../records/trial.ts";
import { Tokens } from "../../records/usage.ts";

// Jobs and events are plain JSON, so that they can cross a queue. Bytes travel as base64.

/** The trials of one instance. They run together, so that its image is fetched once and a stopped run stays paired. */
export interface Job {
  /** Tells this run from every other, also one with the same setup. */
  readonly run: string;
  readonly runName: string;
  readonly instance: Instance;
  readonly trials: readonly RemainingTrial[];
  /** The instance's graded trials, whose episodes the remaining ones may share. Without it, no episode is shared. */
  readonly graded?: readonly Trial[];
}

/** A trial that is still to do. */
export interface RemainingTrial {
  readonly arm: string;
  readonly repeat: number;
  /** What an earlier command left. Its retrieval and its episode are not paid for again. */
  readonly earlier?: Trial;
  /** The patch of that episode. */
  readonly patch?: string;
}

/** A trial to be stored as it now stands: with its list, its episode or its verdict, or after a fault. */
const SavedEvent = z.object({
  type: z.literal("saved"),
  trial: Trial,
  trajectory: z.string().optional(),
  patch: z.string().optional(),
  log: z.string().optional(),
  /** For a trial that shares an episode, the arm whose files it gets a copy of. */
  filesFrom: z.string().optional(),
});
export type SavedEvent = z.infer<typeof SavedEvent>;

export const JobEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("started"), key: TrialKey }),
  z.object({ type: z.literal("spent"), key: TrialKey, tokens: Tokens, by: Spender.optional() }),
  z.object({ type: z.literal("steps"), key: TrialKey, steps: z.array(Step) }),
  SavedEvent,
]);
export type JobEvent = z.infer<typeof JobEvent>;

/** Resolves once the event is safe, so that an episode is stored before its grading starts. */
export type Emit = (event: JobEvent) => Promise<void>;

/** The two ways in which a run stops early. Either leaves the unfinished trials pending. */
export interface StopSignals {
  /** Aborted by the user. It cuts short whatever is under way. */
  readonly everything: AbortSignal;
  /** No further search or episode starts. Those under way are paid for, so they end and are graded. */
  readonly spending: AbortSignal;
  /** For a cap, or a fault that would hit every trial. The first reason given stands. */
  stopSpending(reason: unknown): void;
}

export function stopSignals(everything: AbortSignal): StopSignals {
  const controller = new AbortController();
  const stopSpending = (reason: unknown): void => controller.abort(reason);
  if (everything.aborted) stopSpending(everything.reason);
  everything.addEventListener("abort", () => stopSpending(everything.reason), { once: true });
  setMaxListeners(0, everything, controller.signal);
  return { everything, spending: controller.signal, stopSpending };
}

/**
 * Gets jobs done, here or elsewhere, and passes on each of their events at least once.
 * It resolves when all have ended, or when the signals have stopped them.
 */
export interface Scheduler {
  run(jobs: AsyncIterable<Job>, emit: Emit, signals: StopSignals): Promise<void>;
  close?(): Promise<void>;
}
