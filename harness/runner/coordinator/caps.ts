import { sumBy } from "es-toolkit/math/sumBy";
import { InputError } from "../../../io/errors.ts";
import { type Pricing, pricesFor, type Spent, spentCost } from "../../../records/prices.ts";
import { partsOf } from "../../../records/spending.ts";
import type { Trial, TrialKey } from "../../../records/trial.ts";
import type { RunConfig } from "../config.ts";
import type { Experiment } from "../experiment/experiment.ts";

/** The caps count all that the run folder has spent, so that starting a command again cannot pass them. */
type Caps = Pick<RunConfig, "maxTokensTotal" | "maxCost">;

export function hasCap({ maxTokensTotal = Infinity, maxCost = Infinity }: Caps): boolean {
  return Math.min(maxTokensTotal, maxCost) < Infinity;
}

/** `pricing` must include the prices that the run remembers. */
export function checkCostCap({ maxCost }: Caps, { arms }: Experiment, pricing: Pricing): void {
  if (maxCost === undefined) return;
  const judged = arms.find(
    ({ identity, wrappers }) => identity.changes?.verifier && !wrappers?.verifier?.rates,
  );
  if (judged) {
    throw new InputError(
      `--max-cost cannot be kept, since the verifier of ${judged.identity.label} has no list price. Use --max-tokens-total.`,
    );
  }
  const unpriced = arms.find(({ model, identity }) => model && !model.rates && !pricesFor(identity, pricing));
  if (!unpriced) return;
  const where = unpriced.identity.changes?.model ? "its arm prices=0.2,0.8" : "--prices 0.2,0.8";
  throw new InputError(
    `--max-cost needs the prices of ${unpriced.model?.name}, which has no list price. Give ${where}, per million tokens.`,
  );
}

/** Counts what a run spends, and tells what more would fit under its caps. */
export interface Account {
  /** Cost is null if some of it is unknown. */
  read(): { tokens: number; cost: number | null };
  spend(spent: Spent): void;
  /** Takes a trial that has its episode, or has ended, for a sample of what its arm's trials cost. */
  sample(trial: Trial): void;
  /** Why no more may be spent, once that is so. */
  reached(): Error | undefined;
  /** The cap that these trials are likely to pass. It is "unknown" until each of their arms has a sample. */
  wouldPass(keys: readonly TrialKey[]): Error | "unknown" | undefined;
}

export function openAccount(earlier: readonly Spent[], caps: Caps, pricing: Pricing): Account {
  const { maxTokensTotal = Infinity, maxCost = Infinity } = caps;
  const amountOf = (parts: readonly Spent[]): Amount => ({
    tokens: sumBy(parts, ({ tokens }) => tokens.total ?? 0),
    cost: sumBy(parts, (part) => spentCost(part, pricing) ?? 0),
  });
  const isUnpriced = (spent: Spent): boolean => spentCost(spent, pricing) === null;
  const samples = new Map<string, Amount & { count: number }>();
  let total = amountOf(earlier);
  let costKnown = !earlier.some(isUnpriced);
  let unkeepable: InputError | undefined;

  function capAt({ tokens, cost }: Amount): string | undefined {
    if (tokens >= maxTokensTotal) return `--max-tokens-total ${maxTokensTotal}`;
    return cost >= maxCost ? `--max-cost ${maxCost}` : undefined;
  }

  return {
    read: () => ({ tokens: total.tokens, cost: costKnown && total.tokens > 0 ? total.cost : null }),
    spend(spent) {
      total = add(total, amountOf([spent]));
      costKnown &&= !isUnpriced(spent);
      if (hasCap(caps) && spent.tokens.total === null)
        unkeepable ??= new InputError(
          "The server reports no usage, so no cap can be kept. Leave the caps out.",
        );
      else if (maxCost < Infinity && isUnpriced(spent)) {
        const flag = spent.by === "retriever" ? "--retriever-prices" : "--prices";
        unkeepable ??= new InputError(
          `The ${spent.by ?? "agent"}'s model has no known price, so --max-cost cannot be kept. Give ${flag}.`,
        );
      }
    },
    sample(trial) {
      const { count, ...sum } = samples.get(trial.arm.label) ?? { ...NOTHING, count: 0 };
      samples.set(trial.arm.label, { ...add(sum, amountOf(partsOf(trial))), count: count + 1 });
    },
    reached() {
      const cap = capAt(total);
      return unkeepable ?? (cap ? new Error(`The run has reached ${cap}. Raise it to go on.`) : undefined);
    },
    wouldPass(keys) {
      if (!hasCap(caps)) return undefined;
      let likely = total;
      for (const { arm } of keys) {
        const sum = samples.get(arm);
        if (!sum) return "unknown";
        likely = add(likely, { tokens: sum.tokens / sum.count, cost: sum.cost / sum.count });
      }
      const cap = likely.tokens > maxTokensTotal || likely.cost > maxCost ? capAt(likely) : undefined;
      return cap
        ? new Error(`The next instance would likely take the run past ${cap}. Raise it to go on.`)
        : undefined;
    },
  };
}

interface Amount {
  readonly tokens: number;
  readonly cost: number;
}

const NOTHING: Amount = { tokens: 0, cost: 0 };

function add(a: Amount, b: Amount): Amount {
  return { tokens: a.tokens + b.tokens, cost: a.cost + b.cost };
}
