import { z } from "zod";
import type { Hit } from "../../records/trial.ts";
import { corpusOf } from "../corpus.ts";
import { splitDefinitions } from "../definitions.ts";
import type { Query, RetrieverKind } from "../retriever.ts";
import { analyse } from "./analyser.ts";

const K1 = 0.9;
const B = 0.4;

/** SWE-bench's own baseline: whole files, ranked against the whole problem statement. */
export const bm25: RetrieverKind<{ k: number }> = {
  options: z.object({ k: z.coerce.number().int().positive().default(2) }),
  open: async ({ k }) => ({ revision: "0", retrieve: async (query) => ({ hits: await search(query, k) }) }),
};

async function search({ task, snapshot }: Query, k: number): Promise<Hit[]> {
  const query = countsOf(task.problem_statement);
  const files = [];
  for await (const [{ path }, bytes] of snapshot.readMany(await corpusOf(snapshot))) {
    files.push({ path, bytes, text: `${path}\n${bytes}` });
  }
  return rank(files, query)
    .slice(0, k)
    .map(({ path, bytes, score }) => {
      const [best] = rank(splitDefinitions(bytes.toString()), query);
      return { path, score, ...(best && { start_line: best.start_line, end_line: best.end_line }) };
    });
}

function rank<T extends { text: string }>(items: T[], query: Map<string, number>): (T & { score: number })[] {
  const counts = items.map(({ text }) => countsOf(text));
  const lengths = counts.map((each) => [...each.values()].reduce((sum, count) => sum + count, 0));
  const average = lengths.reduce((sum, length) => sum + length, 0) / items.length;
  const scored = items.map((item) => ({ ...item, score: 0 }));
  for (const [term, weight] of query) {
    const df = counts.filter((each) => each.has(term)).length;
    const idf = Math.log(1 + (items.length - df + 0.5) / (df + 0.5));
    for (const [index, item] of scored.entries()) {
      const tf = counts[index]?.get(term) ?? 0;
      item.score += (weight * idf * tf) / (tf + K1 * (1 - B + (B * (lengths[index] ?? 0)) / average));
    }
  }
  return scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
}

function countsOf(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const term of analyse(text)) counts.set(term, (counts.get(term) ?? 0) + 1);
  return counts;
}
