import { mean, median } from "../records/averages.ts";

/** How one list of files compares with one instance's gold files. */
export interface FileScore {
  /** Null for an empty list, which is left out of an arm's precision and lowers its share answered instead. */
  readonly precision: number | null;
  readonly recall: number;
  readonly f05: number;
}

export function scoreFiles(files: readonly string[], gold: readonly string[]): FileScore {
  const listed = new Set(files);
  const wanted = new Set(gold);
  const found = [...wanted].filter((path) => listed.has(path)).length;
  const precision = listed.size ? found / listed.size : null;
  const recall = found && found / wanted.size;
  return { precision, recall, f05: fScore(precision ?? 0, recall) };
}

/** With beta 0.5, as in the paper, precision weighs twice as much as recall. */
export function fScore(precision: number, recall: number, beta = 0.5): number {
  const denominator = beta ** 2 * precision + recall;
  return denominator && ((1 + beta ** 2) * precision * recall) / denominator;
}

/** An arm's scores over many instances. Null where there is nothing to average. */
export interface RetrievalSummary {
  readonly n: number;
  /** The share of instances with a non-empty list. Precision is the mean over those alone. */
  readonly answered: number | null;
  readonly precision: number | null;
  readonly recall: number | null;
  readonly f05: number | null;
  readonly f05_median: number | null;
  /** The share of instances with F0.5 at 0.8 or above. */
  readonly f05_high: number | null;
  /** The share whose first file is gold. */
  readonly hit_at_1: number | null;
}

export interface Listing {
  readonly files: readonly string[];
  readonly gold: readonly string[];
}

export function summariseRetrieval(listings: readonly Listing[]): RetrievalSummary {
  const scores = listings.map(({ files, gold }) => scoreFiles(files, gold));
  const f05 = scores.map((score) => score.f05);
  return {
    n: listings.length,
    answered: mean(scores.map((score) => Number(score.precision !== null))),
    precision: mean(scores.map((score) => score.precision)),
    recall: mean(scores.map((score) => score.recall)),
    f05: mean(f05),
    f05_median: median(f05),
    f05_high: mean(f05.map((value) => Number(value >= 0.8 - 1e-12))),
    hit_at_1: mean(
      listings.map(({ files: [first], gold }) => Number(first !== undefined && gold.includes(first))),
    ),
  };
}
