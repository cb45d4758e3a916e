/** What the project knows about one programming language. */
export interface Language {
  readonly name: string;
  /** The endings of its source files, the usual one first. */
  readonly endings: readonly [string, ...string[]];
  /** The names of its test files, for those that lie outside a folder of tests. */
  readonly tests: RegExp;
  /** The programs that build or run its code, with spaces between them. */
  readonly runners: string;
  /** The name, less its ending, of a file that stands for its folder. */
  readonly folderFile?: string;
  readonly syntax: Syntax;
}

/**
 * Enough to find definitions in code that is indented in the usual way. All but `comments` are tried at a line's
 * first character. The groups that `types` or `functions` capture make up the definition's name.
 */
export interface Syntax {
  readonly types: RegExp;
  readonly functions: RegExp;
  /** A line that belongs to the definition below it, such as a comment or an annotation. */
  readonly leads: RegExp;
  /** A line that belongs to the statement above it, however little it is indented. */
  readonly continues?: RegExp;
  readonly comments: RegExp;
}

const { raw } = String;

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(patterns.join("|"), "y");
}

const MODIFIERS = raw`(?:[a-z]+(?:\([\w: ]+\))? ){0,5}`;
const NOT_CONTROL = raw`(?!(?:if|else|for|foreach|while|switch|catch|try|do|return|new|await)\b)`;
/** Parameters that a body follows, which tells a definition from a call or a declaration. */
const WITH_BODY = raw`[ \t]*\([^;{]{0,1000}\{`;

const BRACES = {
  leads: anyOf("//", raw`/\*`, raw`@(?!\w+ \w)`, raw`#\[`),
  continues: anyOf(raw`[{})\]]`, raw`where\b`),
  comments: /\/\*[\s\S]*?\*\/|(?<!:)\/\/.*/g,
};

const C_LIKE: Syntax = {
  ...BRACES,
  types: anyOf(
    raw`(?:template ?<.{0,200}> )?${MODIFIERS}(?:class|struct|union|interface|enum|record) (?:[A-Z_]{4,} (?=\w))?(\w+)[^;(){=]{0,300}\{`,
  ),
  functions: anyOf(raw`${NOT_CONTROL}(?:[^\n;=(){}#]{0,200}[ \t*&])?(?:(\w+)::)?(~?\w+)${WITH_BODY}`),
  // Also a template's parameters, a label, and a return type on a line of its own.
  leads: anyOf(BRACES.leads.source, raw`\[`, raw`template\b[^{;\n]*\n`, raw`[\w \t*&:]+\r?\n`),
  continues: anyOf(BRACES.continues.source, raw`#[ \t]*(?:if|el|endif|pragma)`),
};

const ECMASCRIPT: Syntax = {
  ...BRACES,
  types: anyOf(raw`${MODIFIERS}(?:class|interface|enum|namespace) (?!extends\b)([\w$]+)`),
  functions: anyOf(
    raw`(?:[\w$.]+ = )?${MODIFIERS}function[ *]+([\w$]+)`,
    raw`${MODIFIERS}(?:[\w$]+\.){0,5}([\w$]+)(?:: [^\n=]{1,100} =| =|:) (?:async )?(?:function\b|(?:\([^()]{0,1000}\)(?:: [^\n=]{1,100})?|\w+) =>)`,
    raw`${NOT_CONTROL}${MODIFIERS}[*#]?(?!function\b)([\w$]+)(?:<.{1,100}>)?\([^()]{0,1000}\)(?:: [^\n;{]{1,100})? \{`,
  ),
};

/** For a language with braces, whose definitions each start with a keyword. */
function byKeywords(types: string, functions: string): Syntax {
  return {
    ...BRACES,
    types: anyOf(raw`${MODIFIERS}(?:${types}) (\w+)`),
    functions: anyOf(raw`${MODIFIERS}(?:${functions}) &?(?:<.{1,100}?> )?(?:\w+\.)?(\w+)`),
  };
}

