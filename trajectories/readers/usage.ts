import { z } from "zod";
import { addCounts, addTokens, NO_TOKENS, type Tokens } from "../../records/usage.ts";
import { maybe } from "./fields.ts";

/**
 * Parquet gives whole numbers as bigints, and some logs give numbers as text. Anything else spoils the usage
 * that holds it, which is then unknown: to pass over one part of a sum would give a wrong figure.
 */
export const Count = maybe(
  z
    .union([z.number(), z.bigint(), z.string().regex(/\d/)])
    .transform(Number)
    .pipe(z.number().nonnegative().max(Number.MAX_SAFE_INTEGER)),
);

export function usageOf(counts: { [Field in keyof Tokens]?: number | null }): Tokens {
  const [prompt, completion] = [counts.prompt ?? null, counts.completion ?? null];
  const parts = { cached: counts.cached ?? null, reasoning: counts.reasoning ?? null };
  return { ...counts, ...parts, prompt, completion, total: addCounts(prompt, completion) };
}

export function totalOf(usages: readonly Tokens[]): Tokens {
  return usages.reduce(addTokens, NO_TOKENS);
}

const PromptDetails = maybe(z.object({ cached_tokens: Count, cache_write_tokens: Count }));
const ReplyDetails = maybe(z.object({ reasoning_tokens: Count, thinking_tokens: Count }));
export const CacheWrites = maybe(z.object({ ephemeral_1h_input_tokens: Count }));

/** One call's usage, as the Chat Completions, Messages or Responses API spells it. */
export const Usage = z
  .object({
    prompt_tokens: Count,
    completion_tokens: Count,
    total_tokens: Count,
    prompt_tokens_details: PromptDetails,
    completion_tokens_details: ReplyDetails,
    input_tokens: Count,
    output_tokens: Count,
    input_tokens_details: PromptDetails,
    output_tokens_details: ReplyDetails,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    cache_creation: CacheWrites,
    cost: Count,
  })
  .transform((usage): Tokens => {
    const { input_tokens, cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
    const details = usage.prompt_tokens_details ?? usage.input_tokens_details;
    const reply = usage.completion_tokens_details ?? usage.output_tokens_details;
    const cache = (read ?? 0) + (written ?? 0);
    // Anthropic's input leaves out what was read from the cache or written to it.
    const counted = usage.prompt_tokens ?? addCounts(input_tokens ?? null, cache);
    // Older versions of LiteLLM put back what was read, but not what was written.
    const prompt = counted !== null && counted < cache ? counted + (written ?? 0) : counted;
    const said = usage.completion_tokens ?? usage.output_tokens;
    return usageOf({
      prompt,
      // Some servers count thinking in the total alone.
      completion: said && prompt ? Math.max(said, (usage.total_tokens ?? 0) - prompt) : said,
      cached: details?.cached_tokens ?? read,
      reasoning: reply?.reasoning_tokens ?? reply?.thinking_tokens,
      cache_write: written ?? details?.cache_write_tokens,
      cache_write_1h: usage.cache_creation?.ephemeral_1h_input_tokens,
      cost: usage.cost || undefined,
    });
  });
