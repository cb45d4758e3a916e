import { randomUUID } from "node:crypto";
import { commitOf } from "../../../instances/environment.ts";
import { goldFiles } from "../../../instances/instance.ts";
import { sha256 } from "../../../io/hash.ts";
import type { ChatModel } from "../../../models/chat.ts";
import { countsTowardLimits, meter } from "../../../models/meter.ts";
import type { Spender } from "../../../records/prices.ts";
import type { Trajectory } from "../../../records/trajectory.ts";
import { type EpisodeRecord, keyOf, type RetrievalRecord, type StopReason } from "../../../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens, UNKNOWN_TOKENS } from "../../../records/usage.ts";
import { armLabelled } from "../../../retrievers/arm/arm.ts";
import { headroomOf } from "../../../trajectories/headroom.ts";
import { activityOf } from "../../../trajectories/rounds/activity.ts";
import type { Assignment } from "../../agents/agent.ts";
import { applyChanges } from "../../changes/apply.ts";
import { watchEffects } from "../../changes/effects.ts";
import { briefing } from "../../changes/prompt.ts";
import { graderOf } from "../../grading/graders/table.ts";
import { namesInstalledCopy, openAgentSandbox } from "../../sandbox/repository/agent-sandbox.ts";
import { type TakenPatch, watchPatch } from "../../sandbox/repository/patch.ts";
import { labelled, type Sandbox } from "../../sandbox/sandbox.ts";
import { type EpisodeTools, openTools } from "../../tools/tools.ts";
import type { AgentRuntime } from "../experiment/runtime.ts";
import { wrapEpisode } from "../experiment/wrappers.ts";
import { writeTrajectory } from "./trajectory.ts";
import type { OpenTrial } from "./trial.ts";

export interface Episode {
  readonly record: EpisodeRecord;
  readonly trajectory: Trajectory;
  readonly patch: Buffer;
  /** The trial's, or for an arm with tools, what the agent's calls found. */
  readonly retrieval: RetrievalRecord;
  /** As the agent left it. It lasts until `close`. */
  readonly sandbox: Sandbox;
  close(): Promise<void>;
}

/** For a task with no repository. */
const NO_PATCH: TakenPatch = { patch: Buffer.alloc(0), flags: [] };

const NO_MODEL: ChatModel = {
  complete: () => Promise.reject(new Error("This agent said that it needs no model.")),
};

