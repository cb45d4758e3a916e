import { hostname } from "node:os";
import { factsOf, type Instance } from "../../instances/instance.ts";
import { withAttempts } from "../../io/attempts.ts";
import type { Cache } from "../../io/cache.ts";
import { keyOf, type Trial } from "../../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../../records/usage.ts";
import type { Arm } from "../../retrievers/arm.ts";
import { gradePatch } from "../grading/grade.ts";
import type { Bench } from "./bench.ts";
import { type Episode, runEpisode } from "./episode.ts";
import type { Emit, Order } from "./job.ts";

/** A trial whose episode is stored, and that waits for its verdict. */
export interface Solved {
  readonly trial: Trial;
  readonly patch: Buffer;
}

/** Takes a trial through retrieval and the agent. Undefined if it ended in an error, which is then stored. */
export async function solve(
  bench: Bench,
  instance: Instance,
  order: Order,
  emit: Emit,
  signal: AbortSignal,
): Promise<Solved | undefined> {
  const arm = bench.arms.find(({ identity }) => identity.label === order.arm);
  if (!arm) throw new Error(`The job names an arm that the experiment does not have: ${order.arm}`);
  let trial = openTrial(bench, arm, instance, order);
  const key = keyOf(trial);
  await emit({ type: "started", key });
  if (trial.episode && order.patch !== undefined) return { trial, patch: Buffer.from(order.patch, "base64") };

  const spend = (tokens: Tokens): void => void emit({ type: "spent", tokens }).catch(() => {});
  const abandon = (tokens: Tokens): void => {
    trial = { ...trial, abandoned_tokens: addTokens(trial.abandoned_tokens, tokens) };
  };
  const abandonSearch = (tokens: Tokens): void => {
    spend(tokens);
    abandon(tokens);
  };
  const attempt = async (): Promise<Episode> => {
    const retrieval =
      trial.retrieval ?? (await arm.retrieve(instance.task, order.repeat, signal, abandonSearch));
    if (!trial.retrieval) spend(retrieval.tokens);
    trial = { ...trial, retrieval };
    let spent = NO_TOKENS;
    const onSpend = (tokens: Tokens): void => {
      spent = addTokens(spent, tokens);
      spend(tokens);
    };
    return runEpisode(bench, { key, instance, retrieval, onSpend }, signal).catch((error: unknown) => {
      abandon(spent);
      throw error;
    });
  };
  const episode = await withAttempts(attempt, signal).catch(async (error: unknown) => {
    // The trial stays pending, but what it has cost is kept.
    if (trial.retrieval || trial.abandoned_tokens.total) await emit({ type: "saved", trial });
    throw error;
  });

  if ("error" in episode) {
    await emit({
      type: "saved",
      trial: failed(trial, trial.retrieval ? "agent" : "retrieval", episode.error),
    });
    return undefined;
  }
  const { record, trajectory, patch } = episode;
  trial = { ...trial, episode: record };
  await emit({
    type: "saved",
    trial,
    trajectory: JSON.stringify(trajectory, null, 1),
    patch: patch.toString("base64"),
  });
  return { trial, patch };
}

/** Grades a stored episode, and stores the verdict or the error. */
export async function judge(
  { sandboxes, experiment }: Bench,
  cache: Cache,
  instance: Instance,
  { trial, patch }: Solved,
  emit: Emit,
  signal: AbortSignal,
): Promise<void> {
  const options = {
    sandboxes,
    cache,
    repeat: trial.repeat,
    timeoutSeconds: experiment.limits.test_seconds,
    signal,
  };
  const verdict = await withAttempts(() => gradePatch(instance, patch, options), signal);
  if ("error" in verdict) return emit({ type: "saved", trial: failed(trial, "grading", verdict.error) });
  const { outcome, reason, record: grading, log } = verdict;
  const graded = { ...trial, outcome, reason, grading, finished_at: new Date().toISOString() };
  return emit({ type: "saved", trial: graded, log: log?.toString("base64") });
}

function openTrial(
  { source }: Bench,
  { identity }: Arm,
  instance: Instance,
  { repeat, earlier, patch }: Order,
): Trial {
  const resumed = patch === undefined ? undefined : earlier;
  return {
    instance: factsOf(instance),
    arm: identity,
    repeat,
    source,
    outcome: null,
    reason: null,
    error: null,
    retrieval: earlier?.retrieval ?? null,
    episode: resumed?.episode ?? null,
    grading: null,
    abandoned_tokens: earlier?.abandoned_tokens ?? NO_TOKENS,
    started_at: resumed?.started_at ?? new Date().toISOString(),
    finished_at: null,
    host: resumed?.host ?? hostname(),
  };
}

function failed(trial: Trial, stage: NonNullable<Trial["error"]>["stage"], message: string): Trial {
  return { ...trial, outcome: "error", error: { stage, message }, finished_at: new Date().toISOString() };
}
