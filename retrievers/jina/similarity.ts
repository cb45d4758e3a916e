import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { chunk } from "es-toolkit/array/chunk";
import { unzip } from "es-toolkit/array/unzip";
import { memoize } from "es-toolkit/function/memoize";
import pLimit from "p-limit";
import { withLock } from "../../io/disk/lock.ts";
import { InputError } from "../../io/errors.ts";
import type { Embedder, TextRole } from "../../models/embedding/embedder.ts";
import { slugOf } from "../../records/arm.ts";
import { addCounts } from "../../records/usage.ts";
import type { Resources } from "../retriever.ts";
import { openVectorStore, vectorKey } from "./vector-store.ts";

export interface VectorCache {
  /** The cosine of each passage with the query, and the tokens spent on the texts that the cache did not have. */
  similarity(
    repo: string,
    query: string,
    passages: readonly string[],
    signal: AbortSignal,
  ): Promise<{ scores: number[]; tokens: number | null }>;
  /** Those of the passages that have no vector yet. */
  missing(repo: string, passages: readonly string[]): Promise<Texts>;
}

/** Texts by their keys. */
type Texts = ReadonlyMap<string, string>;

const PROGRESS_MS = 30_000;

/** One model's vectors of a text differ by rounding, from machine to machine, and by no more. */
const SAME_WEIGHTS = 0.999;

/**
 * The cache's folder for this model. Other weights may be served under its name one day, so each folder holds the
 * vector of a fixed text, and serves only a model that still gives that vector.
 */
export async function vectorsFolder(
  embedder: Embedder,
  { cache, signal }: Pick<Resources, "cache" | "signal">,
): Promise<string> {
  const first = join(cache.dir, "embeddings", `${slugOf(embedder.name)}-${embedder.identity}`);
  const [text, key] = ["Hello", vectorKey("query Hello")];
  const [now = new Float32Array()] = (await embedder.embed([text], "query", signal)).vectors;
  const isSame = (then: Float32Array): boolean =>
    then.length === now.length && (dot(then, now) > SAME_WEIGHTS || isDeepStrictEqual(then, now));
  const find = async (): Promise<string> => {
    for (let number = 1; ; number++) {
      const root = number === 1 ? first : `${first}-${number}`;
      const store = openVectorStore(join(root, "check"));
      await store.refresh();
      if (!store.has(key)) return store.add([key], [now]).then(() => root);
      if (store.map([key], isSame)[0]) return root;
    }
  };
  return withLock(`${first}.lock`, find, signal);
}

/** Embeds each distinct text once, and stores each batch as it arrives. `concurrency` is in requests. */
export function openVectorCache(
  embedder: Embedder,
  root: string,
  concurrency: number,
  notify: Resources["notify"],
): VectorCache {
  const dirOf = (repo: string): string => join(root, slugOf(repo));
  const storeOf = memoize((repo: string) => openVectorStore(dirOf(repo)));
  const requests = pLimit(concurrency);

  async function embedMissing(
    repo: string,
    texts: Texts,
    role: TextRole,
    signal: AbortSignal,
  ): Promise<number | null> {
    const store = storeOf(repo);
    // In order of length, so that a server pads little and the texts that are too long fall together.
    const missing = [...texts].filter(([key]) => !store.has(key)).sort((a, b) => a[1].length - b[1].length);
    const faults: unknown[] = [];
    let tokens: number | null = 0;
    let [done, toldAt] = [0, Date.now()];
    const embedBatch = async (batch: typeof missing): Promise<void> => {
      if (faults.length > 0) return;
      signal.throwIfAborted();
      const [keys, texts] = unzip(batch);
      const embedded = await embedder.embed(texts, role, signal);
      await store.add(keys, embedded.vectors);
      tokens = addCounts(tokens, embedded.tokens);
      done += batch.length;
      if (done === missing.length || Date.now() - toldAt < PROGRESS_MS) return;
      toldAt = Date.now();
      notify(`Embedded ${done} of ${missing.length} new chunks of ${repo}`);
    };
    const batches = chunk(missing, embedder.batchSize);
    // After a fault no request starts, but those under way are paid for, so they are awaited and kept.
    await requests.map(batches, (batch) => embedBatch(batch).catch((error: unknown) => faults.push(error)));
    if (faults.length > 0) throw faults[0];
    return tokens;
  }

  const missing: VectorCache["missing"] = async (repo, passages) => {
    const store = storeOf(repo);
    await store.refresh();
    return new Map(
      passages.map((text) => [passageKey(text), text] as const).filter(([key]) => !store.has(key)),
    );
  };

  const similarity: VectorCache["similarity"] = async (repo, query, passages, signal) => {
    const store = storeOf(repo);
    const queryKey = vectorKey(`query ${query}`);
    const keys = passages.map(passageKey);
    const embedAll = async (): Promise<number | null> => {
      await store.refresh();
      const distinct = new Map(keys.map((key, index) => [key, passages[index] ?? ""]));
      return addCounts(
        await embedMissing(repo, new Map([[queryKey, query]]), "query", signal),
        await embedMissing(repo, distinct, "passage", signal),
      );
    };
    await store.refresh();
    // Two commits share most of their chunks, so queries on one repository take turns, across processes too.
    const isComplete = [queryKey, ...keys].every(store.has);
    const tokens = isComplete ? 0 : await withLock(`${dirOf(repo)}.lock`, embedAll, signal);

    const [target = new Float32Array()] = store.map([queryKey], (vector) => vector.slice());
    const scores = store.map(keys, (vector) => {
      if (vector.length !== target.length) {
        throw new InputError(
          `The server of ${embedder.name} changed its model during the run. Start a new run.`,
        );
      }
      return dot(vector, target);
    });
    return { scores, tokens };
  };

  return { similarity, missing };
}

function passageKey(text: string): string {
  return vectorKey(`passage ${text}`);
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}
