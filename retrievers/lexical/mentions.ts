import { type Language, moduleOf } from "../../instances/languages.ts";
import { identifierTerms } from "../index/identifiers.ts";
import type { IndexedFile } from "../index/repository.ts";
import type { Issue } from "./issue.ts";

/** By file, how plainly the issue names it: as a path, as a module, or in a traceback, where deeper is better. */
export function namedFiles(
  issue: Issue,
  files: readonly IndexedFile[],
  languages: ReadonlySet<Language>,
): Record<"named_path" | "named_module" | "traceback", Float64Array> {
  const find = finderOf(files);
  const endings = [...languages].flatMap((language) => language.endings);
  const upToEnding = new RegExp(`^.*\\.(?:${endings.join("|")})\\b`);
  const said = `${issue.title}\n${issue.prose}`;
  const votes = (named: readonly number[][], weightOf = (_place: number) => 1): Float64Array => {
    const scores = new Float64Array(files.length);
    for (const [place, matches] of named.entries()) {
      // A name that fits several files is shared among them.
      for (const file of matches)
        scores[file] = Math.max(scores[file] ?? 0, weightOf(place) / matches.length);
    }
    return scores;
  };
  const code = issue.code.replace(IMPORT, "");
  const paths = (`${said}\n${code}`.match(/[\w./\\-]+/g) ?? []).flatMap(
    (word) => upToEnding.exec(word) ?? [],
  );
  // Not those in its code, which imports whatever it needs to show the bug.
  const dotted = said.replace(/::|[\\/#]/g, ".");
  const modules = (dotted.match(DOTTED) ?? []).map((name) => {
    // `pkg.module.Class.method` names the longest start of it that is a module.
    const parts = name.split(".").slice(0, 10);
    const starts = parts.slice(1).map((_, dropped) => find(parts.slice(0, parts.length - dropped)));
    return starts.find((matches) => matches.length > 0) ?? [];
  });
  // A file is often named after its class, which people mention without its package.
  const classes = said.match(CODE_IN_PROSE)?.join(" ").match(NAME) ?? [];
  const frames = issue.frames.map(({ path }) => find(partsOf(path))).filter((matches) => matches.length > 0);
  const deepestFirst = [...new Map(frames.reverse().map((matches) => [matches[0], matches])).values()];
  return {
    named_path: votes(paths.map((path) => find(partsOf(path)))),
    named_module: votes([...modules, ...classes.map((name) => find([name]))]),
    traceback: votes(deepestFirst, (depth) => 1 / (1 + depth)),
  };
}

/** By file, how many of the issue's names it defines. A rare name that few files define counts most. */
export function namedSymbols(
  issue: Issue,
  files: readonly IndexedFile[],
  rarityOf: (name: string) => number,
): Record<"symbols" | "title_symbol", Float64Array> {
  const inTitle = new Set(issue.title.match(NAME));
  const asCode = codeNames(issue);
  const definers = new Map([...inTitle, ...asCode].map((name) => [name, new Set<number>()]));
  for (const [file, { definitions }] of files.entries()) {
    for (const { name } of definitions) definers.get(name.slice(name.lastIndexOf(".") + 1))?.add(file);
  }
  const [sums, best] = [new Float64Array(files.length), new Float64Array(files.length)];
  for (const [name, owners] of definers) {
    const weight = owners.size && rarityOf(name) / Math.sqrt(owners.size);
    for (const file of owners) {
      if (asCode.has(name)) sums[file] = (sums[file] ?? 0) + weight;
      if (inTitle.has(name)) best[file] = Math.max(best[file] ?? 0, weight);
    }
  }
  return { symbols: sums.map(Math.log1p), title_symbol: best };
}

/** The names that the issue writes as code. */
export function codeNames({ title, prose, code }: Issue): Set<string> {
  const quoted = `${title}\n${prose}`.match(CODE_IN_PROSE) ?? [];
  return new Set(`${quoted.join(" ")} ${code}`.match(NAME));
}

/** The share of the words of a file's name that are among the terms that were `said`. */
export function shareOfNameIn(said: ReadonlySet<string>, path: string): number {
  const name = moduleOf(path).split("/").at(-1) ?? "";
  const words = identifierTerms(name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " "));
  return words.filter((word) => said.has(word)).length / (words.length || 1);
}

/** An example imports whatever it needs to show the bug, and most languages import by path. */
const IMPORT = /^\s*(#\s*include|import|require)\b.*|\brequire\(.*/gm;
const NAME = /[A-Za-z_]\w*/g;
const DOTTED = /\b[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+/g;
/** In backticks, dotted, called, in snake or camel case, or capitalised within a sentence. */
const CODE_IN_PROSE = /`[^`\n]+`|\b\w+(?:\.\w+)+|\b\w+\(|\b\w*(?:_|[a-z][A-Z])\w*|(?<=[a-z,] )[A-Z]\w+/g;

function partsOf(path: string): string[] {
  return moduleOf(path).split(/[\\/]+/);
}

/** Finds the files whose paths end most like the given one. Another project's `utils.py` is told by its folder. */
function finderOf(files: readonly IndexedFile[]): (parts: readonly string[]) => number[] {
  // `Shop::LineItem` is the usual name for shop/line_item.rb.
  const fold = (part: string): string => part.toLowerCase().replace(/[_-]/g, "");
  const byName = new Map<string | undefined, { file: number; own: string[] }[]>();
  for (const [file, { path }] of files.entries()) {
    const own = partsOf(path).map(fold);
    const namesakes = byName.get(own.at(-1)) ?? [];
    namesakes.push({ file, own });
    byName.set(own.at(-1), namesakes);
  }
  return (written) => {
    const parts = written.map(fold);
    let longest = 0;
    let found: number[] = [];
    for (const { file, own } of byName.get(parts.at(-1)) ?? []) {
      const most = Math.min(own.length, parts.length);
      let shared = 1;
      while (shared < most && own.at(-1 - shared) === parts.at(-1 - shared)) shared++;
      if (shared < Math.min(2, most) || shared < longest) continue;
      if (shared > longest) found = [];
      longest = shared;
      found.push(file);
    }
    return found;
  };
}
