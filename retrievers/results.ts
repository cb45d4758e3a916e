import type { z } from "zod";
import type { Cache } from "../io/cache.ts";
import { hashOf } from "../io/hash.ts";
import type { ArmIdentity } from "../records/arm.ts";
import { RetrievalRecord } from "../records/trial.ts";
import type { Query } from "./retriever.ts";

/** What a retriever found and what that cost when it was found, before it is put into a prompt. */
export const Result = RetrievalRecord.omit({ files: true, context: true });
export type Result = z.infer<typeof Result>;

/** Arms that differ only in their label or their injection share results. A model's noise is kept by the repeat. */
export function resultKey({ retriever, options, revision, models }: ArmIdentity, query: Query): string {
  const { inject, budget, ...own } = options;
  const repeat = models.length > 0 ? query.trial.repeat : null;
  return hashOf({ retriever, options: own, revision, models, task: query.task, repeat });
}

/** A server that is set up better would give another list. */
const SERVERS_DOING = new Set(["retriever_unparsed_call", "retriever_context_overflow"]);

const underway = new Map<string, Promise<unknown>>();

/** The stored result, or else a fresh one, which is stored. A fault stores nothing. */
export function throughCache(cache: Cache, key: string, afresh: () => Promise<Result>): Promise<Result> {
  const lookUp = async (): Promise<Result> => {
    const stored = await cache.get("retrievals", key, Result);
    if (stored) return stored;
    const result = await afresh();
    if (!result.flags.some((flag) => SERVERS_DOING.has(flag))) await cache.put("retrievals", key, result);
    return result;
  };
  // Arms of one instance start together. The later one waits, so that both get the same list for one price.
  const turn = (underway.get(key) ?? Promise.resolve()).then(lookUp, lookUp);
  underway.set(key, turn);
  return turn.finally(() => {
    if (underway.get(key) === turn) underway.delete(key);
  });
}
