import { createRequire } from "node:module";
import { isGenerated, isTestFile, type Language, languageOf, PYTHON } from "../../instances/languages.ts";

/** Which of a project's files are searched. */
export interface Corpus {
  /** Its main language. */
  readonly language: Language;
  /** The user's `files=`, which overrides the language. */
  readonly glob?: string;
  includes(path: string): boolean;
}

/** Raise it when other files are searched, or they are split otherwise. Every revision that rests on them has it. */
export const CORPUS_VERSION = 2;

/** A Python project is searched as SWE-bench searches it. Any other is searched in every language that we know. */
export function corpusIn(language: Language, glob?: string): Corpus {
  if (language === PYTHON && glob === undefined) return { language, includes: inCorpus };
  if (glob === undefined) return { language, glob, includes: isOwnSource };
  // Most searches have no glob, and need not wait for it to load.
  const picomatch: typeof import("picomatch") = createRequire(import.meta.url)("picomatch");
  const matches = picomatch(glob, { dot: true, basename: !glob.includes("/") });
  return { language, glob, includes: (path) => matches(path) };
}

/** SWE-bench's corpus: Python files, less those with "test", "tests" or "testing" as a whole part of the path. */
export function inCorpus(path: string): boolean {
  return path.endsWith(".py") && !/(^|[ _/.])test(s|ing)?[ _/.]/i.test(path);
}

function isOwnSource(path: string): boolean {
  return languageOf(path) !== undefined && !isTestFile(path) && !isGenerated(path);
}
