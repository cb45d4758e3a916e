import type { Checkouts } from "../../instances/git/checkouts.ts";
import type { Snapshot } from "../../instances/git/snapshot.ts";
import type { Task } from "../../instances/instance.ts";
import type { ChatMessage, ChatReply, ToolCall, ToolDefinition } from "../../models/chat.ts";
import { assistantMessage, toolMessage } from "../../models/messages.ts";
import { filesIn } from "../index/corpus.ts";
import type { Corpus } from "../index/scope.ts";
import { type Answer, parseAnswer } from "./answer.ts";
import { layoutOf } from "./layout.ts";
import { issuePrompt, LIMITS, PROMPTS, wordingFor } from "./prompt.ts";
import { foundNothing, grepScope, runTool } from "./tools.ts";

/**
 * One search, stepped by whoever has the model: the `codegrep` retriever, or a trainer. It holds a checkout only
 * while a step runs, so one that is abandoned needs no closing.
 */
export interface SearchEpisode {
  /** The conversation so far, which is the model's next request. It starts as the system prompt and the issue. */
  readonly messages: readonly ChatMessage[];
  readonly tools: readonly ToolDefinition[];
  /** Takes the model's reply. One step at a time, and none after the end. A step that throws changes nothing. */
  step(reply: Reply, signal: AbortSignal): Promise<Step>;
}

export type Reply = Pick<ChatReply, "content" | "tool_calls" | "native">;

export type Step = {
  /** Replies so far, this one included. */
  readonly turns: number;
  /** Tool calls that were run so far, mistaken ones included. */
  readonly calls: number;
} & (
  | {
      readonly done: false;
      /** What follows the reply: a result for each call, in order, then any word from the environment. */
      readonly messages: readonly ChatMessage[];
    }
  | {
      readonly done: true;
      /** Null when the turns ran out with no readable answer. */
      readonly answer: Answer | null;
    }
);

export function startEpisode(
  task: Task,
  snapshot: Snapshot,
  checkouts: Checkouts,
  corpus: Corpus,
): SearchEpisode {
  const { prompts, tools } = wordingFor(corpus);
  let history: readonly ChatMessage[] = [
    { role: "system", content: prompts.system },
    { role: "user", content: issuePrompt(task) },
  ];
  let [turns, calls] = [0, 0];
  let state: "ready" | "stepping" | "done" = "ready";

  function runCalls(made: readonly ToolCall[], dir: string, signal: AbortSignal): Promise<ChatMessage[]> {
    const resultOf = async (call: ToolCall, index: number): Promise<string> =>
      index < LIMITS.callsPerTurn ? runTool(call, dir, signal, grepScope(corpus)) : PROMPTS.tooManyCalls;
    return Promise.all(made.map(async (call, index) => toolMessage(call, await resultOf(call, index))));
  }

  async function advance({ content, tool_calls }: Reply, signal: AbortSignal): Promise<Step> {
    const answer = parseAnswer(content);
    if (answer || turns + 1 === LIMITS.turns) return { done: true, answer, turns: turns + 1, calls };
    const messages = tool_calls.length
      ? await checkouts.share(snapshot, signal, (dir) => runCalls(tool_calls, dir, signal))
      : [];
    const words: string[] = [];
    // A model that has seen no real path makes paths up.
    if (
      calls === 0 &&
      messages.length > 0 &&
      messages.every(({ content }) => foundNothing(String(content)))
    ) {
      const paths = (await filesIn(snapshot, corpus)).map(({ path }) => path);
      words.push(`${prompts.layout}\n${layoutOf(paths)}`);
    }
    if (turns + 2 === LIMITS.turns) words.push(prompts.lastTurn);
    else if (messages.length === 0) words.push(prompts.noAnswer);
    if (words.length > 0) messages.push({ role: "user", content: words.join("\n\n") });
    const ran = Math.min(tool_calls.length, LIMITS.callsPerTurn);
    return { done: false, messages, turns: turns + 1, calls: calls + ran };
  }

  return {
    get messages() {
      return history;
    },
    tools,
    async step(reply, signal) {
      if (state !== "ready") throw new Error(`The episode is ${state === "done" ? "over" : "in a step"}.`);
      state = "stepping";
      let step: Step | undefined;
      try {
        step = await advance(reply, signal);
        ({ turns, calls } = step);
        history = [...history, assistantMessage(reply), ...(step.done ? [] : step.messages)];
        return step;
      } finally {
        state = step?.done ? "done" : "ready";
      }
    },
  };
}
