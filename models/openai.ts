import { z } from "zod";
import { InputError } from "../io/errors.ts";
import type { Sampling } from "../records/run.ts";
import { addCounts, type Tokens } from "../records/usage.ts";
import type { ChatModel, ChatReply, ChatRequest } from "./chat.ts";
import { callServer, type Endpoint, RequestRejectedError } from "./http.ts";

/** A chat model on any OpenAI-compatible server. */
export function openAiChat(endpoint: Endpoint, model: string, sampling: Sampling): ChatModel {
  return {
    async complete(request, signal) {
      const body = bodyOf(request, model, sampling, endpoint);
      const parse = (json: unknown): ChatReply => replyOf(Response.parse(json), request.messages.length);
      try {
        return { ok: true, reply: await callServer(endpoint, "/chat/completions", { body, parse, signal }) };
      } catch (error) {
        if (error instanceof RequestRejectedError && error.overflow)
          return { ok: false, stop: "context_overflow" };
        throw error;
      }
    },
  };
}

/** The fields of a request that we write, and the flag that sets each. */
const OWN_FIELDS = new Map([
  ["model", "--model"],
  ["temperature", "--temperature"],
  ["top_p", "--top-p"],
  ["max_tokens", "--max-output-tokens"],
  ["max_completion_tokens", "--max-output-tokens"],
  ["messages", null],
  ["tools", null],
  ["stream", null],
]);

/** Such a field would stand in the setup and never be sent. */
export function refuseOwnFields(extra: Sampling["extra"]): void {
  for (const [field, flag] of OWN_FIELDS) {
    if (field in extra)
      throw new InputError(`--extra-body cannot set "${field}". ${flag ? `Use ${flag}` : "Leave it out"}.`);
  }
}

function bodyOf(request: ChatRequest, model: string, sampling: Sampling, endpoint: Endpoint): object {
  const { max_tokens, temperature, tools, ...rest } = request;
  // OpenAI's newer models refuse the old name, and Ollama knows only the old one.
  const isOpenAi = /(^|\.)openai\.(azure\.)?com$/.test(new URL(endpoint.baseUrl).hostname);
  return {
    ...sampling.extra,
    ...rest,
    model,
    tools: tools?.length ? tools : undefined,
    temperature: temperature ?? sampling.temperature ?? undefined,
    top_p: sampling.top_p ?? undefined,
    [isOpenAi ? "max_completion_tokens" : "max_tokens"]: max_tokens ?? sampling.max_tokens ?? undefined,
  };
}

const count = z.number().nonnegative().nullish().catch(null);
const text = z.string().nullish().catch(null);

const Choice = z.object({
  // "abort" and "error" are the server giving up, which is no reply of the model's.
  finish_reason: text.refine((reason) => reason !== "abort" && reason !== "error"),
  message: z.object({
    content: z.union([z.string(), z.array(z.object({ text }))]).nullish(),
    reasoning: text,
    reasoning_content: text,
    tool_calls: z
      .array(z.object({ id: text, function: z.object({ name: text, arguments: z.unknown().optional() }) }))
      .nullish(),
  }),
});

const Response = z.object({
  choices: z.tuple([Choice], z.unknown()),
  usage: z
    .object({
      prompt_tokens: count,
      completion_tokens: count,
      reasoning_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
      completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
    })
    .nullish(),
  timings: z.object({ cache_n: count }).nullish(),
});
type Response = z.infer<typeof Response>;

function replyOf(response: Response, turn: number): ChatReply {
  const [{ message, finish_reason }] = response.choices;
  const { content } = message;
  const ids = new Set<string>();
  return {
    content: Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? ""),
    reasoning: message.reasoning || message.reasoning_content || null,
    tool_calls: (message.tool_calls ?? []).map((call, index) => {
      // Every call must be answered by its id, and some servers give none, or one for all.
      const id = call.id && !ids.has(call.id) ? call.id : `call_${turn}_${index}`;
      ids.add(id);
      const written = call.function.arguments ?? "";
      const name = call.function.name || "unnamed";
      return { id, name, arguments: typeof written === "string" ? written : JSON.stringify(written) };
    }),
    finish_reason: finish_reason ?? null,
    usage: usageOf(response),
  };
}

function usageOf({ usage, timings }: Response): Tokens {
  const prompt = usage?.prompt_tokens ?? null;
  const completion = usage?.completion_tokens ?? null;
  return {
    prompt,
    completion,
    cached: usage?.prompt_tokens_details?.cached_tokens ?? timings?.cache_n ?? null,
    reasoning: usage?.completion_tokens_details?.reasoning_tokens ?? usage?.reasoning_tokens ?? null,
    total: addCounts(prompt, completion),
  };
}
