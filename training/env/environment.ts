import pLimit from "p-limit";
import { openCheckouts } from "../../instances/git/checkouts.ts";
import { type Inputs, openInputs } from "../../instances/inputs.ts";
import { factsOf, type Task } from "../../instances/instance.ts";
import type { Selection } from "../../instances/select.ts";
import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import type { ChatMessage } from "../../models/chat.ts";
import type { Answer } from "../../retrievers/codegrep/answer.ts";
import { type SearchEpisode, startEpisode } from "../../retrievers/codegrep/episode.ts";
import { type Labels, labelledPart, readLabels } from "../../retrievers/evaluate/labels.ts";
import { corpusOf } from "../../retrievers/index/corpus.ts";
import { warnOfVerified } from "../contamination.ts";
import {
  type Locations,
  type RetrievalReward,
  type RewardVersion,
  retrievalReward,
} from "../rewards/retrieval.ts";
import { type ModelReply, replyOf } from "./reply.ts";

/** They mean what the flags of `bench env` mean. */
export interface EnvironmentOptions extends Selection {
  readonly dataset: string;
  /** The path of a file of target files, such as `bench mine` writes. Without it, the gold files. */
  readonly labels?: string;
  readonly reward?: RewardVersion;
  readonly repos?: string;
  readonly cache?: string;
  /** The most commits that are on disk at once. */
  readonly checkouts?: number;
  readonly notify?: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** The search that `--retriever codegrep` runs, with the model left to the caller and a reward at the end. */
export interface Environment {
  /** The instances that have something to find. */
  readonly tasks: readonly Task[];
  start(instanceId: string): Episode;
}

/** It holds nothing but its messages between steps, so it needs no closing. */
export interface Episode extends Omit<SearchEpisode, "step"> {
  /** One step at a time, and none after the end. A step that throws changes nothing. */
  step(reply: ModelReply, signal?: AbortSignal): Promise<StepResult>;
}

export type StepResult =
  | {
      readonly done: false;
      /** What to append after the reply: a result for each call, then any word from the environment. */
      readonly messages: readonly ChatMessage[];
    }
  | ({
      readonly done: true;
      /** Null when the turns ran out with no readable answer. */
      readonly answer: Answer | null;
      readonly turns: number;
      readonly tool_calls: number;
    } & RetrievalReward);

/** Loads the instances and makes sure of their commits, so that no episode waits for a clone. */
export async function openEnvironment(options: EnvironmentOptions): Promise<Environment> {
  const { ids: instance } = options;
  const labels = options.labels === undefined ? undefined : await readLabels(options.labels);
  const inputs = await openInputs(
    { ...options, instance },
    labels && ((all) => labelledPart(all, labels, instance)),
  );
  const { cache, repositories } = inputs;
  const problems = problemsOf(inputs, labels);
  const tasks = [...problems.values()].map(({ task }) => task);
  warnOfVerified([...problems.keys()], options.notify);
  await repositories.prepare(tasks);
  const checkouts = openCheckouts(cache, options.checkouts);
  const corpora = new Map(
    await pLimit(8).map(
      tasks,
      async (task) => [task, await corpusOf(repositories.snapshot(task), cache)] as const,
    ),
  );

  function start(instanceId: string): Episode {
    const problem = problems.get(instanceId);
    const corpus = problem && corpora.get(problem.task);
    if (!problem || !corpus) {
      throw new InputError(
        `There is no task "${instanceId}" here.${didYouMean(instanceId, problems.keys())}`,
      );
    }
    const episode = startEpisode(problem.task, repositories.snapshot(problem.task), checkouts, corpus);
    return {
      get messages() {
        return episode.messages;
      },
      tools: episode.tools,
      async step(reply, stop = new AbortController().signal) {
        const turn = episode.messages.filter(({ role }) => role === "assistant").length + 1;
        const step = await episode.step(replyOf(reply, turn), stop);
        if (!step.done) return { done: false, messages: step.messages };
        const { answer, turns, calls: tool_calls } = step;
        const rollout = { answer: answer ?? { files: [] }, target: problem.target, turns, tool_calls };
        const reward = retrievalReward(rollout, options.reward);
        // With no ranges on either side that half scores 1, which silence must not earn.
        const earned = answer ? reward : { ...reward, reward: 0, range_f05: 0 };
        return { done: true, answer, turns, tool_calls, ...earned };
      },
    };
  }
  return { tasks, start };
}

interface Problem {
  readonly task: Task;
  readonly target: Locations;
}

function problemsOf({ instances, notify }: Inputs, labels: Labels | undefined): Map<string, Problem> {
  const problems = new Map<string, Problem>();
  for (const instance of instances) {
    const { id, gold_files, gold_ranges } = factsOf(instance);
    const files = labels?.files.get(id) ?? gold_files;
    if (files.length) problems.set(id, { task: instance.task, target: { files, line_ranges: gold_ranges } });
    else notify(`${id} is left out: its reference patch changes no existing file.`);
  }
  if (problems.size === 0)
    throw new InputError("No instance has a file to find. Give --labels, or another --dataset.");
  return problems;
}
