import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { openCheckouts } from "../../instances/git/checkouts.ts";
import { unlessAborted } from "../../io/abort.ts";
import { environmentFor } from "../programs/environment.ts";
import { named } from "../programs/fault.ts";
import { indexedCheckouts } from "../programs/index-cache.ts";
import { hostWorkspace, runIndexStep } from "../programs/workspace.ts";
import type { Query, Resources, Retrieval, Retriever } from "../retriever.ts";
import { firstFiles, type RetrieverRequest, readReply, unreadFieldWarner } from "./protocol.ts";
import { indexKeyOf, revisionOf } from "./revision.ts";
import { anchored, scriptsIn } from "./scripts.ts";

const positive = z.coerce.number().int().positive();
/** A timer cannot hold much more than this. */
const seconds = z.coerce.number().positive().max(2_000_000);
export const yesOrNo = z.union([z.boolean(), z.stringbool()], "expected true or false");

/** The options of `module`, `command` and `http`. */
export const LiveOptions = z.object({
  k: positive.optional(),
  checkout: yesOrNo.optional(),
  concurrency: positive.default(1),
  timeout: seconds.default(600),
  /** A command that is run once in each snapshot's checkout, before the first query. */
  index: z.string().optional(),
  index_timeout: seconds.default(3600),
  version: z.coerce.string().optional(),
  watch: z.string().optional(),
});
export type LiveOptions = z.infer<typeof LiveOptions>;

/** `version`, `watch` and `env` reach the identity through the revision, so that a change is noticed under one label. */
export const OPERATIONAL = ["concurrency", "timeout", "index_timeout", "version", "watch", "env"];

/**
 * Gets one reply. It ends soon after the signal aborts. What it throws ends a sentence that starts with the
 * retriever's name.
 */
export type Ask = (request: RetrieverRequest, signal: AbortSignal) => Promise<unknown>;

/** Puts a user's code behind its own limit on concurrency, its timeout and a checkout that it may spoil. */
export async function liveRetriever(
  ask: Ask,
  codeRevision: string,
  options: LiveOptions & { readonly env?: string },
  { cache, notify }: Resources,
  inject: unknown,
): Promise<Retriever> {
  const { k, checkout = true, concurrency, timeout, index } = options;
  const checkouts = openCheckouts(cache);
  const warnOfUnread = unreadFieldWarner(inject, notify);
  const limit = pLimit(concurrency);
  const scripts = index === undefined ? [] : scriptsIn(index, "index");
  const indexRevision = scripts.length > 0 && (await revisionOf("", scripts, {}, () => {}));
  const revision = indexRevision ? `${codeRevision}-${indexRevision}` : codeRevision;
  const key = [index, indexKeyOf(revision)];
  const env = environmentFor(options.env, cache);
  const indexed = indexedCheckouts(cache, key, (dir, signal) =>
    runIndexStep(hostWorkspace(dir, env), anchored(index ?? ""), options.index_timeout, signal),
  );

  async function askOnce({ task }: Query, dir: string | null, signal: AbortSignal): Promise<Retrieval> {
    signal.throwIfAborted();
    // Field by field, so that nothing else that the object may carry goes out.
    const { instance_id, repo, base_commit, problem_statement } = task;
    const request = { instance_id, repo, base_commit, problem_statement, checkout: dir };
    const late = AbortSignal.timeout(Math.ceil(timeout * 1000));
    try {
      const reply = await ask(request, AbortSignal.any([signal, late]));
      const found = readReply(reply, instance_id, k);
      warnOfUnread(reply, found);
      const inside = (path: string): string =>
        dir && path.startsWith(dir + sep) ? path.slice(dir.length + 1) : path;
      const hits = found.hits.map((hit) => ({ ...hit, path: inside(hit.path) }));
      return { ...found, hits: firstFiles(hits, k) };
    } catch (error) {
      signal.throwIfAborted();
      if (!late.aborted) throw error;
      throw new Error(`gave no answer in ${timeout} seconds. If it needs longer, raise its timeout= option`);
    }
  }

  async function askInCheckout(query: Query, signal: AbortSignal): Promise<Retrieval> {
    if (index === undefined) {
      if (!checkout) return askOnce(query, null, signal);
      return checkouts.lend(query.snapshot, signal, async (dir) =>
        askOnce(query, await realpath(dir), signal),
      );
    }
    const { path, release } = await indexed(query.snapshot, signal);
    return askOnce(query, path, signal).finally(release);
  }

  async function indexOnce({ snapshot }: Query, signal: AbortSignal): Promise<number> {
    const { seconds, release } = await indexed(snapshot, signal);
    await release();
    return seconds;
  }

  const inTurn =
    <T>(work: (query: Query, signal: AbortSignal) => Promise<T>) =>
    (query: Query, signal: AbortSignal): Promise<T> =>
      named(query, signal, unlessAborted(limit(work, query, signal), signal));
  return {
    revision,
    retrieve: inTurn(askInCheckout),
    index: index === undefined ? undefined : inTurn(indexOnce),
  };
}
