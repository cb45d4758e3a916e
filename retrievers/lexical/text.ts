import { identifierTerms } from "../index/identifiers.ts";
import type { IndexedFile } from "../index/repository.ts";
import { countMatches, idf, relative, scoreBm25, TermCounter } from "../index/scoring.ts";
import type { Queries } from "./queries.ts";

export interface TextMatches {
  /** By file, as a share of the best file's score. */
  readonly signals: Record<
    "text" | "title" | "definition" | "title_definition" | "path" | "names",
    Float64Array
  >;
  /** These only rank the shortlist, and do not choose it. */
  readonly finer: Record<"prose" | "quoted", Float64Array>;
  /** By file, which of its definitions matches best. */
  readonly bestDefinitions: readonly number[];
  /** By file, the number of its terms. */
  readonly lengths: readonly number[];
  /** From about 1 for a name that only one file uses, to 0 for one that all do. */
  rarityOf(name: string): number;
}

/** BM25 of the issue and of its title, against files, single definitions, paths and the names that files define. */
export function matchText(
  { title, whole, prose, quoted }: Queries,
  files: readonly IndexedFile[],
): TextMatches {
  const terms = [...whole.keys()];
  const [byFile, byDefinition] = [new TermCounter(terms), new TermCounter(terms)];
  for (const { pathTerms, definitions } of files) {
    byFile.add(pathTerms);
    for (const definition of definitions) {
      byDefinition.add(pathTerms);
      byDefinition.add(definition, byFile);
      byDefinition.endDocument();
    }
    byFile.endDocument();
  }
  const [inFiles, inDefinitions] = [byFile.counts(), byDefinition.counts()];
  const inPaths = countMatches(
    terms,
    files.map(({ pathTerms }) => [pathTerms]),
  );
  const inNames = countMatches(
    terms,
    files.map(({ names }) => [names]),
  );

  const definition = bestByFile(scoreBm25(inDefinitions, whole, DEFINITIONS), files);
  const frequencies = new Map(terms.map((term, at) => [term, inFiles.frequencies[at] ?? 0]));
  return {
    signals: {
      text: relative(scoreBm25(inFiles, whole, FILES)),
      title: relative(scoreBm25(inFiles, title, FILES)),
      definition: relative(definition.scores),
      title_definition: relative(bestByFile(scoreBm25(inDefinitions, title, DEFINITIONS), files).scores),
      path: relative(scoreBm25(inPaths, whole, { k1: 0.5, b: 0.5 })),
      names: relative(scoreBm25(inNames, whole, { k1: 1.2, b: 0.5 })),
    },
    finer: {
      prose: relative(scoreBm25(inFiles, prose, FILES)),
      quoted: relative(scoreBm25(inFiles, quoted, FILES)),
    },
    bestDefinitions: definition.definitions,
    lengths: inFiles.lengths,
    rarityOf(name) {
      const frequency = frequencies.get(identifierTerms(name).at(-1) ?? "");
      return frequency === undefined ? 0 : idf(frequency, files.length) / Math.log(files.length + 1);
    },
  };
}

const FILES = { k1: 1, b: 0.6 };
const DEFINITIONS = { k1: 1.2, b: 0.75 };

/** Fixes are mostly made in functions, so another kind of definition must match better to be the one shown. */
const OUTSIDE_FUNCTIONS = 0.7;

function bestByFile(
  byDefinition: Float64Array,
  files: readonly IndexedFile[],
): { scores: Float64Array; definitions: number[] } {
  const scores = new Float64Array(files.length);
  let next = 0;
  const definitions = files.map((file, at) => {
    let shown = 0;
    let best = 0;
    file.definitions.forEach(({ kind }, definition) => {
      const score = byDefinition[next++] ?? 0;
      const claim = kind === "function" ? score : score * OUTSIDE_FUNCTIONS;
      if (claim > best) shown = definition;
      best = Math.max(best, claim);
      scores[at] = Math.max(scores[at] ?? 0, score);
    });
    return shown;
  });
  return { scores, definitions };
}
