import { sumBy } from "es-toolkit/math/sumBy";
import { type Language, languageOf } from "../../instances/languages.ts";
import type { Hit } from "../../records/trial.ts";
import { identifierTerms } from "../index/identifiers.ts";
import { rangesOf } from "../index/repository.ts";
import type { Codebase } from "./codebase.ts";
import { HISTORY_SIGNALS, matchHistory } from "./history.ts";
import { readIssue } from "./issue.ts";
import { namedFiles, namedSymbols, shareOfNameIn } from "./mentions.ts";
import { sharedPhrases } from "./phrases.ts";
import { queriesOf } from "./queries.ts";
import { matchText } from "./text.ts";

/** What can point to a file, with the words that --explain uses. The model gives each a weight. */
export const SIGNALS = {
  text: "matches the issue",
  title: "matches the title",
  definition: "a definition matches the issue",
  title_definition: "a definition matches the title",
  prose: "matches the issue's prose",
  quoted: "matches the code that the issue quotes",
  path: "its path matches",
  title_name: "the title has the words of its name",
  names: "its definitions' names match",
  named_path: "the issue gives its path",
  named_module: "the issue names its module",
  traceback: "in the traceback",
  symbols: "defines names that the issue uses",
  title_symbol: "defines a name in the title",
  phrases: "shares phrases with the issue",
  branches: "has much logic",
  documentation: "is mostly docstrings and comments",
  size: "is long",
  aside: "outside the library",
  ...HISTORY_SIGNALS,
} as const;
export type Signal = keyof typeof SIGNALS;
export type Signals = Readonly<Record<Signal, number>>;

export interface Shortlist {
  /** The likeliest files by a rough sum of signals, each at its best definition. */
  readonly shortlist: readonly { readonly place: Hit; readonly signals: Signals }[];
  /** All the others, likeliest first. */
  rest(): Hit[];
}

const SHORTLIST = 25;

/** Most signals come from the index. Those that need a file's text or history are taken for the shortlist alone. */
export async function shortlistFiles(statement: string, codebase: Codebase): Promise<Shortlist> {
  const { files } = codebase;
  const languages = new Set(files.flatMap(({ path }) => languageOf(path) ?? []));
  const issue = readIssue(statement, languages);
  const queries = queriesOf(issue, codebase.name);
  const { signals, finer, bestDefinitions, lengths, rarityOf } = matchText(queries, files);
  const columns = Object.entries({
    ...signals,
    ...namedFiles(issue, files, languages),
    ...namedSymbols(issue, files, rarityOf),
  });

  const ranked = files
    .map((file, at) => {
      const matched = columns.reduce((sum, [, column]) => sum + (column[at] ?? 0), 0);
      const [size, aside] = [Math.log(10 + (lengths[at] ?? 0)) / 5, Number(ASIDE.test(file.path))];
      return { file, at, size, aside, matched, rough: matched + size - aside };
    })
    .sort((a, b) => Number(b.matched > 0) - Number(a.matched > 0) || b.rough - a.rough);
  const placeOf = ({ file, at }: (typeof ranked)[number]): Hit =>
    rangesOf(file)[bestDefinitions[at] ?? 0] ?? { path: file.path };

  const likeliest = ranked.slice(0, SHORTLIST).filter(({ matched }) => matched > 0);
  const contents = new Map<string, Buffer>();
  for await (const [{ path }, bytes] of codebase.readMany(likeliest.map(({ file }) => file)))
    contents.set(path, bytes);
  const sources = likeliest.map(({ file }) => contents.get(file.path) ?? Buffer.alloc(0));
  const phrases = sharedPhrases(issue, sources);
  const inTitle = new Set(identifierTerms(issue.title));
  const paths = likeliest.map(({ file }) => file.path);
  const history = Object.entries(matchHistory(issue.references, queries, paths, codebase.commits));
  return {
    shortlist: likeliest.map((entry, place) => {
      const indexed = Object.fromEntries(
        [...columns, ...Object.entries(finer)].map(([name, column]) => [name, column[entry.at]]),
      );
      const past = Object.fromEntries(history.map(([name, column]) => [name, column[place]]));
      const { size, aside } = entry;
      const source = sources[place]?.toString("latin1") ?? "";
      const read = { phrases: phrases[place], ...shapeOf(source, languageOf(entry.file.path)) };
      const title_name = shareOfNameIn(inTitle, entry.file.path);
      return {
        place: placeOf(entry),
        signals: { ...indexed, ...past, ...read, title_name, size, aside } as Signals,
      };
    }),
    rest: () => ranked.slice(likeliest.length).map(placeOf),
  };
}

/** Bugs live in logic. A file that is rich in documentation matches an issue's words without being at fault. */
function shapeOf(
  source: string,
  language: Language | undefined,
): Pick<Signals, "branches" | "documentation"> {
  const branches = source.match(BRANCH)?.length ?? 0;
  const comments: string[] = (language && source.match(language.syntax.comments)) ?? [];
  const documentation = sumBy(comments, ({ length }) => length);
  return { branches: Math.log1p(branches) / 4, documentation: documentation / (source.length + 1) };
}

const BRANCH =
  /\n[ \t]*(?:\} ?)?(?:(?:els?|else ?|return .{0,80}?)?(?:if|unless)|for|foreach|while|try|switch|match|when)\b/g;

/** Folders and files that by convention hold no part of the library itself. */
const ASIDE = new RegExp(
  [
    "(^|/)(docs?|examples?|tutorials?|galler(y|ies)|demos?|samples?|stories|website|playground)/",
    "(^|/)(bench(es|marks?)?|scripts?|fuzz|fixtures|(__)?mocks(__)?)/",
    "(^|/)(_?vendor(ed)?|extern(als?)?|third_party|deps)/",
    String.raw`(^|[/_-])test(s|ing)?[/_.-]|\.(config|stories)\.\w+$|^(tools/|bin/|setup\.py$)`,
  ].join("|"),
);
