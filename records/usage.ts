import { z } from "zod";

const count = z.number().nonnegative().nullable();

/**
 * Tokens as the server reported them. `cached` is part of `prompt` and `reasoning` is part of `completion`;
 * neither is added to `total` again. Unknown is null, never 0.
 */
export const Tokens = z.object({
  prompt: count,
  completion: count,
  cached: count,
  reasoning: count,
  total: count,
});
export type Tokens = z.infer<typeof Tokens>;

export const NO_TOKENS: Tokens = { prompt: 0, completion: 0, cached: 0, reasoning: 0, total: 0 };
export const UNKNOWN_TOKENS: Tokens = {
  prompt: null,
  completion: null,
  cached: null,
  reasoning: null,
  total: null,
};

export function addTokens(a: Tokens, b: Tokens): Tokens {
  return {
    prompt: addCounts(a.prompt, b.prompt),
    completion: addCounts(a.completion, b.completion),
    cached: addCounts(a.cached, b.cached),
    reasoning: addCounts(a.reasoning, b.reasoning),
    total: addCounts(a.total, b.total),
  };
}

/** A sum with an unknown part is unknown. */
export function addCounts(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : a + b;
}
