import { sum } from "es-toolkit/math/sum";
import type { Snapshot, SnapshotFile } from "../../instances/git/snapshot.ts";
import type { Corpus } from "../index/scope.ts";
import type { Query } from "../retriever.ts";
import { chunksOf } from "./chunks.ts";
import type { VectorCache } from "./similarity.ts";

const CHARACTERS_PER_TOKEN = 4;
/** As users of a free key report them. */
const FREE_KEY = { tokensPerMinute: 100_000, tokensInAll: 10_000_000 };

/** What Jina's API is about to be sent for these queries, in words, or nothing if the cache has it all. */
export async function forecastTokens(
  queries: readonly Query[],
  corpusOf: (snapshot: Snapshot) => Promise<Corpus>,
  chunkSize: number,
  vectors: VectorCache,
  signal: AbortSignal,
): Promise<string | undefined> {
  const seen = new Set<string>();
  const lengths = new Map<string, number>();
  for (const { task, snapshot } of queries) {
    signal.throwIfAborted();
    const isNew = ({ path, id }: SnapshotFile): boolean =>
      seen.size < seen.add(`${task.repo} ${path} ${id}`).size;
    const texts = (await chunksOf(snapshot, await corpusOf(snapshot), chunkSize, isNew)).map(
      ({ text }) => text,
    );
    for (const [key, text] of await vectors.missing(task.repo, texts))
      lengths.set(task.repo + key, text.length);
  }
  if (lengths.size === 0) return undefined;
  const tokens = sum([...lengths.values()]) / CHARACTERS_PER_TOKEN;
  const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
  const allowance =
    tokens > FREE_KEY.tokensInAll
      ? `, and its allowance of ${short(FREE_KEY.tokensInAll)} would run out`
      : "";
  return (
    `jina has ${lengths.size} chunks to embed, about ${short(tokens)} tokens. ` +
    `On a free key that takes ${Math.ceil(tokens / FREE_KEY.tokensPerMinute)} min or more${allowance}.`
  );
}
