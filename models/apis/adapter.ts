import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { z } from "zod";
import type { Sampling } from "../../records/run.ts";
import { addCounts, type Tokens } from "../../records/usage.ts";
import type { Api, ChatMessage, ChatReply, ChatRequest, JsonObject } from "../chat.ts";

/** How one API spells a request and a reply. It knows nothing of HTTP, retries or refusals. */
export interface Adapter {
  readonly route: string;
  /** The messages and tools of a request. */
  conversation(request: ChatRequest): JsonObject;
  /** A conversation, whether we wrote it or a program did, with the run's settings over it. */
  withSettings(conversation: JsonObject, settings: RequestSettings): JsonObject;
  /** The answer that the server would have sent whole. It throws if the stream ended early. */
  assemble(events: readonly unknown[]): unknown;
  /** Ids and names of calls are as the server gave them, and empty if it gave none. */
  reply(json: unknown): ChatReply;
}

export interface RequestSettings extends Sampling {
  readonly stream: boolean;
  /** The chat API's name for the limit on a reply. */
  readonly limitField: "max_tokens" | "max_completion_tokens";
  readonly contextLimit: number | null;
  readonly oneOff: boolean;
}

/** Our fields over a program's. An object keeps the program's other keys, unless ours is of another `type`. */
export function merged(theirs: JsonObject, ours: JsonObject): JsonObject {
  const fields = Object.entries(ours).map(([key, value]) => {
    const held = theirs[key];
    const alike = isPlainObject(held) && isPlainObject(value) && (value.type ?? held.type) === held.type;
    return [key, alike ? merged(held, value) : value];
  });
  return { ...theirs, ...Object.fromEntries(fields) };
}

/** A list of objects in a body, which may lack it. */
export function objectsOf(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter((item) => isPlainObject(item)) : [];
}

/** Stands in the history for a message with nothing in it, which many servers refuse. */
export const NOTHING = "(empty)";

export const count = z.number().nonnegative().nullish().catch(null);
export const text = z.string().nullish().catch(null);

/** A message's own items, if they came from this API. */
export function itemsOf({ native }: ChatMessage, api: Api): JsonObject[] | undefined {
  return native?.api === api ? native.items : undefined;
}

/** Arguments as text, which some servers give as an object. */
export function argumentsText(written: unknown): string {
  return typeof written === "string" ? written : written == null ? "" : JSON.stringify(written);
}

export const HourWrites = z.object({ ephemeral_1h_input_tokens: count }).nullish().catch(null);

/** OpenRouter's fields of a reply's usage, in any API. */
export const Bill = z.object({
  cost: count,
  is_byok: z.boolean().nullish().catch(null),
  cost_details: z.object({ upstream_inference_cost: count }).nullish().catch(null),
});

/** With the user's own key to a provider, `cost` is only OpenRouter's fee. Without one, the details repeat it. */
export function billOf(usage: z.infer<typeof Bill> | null | undefined): number | null | undefined {
  const upstream = usage?.cost_details?.upstream_inference_cost;
  if (usage?.cost == null || !(usage.is_byok ?? (upstream ?? 0) > usage.cost)) return usage?.cost;
  return addCounts(usage.cost, upstream ?? null);
}

type Counts = { readonly [Field in keyof Tokens]?: number | null };

/** Makes one usage record of a server's counts, and leaves unknown what cannot be true. */
export function tokensOf(counts: Counts): Tokens {
  const { cached, cache_write, cache_write_1h, cost, total } = counts;
  // No prompt is empty, and none is smaller than its cached part.
  const prompt = counts.prompt && counts.prompt >= (cached ?? 0) ? counts.prompt : null;
  const written = prompt === null ? counts.completion || null : (counts.completion ?? null);
  // xAI and Gemini count thinking in the total, but not in the completion.
  const thinking = prompt !== null && written !== null && total ? Math.max(0, total - prompt - written) : 0;
  const completion = addCounts(written, thinking);
  return {
    prompt,
    completion,
    cached: prompt === null ? null : (cached ?? null),
    reasoning: (counts.reasoning || thinking || counts.reasoning) ?? null,
    total: addCounts(prompt, completion),
    ...(cache_write != null && { cache_write: prompt === null ? null : cache_write }),
    ...(cache_write_1h && prompt !== null && { cache_write_1h }),
    ...(cost != null && { cost }),
  };
}

/** The addresses of a message's images. The relay lets only `data:` ones through. */
export function imagesOf({ content }: ChatMessage): string[] {
  return Array.isArray(content) ? content.flatMap((part) => part.image_url?.url ?? []) : [];
}

/** The tool that a `tool_choice` of the chat API names. */
export function forcedTool(choice: ChatRequest["tool_choice"]): string {
  return z.object({ function: z.object({ name: z.string() }) }).parse(choice).function.name;
}
