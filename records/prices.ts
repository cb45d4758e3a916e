import { z } from "zod";
import type { ArmIdentity } from "./arm.ts";
import type { Trial } from "./trial.ts";
import { addCounts, chargeOf, listCostOf, type Tokens } from "./usage.ts";

const price = z.number().nonnegative();

/** Per million tokens. A cache write costs what the prompt does, and one for an hour what any write does, if left out. */
export const Prices = z.object({
  prompt: price,
  completion: price,
  cached: price,
  cache_write: price.optional(),
  cache_write_1h: price.optional(),
});
export type Prices = z.infer<typeof Prices>;

/** A model's list prices in US dollars. A call is priced by the last tier whose `above` its prompt exceeds. */
export const Rates = z.array(Prices.extend({ above: z.number() }));
export type Rates = z.infer<typeof Rates>;

/** The prices that the user gave, each for one model, and prices.json. */
export const Pricing = z.object({
  /** Of the run's own model. */
  prices: Prices.optional(),
  /** The name of that model, by which a retriever is known to use it too. */
  pricedModel: z.string().optional(),
  retrieverPrices: Prices.optional(),
  /** By label, for the arms that have `prices=`. */
  armPrices: z.record(z.string(), Prices).optional(),
  /** By model, the list prices that the run used. They are only a record: each reply was priced when it came. */
  listPrices: z.record(z.string(), Rates).optional(),
});
export type Pricing = z.infer<typeof Pricing>;

/** Where an amount comes from: prices that the user gave, the server's bill, or list prices. */
export type Basis = "given" | "billed" | "list";

/** What tokens cost at the given prices, or else as billed, or else at list price. Null is unknown. */
export function priceOf(tokens: Tokens, prices?: Prices): number | null {
  if (!prices) return chargeOf(tokens) ?? listCostOf(tokens);
  const { prompt, completion, cached, cache_write = 0, cache_write_1h = 0 } = tokens;
  if (prompt === null || completion === null) return null;
  const write = prices.cache_write ?? prices.prompt;
  const surcharges = [
    [cached, prices.cached - prices.prompt],
    [cache_write, write - prices.prompt],
    [cache_write_1h, (prices.cache_write_1h ?? write) - write],
  ] as const;
  let cost = prompt * prices.prompt + completion * prices.completion;
  for (const [count, surcharge] of surcharges) {
    if (count === null && surcharge !== 0 && prompt > 0) return null;
    cost += (count ?? 0) * surcharge;
  }
  return cost / 1e6;
}

/** The same where the cached share is known, and otherwise the price with nothing cached. */
export function priceAtMost(tokens: Tokens, prices?: Prices): number | null {
  return priceOf({ ...tokens, cached: tokens.cached ?? 0 }, prices);
}

/** Each model's prices from the first source that has them. Those of a run of another model are passed over. */
export function pricingOf(...sources: readonly (Pricing | undefined)[]): Pricing {
  const given = sources.filter((source) => source !== undefined);
  const pricedModel = given.find((source) => source.pricedModel !== undefined)?.pricedModel;
  const ofModel = given.filter((source) => (source.pricedModel ?? pricedModel) === pricedModel);
  const merged = <T>(tables: (Record<string, T> | undefined)[]): Record<string, T> | undefined =>
    tables.some(Boolean) ? Object.assign({}, ...tables.reverse()) : undefined;
  return {
    prices: ofModel.find((source) => source.prices)?.prices,
    pricedModel,
    retrieverPrices: ofModel.find((source) => source.retrieverPrices)?.retrieverPrices,
    armPrices: merged(given.map((source) => source.armPrices)),
    listPrices: merged(given.map((source) => source.listPrices)),
  };
}

/** Who made a call, if not the agent. A verifier that has the agent's model counts as the agent. */
export const Spender = z.enum(["retriever", "verifier"]);
export type Spender = z.infer<typeof Spender>;

/** Tokens that were paid for, by the agent unless it says otherwise. Each model has its own prices. */
export interface Spent {
  readonly tokens: Tokens;
  readonly by?: Spender;
  readonly arm?: ArmIdentity;
}

/** The prices that the user gave for the model of an arm's agent, retriever or verifier. They price no other. */
export function pricesFor(arm: ArmIdentity | undefined, pricing: Pricing, by?: Spender): Prices | undefined {
  const { prices, pricedModel, retrieverPrices, armPrices = {} } = pricing;
  if (by === "verifier") return undefined;
  if (by === "retriever") {
    // In a run with no agent's model, --prices can mean only the retriever's.
    const isPriced = ({ role, name }: ArmIdentity["models"][number]): boolean =>
      role === "chat" && name === (pricedModel ?? name);
    return retrieverPrices ?? (!arm || arm.models.some(isPriced) ? prices : undefined);
  }
  if (arm && Object.hasOwn(armPrices, arm.label)) return armPrices[arm.label];
  // An arm's own server may have another model, though the arm names none.
  const own = arm?.changes?.model ?? arm?.setup?.model?.name;
  return own === undefined || own === pricedModel ? prices : undefined;
}

/** What a cap counts: the cost, or the most that it can be where only the cached share is unknown. */
export function spentCost({ tokens, by, arm }: Spent, pricing: Pricing): number | null {
  const prices = pricesFor(arm, pricing, by);
  if (prices) return priceAtMost(tokens, prices);
  return priceOf(tokens) ?? tokens.list_cost_at_most ?? null;
}

export function retrievalCost({ arm, retrieval }: Trial, pricing: Pricing): number | null {
  return retrieval ? priceOf(retrieval.tokens, pricesFor(arm, pricing, "retriever")) : 0;
}

export function episodeCost({ arm, episode }: Trial, pricing: Pricing): number | null {
  if (!episode) return null;
  const prices = pricesFor(arm, pricing);
  let cost = priceOf(episode.tokens, prices);
  for (const tokens of prices ? ofOtherModels(episode) : []) {
    const asAgents = priceAtMost(tokens, prices);
    cost = addCounts(addCounts(cost, asAgents && -asAgents), priceOf(tokens));
  }
  return cost;
}

/** The episode and the retriever's chat tokens. Embeddings are not priced. */
export function trialCost(trial: Trial, pricing: Pricing): number | null {
  return addCounts(episodeCost(trial, pricing), retrievalCost(trial, pricing));
}

/** The bases of the known amounts in these trials. There are several if their models were priced in different ways. */
export function basesOf(trials: readonly Trial[], pricing: Pricing): Basis[] {
  const bases = new Set<Basis>();
  for (const { arm, episode, retrieval } of trials) {
    const parts = [
      [episode?.tokens, pricesFor(arm, pricing)],
      ...ofOtherModels(episode).map((tokens) => [tokens, undefined] as const),
      [retrieval?.tokens, pricesFor(arm, pricing, "retriever")],
    ] as const;
    for (const [tokens, prices] of parts) {
      if (!tokens || tokens.total === 0 || priceOf(tokens, prices) === null) continue;
      bases.add(prices ? "given" : tokens.cost == null ? "list" : "billed");
    }
  }
  return [...bases].sort();
}

/** The parts of an episode's tokens that other models than the agent's spent: a verifier's, or a sub-agent's in a log. */
function ofOtherModels(episode: Trial["episode"]): Tokens[] {
  const others = episode?.models?.slice(1).map(({ tokens }) => tokens) ?? [];
  return episode?.verifier_tokens ? [...others, episode.verifier_tokens] : others;
}
