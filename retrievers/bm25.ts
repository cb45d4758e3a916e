import { z } from "zod";
import type { Cache } from "../io/disk/cache.ts";
import type { Hit } from "../records/trial.ts";
import { corpusOf, FilesOption } from "./index/corpus.ts";
import { indexedFiles } from "./index/index.ts";
import { luceneTerms } from "./index/lucene.ts";
import { type IndexedFile, rangesOf } from "./index/repository.ts";
import { CORPUS_VERSION } from "./index/scope.ts";
import { type Bm25, countMatches, countsOf, scoreBm25 } from "./index/scoring.ts";
import type { Query, RetrieverKind } from "./retriever.ts";

/** SWE-bench's own baseline: whole files with their paths, ranked against the whole problem statement. */
export const bm25: RetrieverKind<{ k: number; files?: string }> = {
  options: z.object({ k: z.coerce.number().int().positive().default(2), files: FilesOption }),
  open: async ({ k, files }, { cache }) => ({
    revision: `2.${CORPUS_VERSION}`,
    cacheable: true,
    exactPaths: true,
    corpus: (snapshot) => corpusOf(snapshot, cache, files),
    retrieve: async (query) => ({ hits: await search(query, cache, k, files) }),
    rank: (query) => search(query, cache, Infinity, files),
  }),
};

/** Pyserini's defaults. */
const PARAMETERS: Bm25 = { k1: 0.9, b: 0.4, round: storedLength };
/** Lucene refuses a query with more distinct terms. */
const MOST_CLAUSES = 1024;

async function search({ task, snapshot }: Query, cache: Cache, k: number, glob?: string): Promise<Hit[]> {
  const files = await indexedFiles(snapshot, "lucene", cache, glob);
  const query = queryOf(task.problem_statement);
  const documents = files.map(({ pathTerms, definitions }) => [pathTerms, ...definitions]);
  const scores = scoreBm25(countMatches([...query.keys()], documents), query, PARAMETERS);
  return files
    .map((file, at) => ({ file, score: scores[at] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, k)
    .map(({ file, score }) => ({ ...bestPlace(file, query), score }));
}

/** The official script cuts a fifth off the statement until Lucene takes it. */
function queryOf(statement: string): Map<string, number> {
  const query = countsOf(luceneTerms(statement));
  if (query.size <= MOST_CLAUSES) return query;
  const characters = [...statement];
  return queryOf(characters.slice(0, Math.round(characters.length * 0.8)).join(""));
}

/** The official BM25 ranks files only. For ranges and snippets, we rank a file's definitions in the same way. */
function bestPlace(file: IndexedFile, query: Map<string, number>): Hit {
  const documents = file.definitions.map((definition) => [definition]);
  const scores = scoreBm25(countMatches([...query.keys()], documents), query, PARAMETERS);
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return (best > 0 && rangesOf(file)[scores.indexOf(best)]) || { path: file.path };
}

/** Lucene keeps a length in one byte: past 24, only the four leading bits of the rest. */
function storedLength(length: number): number {
  const rest = length - 24;
  const dropped = 28 - Math.clz32(rest);
  return rest < 16 ? length : 24 + ((rest >>> dropped) << dropped);
}
