import { sum } from "es-toolkit/math/sum";
import { type Pricing, pricesFor, pricingOf } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import { armsOf, type Measure } from "../../stats/arms.ts";
import { MEASURES, moneyAt } from "../figures/measures.ts";
import { listSome } from "../formats/numbers.ts";

/** The prices that a run is reported at, and what they do to its real bill. */
export interface RunPricing {
  readonly pricing: Pricing;
  readonly replaced_bill: number | null;
  readonly warnings: readonly string[];
}

/** Prices need a trial's tokens by kind. Where they would turn a known bill into an unknown one, the bill stays. */
export function pricingFor(stored: StoredRun, given: Pricing): RunPricing {
  const { trials } = stored;
  const asked = pricingOf(given, stored.pricing);
  const unpriced = { ...asked, prices: undefined };
  const countOf = (measure: Measure): number => trials.filter((trial) => measure(trial) !== null).length;
  const keepsBill = !!asked.prices && countOf(moneyAt(asked)) < countOf(moneyAt(unpriced));
  const pricing = keepsBill ? unpriced : asked;
  const bills = trials.flatMap(({ arm, episode, shared_with }) =>
    !shared_with && pricesFor(arm, pricing) ? (episode?.tokens.cost ?? []) : [],
  );
  const money = moneyAt(pricing);
  const beyond = armsOf(stored)
    .filter(
      ({ identity, trials }) =>
        pricesFor(identity, pricing) && trials.some(MEASURES.netTokens) && !trials.some(money),
    )
    .map(({ identity }) => identity.label);
  return {
    pricing,
    replaced_bill: bills.length > 0 ? sum(bills) : null,
    warnings: [
      keepsBill &&
        "The prices are not used, because the run states its costs and does not count its tokens by kind.",
      beyond.length > 0 &&
        `The prices do not apply to ${listSome(beyond)}: they need prompt, cached and completion tokens, and a price for each model.`,
    ].filter((warning) => typeof warning === "string"),
  };
}
