import { z } from "zod";
import { InputError } from "../io/errors.ts";
import type { ChatMessage, ChatModel, ChatReply, Completion, ToolDefinition } from "./chat.ts";
import { RequestRejectedError, ServerUnavailableError } from "./http/call.ts";
import { keyRemedy } from "./keys.ts";
import { assistantMessage, defineTool, hasUnparsedCall, toolMessage } from "./messages.ts";
import { flagsFor, type ServedModel } from "./model.ts";

const PARSER_ADVICE =
  "vLLM needs --enable-auto-tool-choice and the model's own --tool-call-parser, SGLang needs " +
  "--tool-call-parser, and llama.cpp needs --jinja.";

const TOOLS = [defineTool("report_ready", "Reports that you are ready.", z.object({ ready: z.boolean() }))];

const QUESTION = {
  role: "user",
  content: "Call the report_ready tool now, with ready set to true.",
} as const;

/** Each word is a token or more. Together they overflow the 4,096 that Ollama often starts with. */
const LONG_PROMPT_WORDS = 5000;
const MORE_WORDS = 50;

/**
 * Asks for one tool call and answers it, to find out before a run whether the server can deliver calls and takes
 * its own reply back. Returns a warning if the model is at fault, and throws an InputError if the server is.
 */
export async function probeServer(
  client: ChatModel,
  model: ServedModel,
  maxTokens: number | null,
  signal: AbortSignal,
): Promise<string | undefined> {
  const flags = flagsFor(model);
  // A server that refuses the limit on replies would make an overflow of every trial. Anthropic's API always has one.
  const max_tokens = maxTokens ?? (model.api === "anthropic" ? undefined : 1024);

  async function ask(messages: ChatMessage[], advice: string): Promise<Completion> {
    const completion = await client
      .complete({ messages, tools: TOOLS, max_tokens }, signal)
      .catch((error: unknown) => {
        if (error instanceof ServerUnavailableError) throw new InputError(`${error.message}. Check its log.`);
        if (!(error instanceof RequestRejectedError)) throw error;
        if (error.fault === "forbidden") throw new InputError(`${error.message} ${keyRemedy(model)}`);
        const remedy = /temperature/.test(error.message) ? `Give ${flags.noTemperature}.` : advice;
        throw new InputError(`${error.message} ${remedy}`);
      });
    if (!completion.ok && completion.refusal) throw new InputError(completion.refusal);
    return completion;
  }

  const otherApi = `Check --extra-body, or try another ${flags.api}.`;
  const first = await ask([QUESTION], model.api === "chat" ? `${PARSER_ADVICE} ${otherApi}` : otherApi);
  if (!first.ok) {
    throw new InputError(
      `The model's context has no room for a reply${max_tokens ? ` of ${max_tokens} tokens` : ""}. Raise it, or lower ${flags.maxTokens}.`,
    );
  }
  const { reply } = first;
  if (!["malformed_call", "length"].includes(reply.finish_reason ?? "") && hasUnparsedCall(reply))
    throw new InputError(
      `The model wrote a tool call, but the server passed it on as text. ${PARSER_ADVICE}`,
    );

  // A server of one's own that states no limit may cut a long prompt and say nothing. Hosted ones refuse it.
  const isOwn = new URL(model.baseUrl).protocol === "http:" || model.software === "llamacpp";
  const mayCut = isOwn && model.contextLimit === null;
  const second = await ask(
    [QUESTION, assistantMessage(reply), ...answersTo(reply, mayCut ? LONG_PROMPT_WORDS : 0)],
    `That was the second turn of a test, so every episode would end in its second round. Try another ${flags.api}.`,
  );
  if (mayCut && second.ok) refuseIfCut(second.reply.usage.prompt);
  if (!second.ok)
    return "The second turn of a short test overflowed the model's context. Expect most episodes to do so.";
  // Counts that grow with the history are real, and then they must grow with the user's text too.
  const counted = reply.usage.prompt ?? Infinity;
  if (isOwn && model.api !== "chat" && (second.reply.usage.prompt ?? 0) > counted) {
    const content = `${"ready ".repeat(MORE_WORDS)}${QUESTION.content}`;
    const longer = await ask([{ role: "user", content }], otherApi);
    if (longer.ok && longer.reply.usage.prompt === counted) {
      throw new InputError(
        "The server drops the text of the user's messages, so the agent would never see the issue. Its chat " +
          `template does not take a message that is a list of parts. Give it one that does, or use ${flags.api} chat.`,
      );
    }
  }
  if (reply.tool_calls.length > 0) return undefined;
  return `The model answered a test request without calling its tool. Expect format errors. ${PARSER_ADVICE}`;
}

/** A server checks schemas before the model runs, so the reply itself is cut short. */
export async function probeTools(
  model: ChatModel,
  tools: readonly ToolDefinition[],
  signal: AbortSignal,
): Promise<string | undefined> {
  async function objection(to: readonly ToolDefinition[]): Promise<string | undefined> {
    const request = { messages: [QUESTION], tools: [...TOOLS, ...to], max_tokens: 16, oneOff: true };
    const completion = await model.complete(request, signal);
    return completion.ok
      ? undefined
      : (completion.refusal ?? "The request does not fit the model's context.");
  }

  const said = await objection(tools);
  if (said === undefined) return undefined;
  // What is refused without these tools too is not their fault.
  const anyway = await objection([]);
  if (said === anyway) return undefined;
  for (const tool of tools) {
    const alone = tools.length === 1 ? said : await objection([tool]);
    if (alone && alone !== anyway)
      return `The model's server refuses the tool ${tool.function.name}. ${alone}`;
  }
  return `The model's server refuses these ${tools.length} tools together. ${said}`;
}

function answersTo({ tool_calls }: ChatReply, words: number): ChatMessage[] {
  const answer = (index: number): string => `${"ready ".repeat(index === 0 ? words : 0)}Noted. Now say OK.`;
  if (tool_calls.length === 0) return [{ role: "user", content: answer(0) }];
  return tool_calls.map((call, index) => toolMessage(call, answer(index)));
}

/** A count far below any context's size is made up, and says nothing. */
function refuseIfCut(counted: number | null): void {
  if (counted === null || counted < 2000 || counted >= LONG_PROMPT_WORDS) return;
  throw new InputError(
    `The server read only ${counted} tokens of a prompt of over ${LONG_PROMPT_WORDS}, so the agent would lose the issue ` +
      "in mid-episode. Raise its context length: for Ollama, start it with OLLAMA_CONTEXT_LENGTH=65536.",
  );
}
