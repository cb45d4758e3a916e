import { withAttempts } from "../io/attempts.ts";
import { type ArmIdentity, usesChat } from "../records/arm.ts";
import { RETRIEVER_ERROR } from "../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../records/usage.ts";
import { locateHits } from "./paths.ts";
import { type Result, resultKey, throughCache } from "./results.ts";
import type { Query, Resources, Retrieval, Retriever } from "./retriever.ts";

/** Gets a query's result, or throws. `onAbandon` hears what each failed attempt had spent. */
export type Asker = (
  query: Query,
  signal: AbortSignal,
  onAbandon?: (spent: Tokens) => void,
) => Promise<Result>;

/** Asks once, unless the cache has the result and may serve it. */
export function askerOf(
  retriever: Retriever,
  identity: ArmIdentity,
  { cache, models, notify }: Resources,
): Asker {
  const afresh: Asker = async (query, signal, onAbandon) => {
    const spent: Tokens[] = [];
    try {
      return await ask(retriever, { ...query, onSpend: (tokens) => spent.push(tokens) }, signal);
    } catch (error) {
      if (spent.length > 0) onAbandon?.(spent.reduce(addTokens));
      throw error;
    }
  };
  // A recording must hold every call, and a replay must make every call.
  const taped = (models.record ?? models.replay) !== undefined && usesChat(identity);
  if (!retriever.cacheable || taped) return afresh;

  let told = identity.models.length === 0;
  return async (query, signal, onAbandon) => {
    let reused = true;
    const result = await throughCache(cache, resultKey(identity, query), () => {
      reused = false;
      return afresh(query, signal, onAbandon);
    });
    if (reused && !told)
      notify(
        `${identity.label} reuses lists from the cache. For new weights under an old name, give it version=.`,
      );
    told ||= reused;
    return result;
  };
}

/** Gives a fault its attempts, and then an empty list that is flagged. */
export function orEmpty(asker: Asker, { notify }: Resources): Asker {
  return async (query, signal, onAbandon) => {
    const started = performance.now();
    const result = await withAttempts(() => asker(query, signal, onAbandon), signal, 0);
    if (!("error" in result)) return result;
    notify(`${query.trial.arm} failed on ${query.task.instance_id}, so its list is empty: ${result.error}`);
    return { ...usageOf({ hits: [], flags: [RETRIEVER_ERROR] }, started), hits: [], missing: [] };
  };
}

async function ask(retriever: Retriever, query: Query, signal: AbortSignal): Promise<Result> {
  const started = performance.now();
  const found = await retriever.retrieve(query, signal);
  const usage = usageOf(found, started);
  if (retriever.exactPaths) return { hits: [...found.hits], missing: [], ...usage };
  return { ...(await locateHits(found.hits, query.snapshot)), ...usage };
}

function usageOf(found: Retrieval, started: number): Omit<Result, "hits" | "missing"> {
  return {
    tokens: found.tokens ?? NO_TOKENS,
    embedding_tokens: found.embedding_tokens === undefined ? 0 : found.embedding_tokens,
    turns: found.turns ?? null,
    seconds: (performance.now() - started) / 1000,
    flags: [...(found.flags ?? [])],
  };
}
