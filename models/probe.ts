import { z } from "zod";
import { InputError } from "../io/errors.ts";
import type { ChatModel } from "./chat.ts";
import { RequestRejectedError, ServerUnavailableError } from "./http.ts";
import { defineTool, hasUnparsedCall } from "./messages.ts";

const PARSER_ADVICE =
  "vLLM needs --enable-auto-tool-choice and the model's own --tool-call-parser, SGLang needs " +
  "--tool-call-parser, and llama.cpp needs --jinja.";

/**
 * Asks for one tool call, to find out before a run whether the server can deliver them. Returns a warning
 * if the model simply made none, and throws an InputError if the server is at fault.
 */
export async function probeToolCalls(
  model: ChatModel,
  maxTokens: number | null,
  signal: AbortSignal,
): Promise<string | undefined> {
  const request = {
    messages: [{ role: "user", content: "Call the report_ready tool now, with ready set to true." } as const],
    tools: [defineTool("report_ready", "Reports that you are ready.", z.object({ ready: z.boolean() }))],
    // A server that refuses the limit on replies would make an overflow of every trial.
    max_tokens: Math.max(1024, maxTokens ?? 0),
  };
  const completion = await model.complete(request, signal).catch((error: unknown) => {
    if (error instanceof ServerUnavailableError) throw new InputError(`${error.message}. Check its log.`);
    if (!(error instanceof RequestRejectedError)) throw error;
    const advice = /temperature/.test(error.message) ? "Give --temperature default." : PARSER_ADVICE;
    throw new InputError(`${error.message} ${advice}`);
  });
  if (!completion.ok)
    throw new InputError(
      `The model's context has no room for a reply of ${request.max_tokens} tokens. Raise it, or lower --max-output-tokens (for codegrep, max_tokens=).`,
    );
  if (hasUnparsedCall(completion.reply)) {
    throw new InputError(
      `The model wrote a tool call, but the server passed it on as text. ${PARSER_ADVICE}`,
    );
  }
  if (completion.reply.tool_calls.length > 0) return undefined;
  return `The model answered a test request without calling its tool. Expect format errors. ${PARSER_ADVICE}`;
}