export const PYTHON: Language = {
  name: "Python",
  endings: ["py"],
  tests: /^(test_.*|.*_tests?|tests?|conftest)\.py$/,
  runners: "pytest py.test tox nox nosetests django-admin sphinx-build pylint",
  folderFile: "__init__",
  syntax: {
    types: anyOf(raw`class[ \t]+([^\s(:[]+)`),
    functions: anyOf(raw`(?:async[ \t]+)?def[ \t]+([^\s(:[]+)`),
    leads: anyOf("[#@]"),
    comments: /"""[\s\S]*?"""|#.*/g,
  },
};

export const LANGUAGES: readonly Language[] = [
  PYTHON,
  {
    name: "JavaScript",
    endings: ["js", "jsx", "mjs", "cjs", "vue", "svelte"],
    tests: /[._-](test|spec)\.\w+$/,
    runners: "node npm npx yarn pnpm bun jest mocha vitest karma",
    folderFile: "index",
    syntax: ECMASCRIPT,
  },
  {
    name: "TypeScript",
    endings: ["ts", "tsx", "mts", "cts"],
    tests: /[._-](test|spec)(-d)?\.\w+$/,
    runners: "tsc tsx ts-node deno",
    folderFile: "index",
    syntax: ECMASCRIPT,
  },
  {
    name: "Go",
    endings: ["go"],
    tests: /_test\.go$/,
    runners: "go",
    syntax: {
      ...BRACES,
      types: anyOf(raw`type (\w+)`),
      functions: anyOf(raw`func (?:\((?:\w+ )?\*?(\w+)[^)\n]*\) )?(\w+)`),
      continues: anyOf(BRACES.continues.source, raw`\w+:\r?\n`),
    },
  },
  {
    name: "Rust",
    endings: ["rs"],
    tests: /^tests?\.rs$|_tests?\.rs$/,
    runners: "cargo rustc",
    folderFile: "mod",
    syntax: {
      ...BRACES,
      types: anyOf(
        raw`${MODIFIERS}(?:struct|enum|union|trait|mod(?= \w+ \{)) (\w+)`,
        raw`(?:unsafe )?impl\b(?:.{0,200} for|<.{0,200}?>)? &?(?:\w+::)*(\w+)`,
      ),
      functions: anyOf(raw`${MODIFIERS}(?:"C" )?(?:fn|macro_rules!) (\w+)`),
    },
  },
  {
    name: "Java",
    endings: ["java"],
    tests: /(Tests?|IT)\.java$/,
    runners: "java javac mvn mvnw mvnd gradle gradlew ant",
    syntax: C_LIKE,
  },
  {
    name: "Ruby",
    endings: ["rb", "rake"],
    tests: /^test_|_(test|spec)\.rb$/,
    runners: "ruby bundle rspec rake",
    syntax: {
      types: anyOf(raw`(?:class|module) (?:\w+::)*([A-Z]\w*)`),
      functions: anyOf(raw`${MODIFIERS}def (?:self\.)?(\w+|[^\s(]+)`),
      leads: anyOf("#"),
      continues: anyOf(raw`[})\]]`, raw`(?:end|rescue|else|ensure)\b`),
      comments: /#(?!\{).*/g,
    },
  },
  {
    name: "PHP",
    endings: ["php"],
    tests: /Test\.php$/,
    runners: "php phpunit composer",
    syntax: byKeywords("class|interface|trait|enum", "function"),
  },
  {
    name: "C",
    endings: ["c", "h"],
    tests: /^tests?[_.-]|[_-]tests?\.c$/,
    runners: "make cc gcc clang",
    syntax: C_LIKE,
  },
  {
    name: "C++",
    endings: ["cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    tests: /^tests?[_.-]|[_-](unit)?tests?\.\w+$/,
    runners: "cmake ctest ninja g++ clang++",
    syntax: C_LIKE,
  },
  { name: "C#", endings: ["cs"], tests: /Tests?\.cs$/, runners: "dotnet", syntax: C_LIKE },
  {
    name: "Kotlin",
    endings: ["kt"],
    tests: /Tests?\.kt$/,
    runners: "kotlinc",
    syntax: byKeywords("class|interface|object", "fun"),
  },
  {
    name: "Scala",
    endings: ["scala"],
    tests: /(Test|Spec|Suite)\.scala$/,
    runners: "sbt",
    syntax: byKeywords("class|trait|object|enum", "def"),
  },
  {
    name: "Swift",
    endings: ["swift"],
    tests: /Tests?\.swift$/,
    runners: "swift",
    syntax: byKeywords("class(?! func)|struct|enum|protocol|extension|actor", "func"),
  },
];

const BY_ENDING = new Map(
  LANGUAGES.flatMap((language) => language.endings.map((ending) => [ending, language])),
);

/** Undefined for a file that is not source code. */
export function languageOf(path: string): Language | undefined {
  const dot = path.lastIndexOf(".");
  return dot < 0 ? undefined : BY_ENDING.get(path.slice(dot + 1));
}

/** A path less its ending. A file that stands for its folder, such as `__init__.py`, gives the folder. */
export function moduleOf(path: string): string {
  const language = languageOf(path);
  if (!language) return path;
  const stem = path.slice(0, path.lastIndexOf("."));
  const slash = Math.max(stem.lastIndexOf("/"), stem.lastIndexOf("\\"));
  return slash >= 0 && stem.slice(slash + 1) === language.folderFile ? stem.slice(0, slash) : stem;
}

export function languageNamed(name: string | undefined): Language | undefined {
  return LANGUAGES.find((language) => language.name === name);
}

/** The language that most of a project's own source files are in, tests aside. Python wins a tie. */
export function mainLanguage(paths: readonly string[]): Language {
  const counts = new Map<Language, number>();
  for (const path of paths) {
    const language = languageOf(path);
    if (language && !isTestFile(path) && !isGenerated(path) && !BUNDLED.test(path))
      counts.set(language, (counts.get(language) ?? 0) + 1);
  }
  return LANGUAGES.reduce((most, each) => ((counts.get(each) ?? 0) > (counts.get(most) ?? 0) ? each : most));
}

/** Folders that often hold other projects' code or a web page's scripts, but not always. */
const BUNDLED = /(^|\/)(c?extern(als?)?|deps|_?static|docs?)\//;

const TEST_FOLDER = /(^|\/)(tests?|testing|specs?|__tests__|__snapshots__|testdata|e2e)\//i;

/** A test, or data that only tests use. */
export function isTestFile(path: string): boolean {
  return (
    TEST_FOLDER.test(path) || (languageOf(path)?.tests.test(path.slice(path.lastIndexOf("/") + 1)) ?? false)
  );
}

const GENERATED =
  /(^|\/)(vendor|node_modules|third_party|dist|generated|single_include)\/|[._-](min|pb|pb2|gen|generated|amalgamated)\.\w+$/;

/** By its path alone: built by a program, or copied from another project. */
export function isGenerated(path: string): boolean {
  return GENERATED.test(path);
}

const DOCUMENTATION =
  /\.(mdx?|markdown|rst|txt|adoc|asciidoc|rdoc)$|(^|\/)((docs?|man|changelogs?|\.changeset)\/|(readme|change(s|log)|news|history|authors)(\.[^/]*)?$)/i;
const BUILD_FILE = /(^|\/)(CMakeLists|requirements[^/]*)\.txt$/;

/** A page of a manual, a changelog or the like. Source code never is, wherever it lies. */
export function isDocumentation(path: string): boolean {
  return DOCUMENTATION.test(path) && !BUILD_FILE.test(path) && !languageOf(path);
}