/** One attempt of the agent at one trial, from a fresh sandbox to its patch. */
export async function runEpisode(
  runtime: AgentRuntime,
  trial: OpenTrial,
  signal: AbortSignal,
): Promise<Episode> {
  const { instance } = trial;
  const [key, { retrieval }] = [keyOf(trial.record), trial.record];
  const { agent, model: provider, setup, files, wrappers } = armLabelled(runtime.arms, key.arm);
  const { limits } = runtime.setup;
  if (!retrieval) throw new Error("An episode starts from its arm's list.");
  const { task } = instance;
  const [grader, commit] = [graderOf(instance), commitOf(instance)];
  const writer = writeTrajectory(randomUUID(), {
    name: setup.agent.name,
    version: agent.version,
    model_name: provider?.name,
  });
  const watch = watchEffects(files);
  const wrapped = wrapEpisode(wrappers, key, { ...key, problem_statement: task.problem_statement });
  // A verifier that has the agent's model is priced as the agent.
  const verifier = wrappers.changes.verifier ? "verifier" : undefined;
  let spent = NO_TOKENS;
  const onSpend = (tokens: Tokens, by?: Spender): void => {
    spent = addTokens(spent, tokens);
    trial.spend(tokens, by);
  };
  const model = meter(provider?.open({ ...key, role: "agent" }) ?? NO_MODEL, {
    maxRounds: limits.max_rounds,
    maxTokens: limits.max_tokens,
    wrap: wrapped.wrap,
    observe: (request, completion, calls) => trial.show(writer.observe(request, completion, calls)),
    onPaid({ role, request, reply }) {
      if (role === "agent") watch.observe(request, { ok: true, reply });
      if (countsTowardLimits(reply)) onSpend(reply.usage, role === "verifier" ? verifier : undefined);
    },
  });

  const armTools = runtime.tools.get(key.arm);
  let tools: EpisodeTools | undefined;
  const sandboxes: Sandbox[] = [];
  async function openSandbox(): Promise<Sandbox> {
    const resources = {
      memoryBytes: Math.round(limits.memory_gb * 2 ** 30),
      maxProcesses: limits.max_processes,
      volumes: [...(runtime.volumes.get(agent) ?? []), ...(armTools?.installation?.volumes ?? [])],
    };
    const sandbox = await openAgentSandbox(
      labelled(runtime.sandboxes, trial.labels),
      instance,
      resources,
      signal,
    );
    sandboxes.push(sandbox);
    await grader.prepare?.(instance, sandbox, signal);
    return sandbox;
  }
  async function close(): Promise<void> {
    await tools?.close();
    await Promise.all(sandboxes.map((sandbox) => sandbox.close()));
  }

  try {
    const sandbox = await openSandbox();
    const rounds = (): number => model.read().rounds;
    const onSearch = (tokens: Tokens): void => onSpend(tokens, "retriever");
    tools =
      armTools && (await openTools(armTools, { ...key, task, sandbox, rounds, onSpend: onSearch }, signal));
    const takePatch = commit && (await watchPatch(sandbox, signal, tools?.indexFiles));
    const undoChanges = await applyChanges(sandbox, files, agent, signal);
    let formatErrors = 0;
    const ownFlags = new Set<string>();
    const notes = {};
    const assignment: Assignment = {
      task,
      ...briefing(files, agent, retrieval.context),
      files: retrieval.files,
      tools: tools?.forAgent,
      sandbox,
      openSandbox,
      model,
      modelName: provider?.name,
      contextLimit: provider?.contextLimit ?? null,
      commandSeconds: limits.command_seconds,
      formatError: () => void formatErrors++,
      flag: (name) => void ownFlags.add(name),
      note: (fields) => void Object.assign(notes, fields),
      ...(agent.usesAnswer && { referencePatch: instance.patch, runSolution: grader.solution?.(instance) }),
    };
    const work = (limited: AbortSignal): Promise<StopReason> =>
      agent.run(assignment, tools ? AbortSignal.any([limited, tools.failed]) : limited);
    const waited = (): number => model.read().seconds + (tools?.seconds() ?? 0);
    const { stop, seconds } = await withinTime(work, waited, limits.trial_seconds, signal);
    const found = (await tools?.finish(retrieval.context)) ?? retrieval;
    // The episode is paid for by now, so not even Ctrl-C keeps its patch from being taken.
    const toTheEnd = new AbortController().signal;
    await undoChanges(toTheEnd);
    const { patch, flags } = (await takePatch?.(toTheEnd)) ?? NO_PATCH;

    const reading = model.read();
    const trajectory = writer.finish(reading.tokens, {
      ...notes,
      ...key,
      stop_reason: stop,
      retrieved_files: found.files,
    });
    if (namesInstalledCopy(trajectory, task.repo)) ownFlags.add("read_installed_copy");
    const effects = { ...watch.read(), ...wrapped.effects() };
    const record: EpisodeRecord = {
      stop_reason: stop,
      rounds: provider && reading.rounds,
      format_errors: provider && !agent.hidesFormatErrors ? formatErrors : null,
      tokens: provider ? reading.tokens : UNKNOWN_TOKENS,
      ...(verifier && { verifier_tokens: reading.verifierTokens }),
      first_prompt_tokens: reading.firstPromptTokens,
      ...(reading.models.length > 0 && { served_models: [...reading.models] }),
      ...(reading.refusal !== undefined && { refusal: reading.refusal }),
      ...(Object.keys(effects).length > 0 && { effects }),
      activity: provider && activityOf(trajectory, goldFiles(instance)),
      headroom: provider && headroomOf(trajectory, goldFiles(instance)),
      model_seconds: provider && reading.seconds,
      tool_seconds: seconds,
      image_digest: sandbox.imageDigest,
      patch_sha256: sha256(patch),
      flags: [...new Set([...ownFlags, ...flags, ...reading.flags, ...(stop === "refused" ? [stop] : [])])],
    };
    return { record, trajectory, patch, retrieval: found, sandbox, close };
  } catch (error) {
    trial.abandon(spent, verifier && model.read().verifierTokens);
    await close();
    throw error;
  }
}

/** Runs the agent against a clock that stands still while it waits for the model or the retriever. */
async function withinTime(
  work: (signal: AbortSignal) => Promise<StopReason>,
  waited: () => number,
  maxSeconds: number,
  signal: AbortSignal,
): Promise<{ stop: StopReason; seconds: number }> {
  const started = performance.now();
  const seconds = (): number => Math.max(0, (performance.now() - started) / 1000 - waited());
  const clock = new AbortController();
  const onAbort = (): void => clock.abort(signal.reason);
  signal.addEventListener("abort", onAbort);
  const watchdog = setInterval(() => seconds() > maxSeconds && clock.abort(), 250);
  try {
    signal.throwIfAborted();
    return { stop: await work(clock.signal), seconds: seconds() };
  } catch (error) {
    if (signal.aborted || !clock.signal.aborted) throw error;
    return { stop: "timeout", seconds: seconds() };
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener("abort", onAbort);
  }
}
