import type { ModelPrice, PriceOptions } from "@pydantic/genai-prices";
import { memoize } from "es-toolkit/function/memoize";
import { priceAtMost, priceOf, type Rates } from "../records/prices.ts";
import type { Tokens } from "../records/usage.ts";

/** One model's list prices, which may depend on the day and the hour. `at` is now, if left out. */
export interface PriceList {
  rates(at?: Date): Rates;
  /** The usage of one call, with its `list_cost`. A sum of calls may fall in the wrong tier. */
  price(usage: Tokens, at?: Date): Tokens;
}

/**
 * Finds a model by its name as a server or a log spells it, such as `openrouter/anthropic/claude-sonnet-4.5`.
 * At a provider's own address it has that provider's prices, and anywhere else its maker's.
 */
export type PriceTable = (name: string, baseUrl?: string, serviceTier?: unknown) => PriceList | undefined;

/** Prices by the time of day change on the hour or the half hour. */
const SLOT_MS = 30 * 60_000;

/** The table that ships inside @pydantic/genai-prices. Nothing is fetched. */
export async function openPriceTable(): Promise<PriceTable> {
  const { calcPrice } = await import("@pydantic/genai-prices");

  function find(name: string, baseUrl?: string, service_tier?: unknown): PriceList | undefined {
    const listing = readingsOf(name, baseUrl).find(([id, options]) => {
      const found = calcPrice({}, id, options);
      return found && isPerToken(found.model_price) && (options.providerApiUrl || isSame(id, found.model.id));
    });
    if (!listing) return undefined;
    const [id, options] = listing;
    const priceContext = typeof service_tier === "string" ? { service_tier } : undefined;
    const ratesIn = memoize((slot: number): Rates => {
      const found = calcPrice({}, id, { ...options, priceContext, timestamp: new Date(slot * SLOT_MS) });
      return ratesOf(found?.model_price ?? {});
    });
    const rates = (at?: Date): Rates => ratesIn(Math.floor((at?.getTime() || Date.now()) / SLOT_MS));
    return { rates, price: (usage, at) => withListCost(usage, rates(at)) };
  }

  const found = new Map<string, PriceList | undefined>();
  return (...query) => {
    const key = JSON.stringify(query);
    if (!found.has(key)) found.set(key, find(...query));
    return found.get(key);
  };
}

/** The ways to read a name, the likeliest first. What precedes a slash may be a provider, or only a gateway. */
function readingsOf(name: string, baseUrl?: string): [string, PriceOptions][] {
  const parts = name.split("/");
  const readings: [string, PriceOptions][] = baseUrl ? [[name, { providerApiUrl: baseUrl }]] : [];
  for (const [index, providerId] of parts.slice(0, -1).entries())
    readings.push([parts.slice(index + 1).join("/"), { providerId }]);
  const last = parts.at(-1) ?? "";
  return [
    ...readings,
    [last, {}],
    [last.replace(/(?<=claude.*\d)\.(?=\d)/, "-"), {}],
    [last, { providerId: "aws" }],
  ];
}

/** The table matches names loosely, and would take `deepseek-r1:7b`, a small model that learned from it, for R1. */
function isSame(name: string, listed: string): boolean {
  const marks = name.toLowerCase().match(/distill|gguf|awq|gptq|^ft:|\b[\d.]+b\b/g) ?? [];
  return marks.every((mark) => listed.toLowerCase().includes(mark));
}

function isPerToken({
  input_mtok,
  output_mtok,
  output_reasoning_mtok,
  requests_kcount,
}: ModelPrice): boolean {
  return input_mtok !== undefined && output_mtok !== undefined && !output_reasoning_mtok && !requests_kcount;
}

function ratesOf(prices: ModelPrice): Rates {
  const tiers = Object.values(prices).flatMap((price) => (typeof price === "object" ? price.tiers : []));
  const starts = [...new Set([0, ...tiers.map(({ start }) => start)])].sort((a, b) => a - b);
  return starts.flatMap((above) => {
    const at = (price: ModelPrice[string]): number | undefined =>
      typeof price === "object"
        ? (price.tiers.findLast(({ start }) => start <= above)?.price ?? price.base)
        : price;
    const [prompt, completion] = [at(prices.input_mtok), at(prices.output_mtok)];
    if (prompt === undefined || completion === undefined) return [];
    const writes = {
      cache_write: at(prices.cache_write_mtok),
      cache_write_1h: at(prices.cache_write_1h_mtok),
    };
    return [{ above, prompt, completion, cached: at(prices.cache_read_mtok) ?? prompt, ...writes }];
  });
}

function withListCost(usage: Tokens, rates: Rates): Tokens {
  const tier = rates.findLast(({ above }) => (usage.prompt ?? 0) > above) ?? rates[0];
  if (!tier) return usage;
  const list_cost = priceOf(usage, tier);
  const most = list_cost === null ? priceAtMost(usage, tier) : null;
  return { ...usage, list_cost, ...(most !== null && { list_cost_at_most: most }) };
}
