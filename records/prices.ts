import type { Tokens } from "./usage.ts";

/** Per million tokens. */
export interface Prices {
  readonly prompt: number;
  readonly completion: number;
  readonly cached: number;
}

/** Where the cached share is unknown, the whole prompt is charged in full. */
export function priceOf({ prompt, completion, cached }: Tokens, prices: Prices): number | null {
  if (prompt === null || completion === null) return null;
  const saved = (cached ?? 0) * (prices.prompt - prices.cached);
  return (prompt * prices.prompt - saved + completion * prices.completion) / 1e6;
}
