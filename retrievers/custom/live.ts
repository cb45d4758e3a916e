import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { openCheckouts } from "../../instances/checkouts.ts";
import { unlessAborted } from "../../io/abort.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import type { Query, Resources, Retrieval, Retriever } from "../retriever.ts";
import { firstFiles, type RetrieverRequest, readReply } from "./protocol.ts";

const positive = z.coerce.number().int().positive();

/** The options of `module`, `command` and `http`. */
export const LiveOptions = z.object({
  k: positive.optional(),
  checkout: z.union([z.boolean(), z.stringbool()], "expected true or false").optional(),
  concurrency: positive.default(1),
  /** In seconds. A timer cannot hold much more than this. */
  timeout: z.coerce.number().positive().max(2_000_000).default(600),
  version: z.coerce.string().optional(),
  watch: z.string().optional(),
});
export type LiveOptions = z.infer<typeof LiveOptions>;

/** `version` and `watch` reach the identity through the revision, so that a change is noticed under one label. */
export const OPERATIONAL = ["concurrency", "timeout", "version", "watch", "env"];

/**
 * Gets one reply. It ends soon after the signal aborts. What it throws ends a sentence that starts with the
 * retriever's name.
 */
export type Ask = (request: RetrieverRequest, signal: AbortSignal) => Promise<unknown>;

/** Puts a user's code behind its own limit on concurrency, its timeout and a checkout that it may spoil. */
export function liveRetrieve(
  ask: Ask,
  { k, checkout = true, concurrency, timeout }: LiveOptions,
  { cache }: Resources,
): Retriever["retrieve"] {
  const checkouts = openCheckouts(cache);
  const limit = pLimit(concurrency);

  async function askOnce(
    { task, trial }: Query,
    dir: string | null,
    signal: AbortSignal,
  ): Promise<Retrieval> {
    signal.throwIfAborted();
    // Field by field, so that nothing else that the object may carry goes out.
    const { instance_id, repo, base_commit, problem_statement } = task;
    const request = { instance_id, repo, base_commit, problem_statement, checkout: dir };
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), timeout * 1000);
    try {
      const found = readReply(await ask(request, AbortSignal.any([signal, late.signal])), instance_id);
      const inside = (path: string): string =>
        dir && path.startsWith(dir + sep) ? path.slice(dir.length + 1) : path;
      return {
        ...found,
        hits: firstFiles(
          found.hits.map((hit) => ({ ...hit, path: inside(hit.path) })),
          k,
        ),
      };
    } catch (error) {
      signal.throwIfAborted();
      const problem = late.signal.aborted
        ? `gave no answer in ${timeout} seconds. If it needs longer, raise its timeout= option`
        : messageOf(error).replace(/\.$/, "");
      throw new (error instanceof InputError ? InputError : Error)(`The retriever ${trial.arm} ${problem}.`);
    } finally {
      clearTimeout(timer);
    }
  }

  return (query, signal) => {
    const withCheckout = (): Promise<Retrieval> =>
      checkouts.lend(query.snapshot, signal, async (dir) => askOnce(query, await realpath(dir), signal));
    return unlessAborted(limit(checkout ? withCheckout : () => askOnce(query, null, signal)), signal);
  };
}
