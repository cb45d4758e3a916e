import type { LimitFunction } from "p-limit";
import { withAttempts } from "../../../io/attempts.ts";
import type { RetrievalRecord } from "../../../records/trial.ts";
import type { ExecuteOptions } from "../../grading/execute.ts";
import { gradeInPlace, gradePatch, isGradedInPlace } from "../../grading/grade.ts";
import type { Verdict } from "../../grading/verdict.ts";
import { labelled } from "../../sandbox/sandbox.ts";
import type { AgentRuntime, Runtime } from "../experiment/runtime.ts";
import type { Emit, Job, StopSignals } from "../job.ts";
import { runEpisode } from "./episode.ts";
import { groupByEpisode } from "./sharing.ts";
import { type OpenTrial, openTrial } from "./trial.ts";

/** What the scheduler gives an instance. */
export interface Controls {
  /** Sends an event to the coordinator, which alone writes the run's folder. */
  readonly emit: Emit;
  readonly signals: StopSignals;
  /** Keep searches and episodes within --concurrency, and gradings within --grade-concurrency. */
  readonly agentSlot: LimitFunction;
  readonly gradingSlot: LimitFunction;
}

/**
 * One instance, from its arms' lists to their verdicts. A step that an earlier command finished is skipped. A step that
 * meets a fault of the machinery gets three attempts, and then its trial ends as an error. If the run stops, the
 * trials that have not ended stay pending.
 */
export async function runInstance(runtime: Runtime, job: Job, controls: Controls): Promise<void> {
  const { emit, signals, agentSlot } = controls;
  const trials = job.trials.map((remaining) => openTrial(runtime, job, remaining, emit));
  const orStop = (work: Promise<void>): Promise<void> => work.catch(signals.stopSpending);

  await Promise.all(trials.map((trial) => orStop(agentSlot(retrieve, trial, runtime, signals))));
  if (!runtime.setup) return;

  const groups = await groupByEpisode(runtime, trials, job.graded);

  await Promise.all(
    groups.map(async ({ leader, graded, twins }) => {
      if (leader && !leader.record.episode) await orStop(agentSlot(runAgent, leader, runtime, signals));
      if (leader?.patch && !leader.record.outcome)
        await orStop(grade(leader, leader.patch, runtime, controls));
      const result = graded ?? leader?.record;
      if (result?.outcome) for (const twin of twins) await orStop(twin.copy(result));
    }),
  );
}

/** Gets the arm's list. With no agent, as in `bench retrieve`, that ends the trial. */
export async function retrieve(
  trial: OpenTrial,
  { setup }: Pick<Runtime, "setup">,
  { spending, everything }: StopSignals,
): Promise<void> {
  const { arm, instance, record, run } = trial;
  if (record.retrieval || spending.aborted) return;
  await trial.start();
  const onAbandon: OpenTrial["abandon"] = (tokens) => {
    trial.spend(tokens, "retriever");
    trial.abandon(tokens);
  };
  const search = (): Promise<RetrievalRecord> =>
    arm.retrieve(instance.task, record.repeat, everything, { run, onAbandon });
  // With no episode at stake, attempts follow each other at once.
  const retrieval = await withAttempts(search, spending, setup ? undefined : 0).catch(trial.suspend);
  if ("error" in retrieval) return trial.fail("retrieval", retrieval.error);
  if (!retrieval.shared) trial.spend(retrieval.tokens, "retriever");
  return setup ? trial.save({ retrieval }) : trial.end({ retrieval });
}

/** Runs the episode and saves it, so that no later fault has it paid for again. */
async function runAgent(trial: OpenTrial, runtime: AgentRuntime, signals: StopSignals): Promise<void> {
  const { spending, everything } = signals;
  if (spending.aborted) return;
  await trial.start();
  const episode = await withAttempts(() => runEpisode(runtime, trial, everything), spending).catch(
    trial.suspend,
  );
  if ("error" in episode) return trial.fail("agent", episode.error);
  try {
    const { record, retrieval, trajectory, patch, sandbox } = episode;
    await trial.save({ episode: record, retrieval }, { trajectory, patch });
    // Most Harbor tasks are graded by the state of the agent's own sandbox, which no patch holds.
    const options = gradingOptions(runtime, everything);
    const verdict = await withAttempts(
      () => gradeInPlace(trial.instance, sandbox, patch, options),
      everything,
    );
    if (verdict) await conclude(trial, verdict);
  } finally {
    await episode.close();
  }
}

/** Tests the patch in a fresh sandbox. That spends nothing, so only an interruption stops it. */
async function grade(
  trial: OpenTrial,
  patch: Buffer,
  runtime: AgentRuntime,
  { gradingSlot, signals: { everything: signal } }: Controls,
): Promise<void> {
  if (isGradedInPlace(trial.instance)) return;
  const { repeat, redone } = trial.record;
  // A trial may be redone because its verdict is doubted, so it takes none from the cache.
  const options = {
    ...gradingOptions(runtime, signal),
    sandboxes: labelled(runtime.sandboxes, trial.labels),
    cache: redone ? undefined : runtime.cache,
    repeat,
  };
  await conclude(
    trial,
    await gradingSlot(() => withAttempts(() => gradePatch(trial.instance, patch, options), signal)),
  );
}

function gradingOptions({ sandboxes, setup: { limits } }: AgentRuntime, signal: AbortSignal): ExecuteOptions {
  const { test_seconds: timeoutSeconds, test_memory_gb, test_max_processes } = limits;
  return {
    sandboxes,
    timeoutSeconds,
    testMemory: test_memory_gb,
    testMaxProcesses: test_max_processes,
    signal,
  };
}

function conclude(trial: OpenTrial, verdict: Verdict | { error: string }): Promise<void> {
  if ("error" in verdict) return trial.fail("grading", verdict.error);
  const { outcome, reason, record, log } = verdict;
  return trial.end({ outcome, reason, grading: record }, { log });
}
