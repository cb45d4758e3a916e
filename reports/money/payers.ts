import { sumBy } from "es-toolkit/math/sumBy";
import { mapValues } from "es-toolkit/object/mapValues";
import { pick } from "es-toolkit/object/pick";
import { episodeCost, type Pricing, priceOf, retrievalCost } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import type { Trial } from "../../records/trial.ts";
import { groupBy } from "../../stats/arms.ts";
import { abandonedPart } from "../../stats/metrics.ts";

/** What one model spent for one agent, a verifier or a retriever. The sums are of what is known. */
export interface Payer {
  /** The arm's label, for imported results that name no agent. */
  readonly agent: string;
  readonly model: string | null;
  readonly episodes: number;
  readonly tokens: number | null;
  /** The share of prompt tokens that were read from the cache. */
  readonly cached: number | null;
  readonly cost: number | null;
}

interface Charge extends Pick<Payer, "agent" | "model" | "tokens" | "cost"> {
  readonly trial: Trial;
  readonly prompt: number | null;
  readonly cached: number | null;
}

/** The costliest first. Shared episodes count once and abandoned attempts count too, so they add up to the bill. */
export function payersOf(stored: StoredRun, pricing: Pricing): Payer[] {
  const charges = stored.trials.flatMap((trial) => chargesOf(trial, stored, pricing));
  const payers = [...groupBy(charges, ({ agent, model }) => JSON.stringify([agent, model])).values()].map(
    (own): Payer => {
      const total = (field: "tokens" | "cost"): number | null =>
        own.some((charge) => charge[field] !== null) ? sumBy(own, (charge) => charge[field] ?? 0) : null;
      const counted = own.filter(({ cached }) => cached !== null);
      const prompt = sumBy(counted, (charge) => charge.prompt ?? 0);
      return {
        agent: own[0].agent,
        model: own[0].model,
        episodes: new Set(own.map(({ trial }) => trial)).size,
        tokens: total("tokens"),
        cached: prompt ? sumBy(counted, ({ cached }) => cached ?? 0) / prompt : null,
        cost: total("cost"),
      };
    },
  );
  return payers.sort((a, b) => (b.cost ?? 0) - (a.cost ?? 0) || (b.tokens ?? 0) - (a.tokens ?? 0));
}

function chargesOf(trial: Trial, { run }: StoredRun, pricing: Pricing): Charge[] {
  const { arm, episode, retrieval, shared_with } = trial;
  const setup = arm.setup ?? trial.origin?.setup ?? run.setup;
  const agent = episode?.agent ?? setup?.agent.name ?? arm.label;
  const model = episode?.models?.[0]?.name ?? setup?.model?.name ?? null;
  const charge = (
    by: Pick<Charge, "agent" | "model">,
    { total, prompt, cached }: Trial["abandoned_tokens"],
    cost: number | null,
  ): Charge => ({ ...by, trial, tokens: total, prompt, cached, cost });
  const charges: Charge[] = [];
  for (const part of [shared_with ? null : trial, abandonedPart(trial)]) {
    if (!part?.episode) continue;
    const { episode } = part;
    const verifier = { agent: "verifier", model: String(arm.changes?.verifier) };
    const others = [
      ...(episode.models?.slice(1) ?? []).map(
        ({ name, tokens }) => [{ agent, model: name }, tokens] as const,
      ),
      ...(episode.verifier_tokens ? [[verifier, episode.verifier_tokens] as const] : []),
    ];
    const whole = charge({ agent, model }, episode.tokens, episodeCost(part, pricing));
    const parts = others.map(([by, tokens]) =>
      charge(by, tokens, whole.cost === null ? null : priceOf(tokens)),
    );
    const own = mapValues(pick(whole, ["tokens", "prompt", "cached", "cost"]), (all, field) =>
      all === null ? null : Math.max(0, all - sumBy(parts, (part) => part[field] ?? 0)),
    );
    charges.push({ ...whole, ...own }, ...parts);
  }
  if (retrieval?.tokens.total && !retrieval.shared) {
    const by = { agent: arm.retriever, model: arm.models.find(({ role }) => role === "chat")?.name ?? null };
    charges.push(charge(by, retrieval.tokens, retrievalCost(trial, pricing)));
  }
  return charges;
}
