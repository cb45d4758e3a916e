import { uniqBy } from "es-toolkit/array/uniqBy";
import { range } from "es-toolkit/math/range";
import { allEnded } from "../../io/attempts.ts";
import { canonicalJson } from "../../io/hash.ts";
import { argumentsOf } from "../../records/trajectory.ts";
import type { ChatModel, ChatReply, ChatRequest, ToolCall } from "../chat.ts";
import { hasUnparsedCall } from "../messages.ts";
import { type Compare, tournament } from "./tournament.ts";
import { actionOf, judgementOf, questionOf, situationOf } from "./verifier.ts";
import type { Wrapper } from "./wrapper.ts";

/** Mid-Harness (arXiv 2609.39982): samples `count` replies in each round, and passes on the verifier's choice. */
export function choosing(count: number, verifier: ChatModel): Wrapper {
  return (model, { instance_id, repeat, problem_statement }) => {
    const executed = new Map<string, ToolCall>();
    let [rounds, asked, judged, overruled] = [0, false, false, 0];

    return {
      async complete(request, signal) {
        const seed = `${instance_id} ${repeat} ${++rounds}`;
        // The first goes alone, so that the others find the prompt in the server's cache.
        const first = await model.complete(request, signal);
        if (!first.ok) return first;
        // Those that are still under way when one fails will be paid for.
        const others = await allEnded(range(count - 1).map(() => model.complete(request, signal)));
        const usable = [first, ...others].flatMap((completion, index) =>
          completion.ok && isUsable(completion.reply) ? [{ completion, sample: index + 1 }] : [],
        );
        const candidates = uniqBy(usable, ({ completion }) => keyOf(completion.reply, request));

        const actions = candidates.map(({ completion }) => actionOf(completion.reply));
        const situation = candidates.length > 1 ? situationOf(problem_statement, request, executed) : "";
        const compare: Compare = async (a, b) => {
          const question = questionOf(situation, actions[a] ?? "", actions[b] ?? "");
          const answer = await verifier.complete(question, signal);
          asked ||= answer.ok || answer.stop !== "budget";
          return answer.ok ? judgementOf(answer.reply) : undefined;
        };
        const { winner, matches } = await tournament(candidates.length, compare, seed);
        judged ||= matches.some(({ judgement }) => judgement);
        if (winner > 0) overruled++;

        const { completion, sample } = candidates[winner] ?? { completion: first, sample: 1 };
        for (const call of completion.reply.tool_calls) executed.set(call.id, call);
        const comparisons = matches.map(({ a, b, judgement }) => ({
          A: candidates[a]?.sample,
          B: candidates[b]?.sample,
          ...(judgement ?? { winner: null }),
        }));
        return { ...completion, notes: { ...completion.notes, chosen_sample: sample, comparisons } };
      },
      // Where the samples always agreed, the verifier had nothing to do.
      effect: () => ({ reached: asked ? judged : null, used: overruled }),
    };
  };
}

function isUsable(reply: ChatReply): boolean {
  const { tool_calls, finish_reason } = reply;
  if (finish_reason === "content_filter" || hasUnparsedCall(reply)) return false;
  return tool_calls.length > 0 ? tool_calls.every(argumentsOf) : finish_reason !== "length";
}

/** Equal for replies on which the agent would do the same. One that has tools does the same on any text. */
function keyOf(reply: ChatReply, { tools }: ChatRequest): string {
  if (!tools?.length) return actionOf(reply);
  return canonicalJson(reply.tool_calls.map((call) => [call.name, argumentsOf(call)]));
}
