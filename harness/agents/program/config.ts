import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { z } from "zod";
import { codeOf, InputError } from "../../../io/errors.ts";
import { describeIssues } from "../../../io/read/rows.ts";
import { readYaml } from "../../../io/read/yaml.ts";
import { didYouMean } from "../../../io/suggest.ts";
import { Api } from "../../../models/chat.ts";

/** It must not start with a slash, which Aider takes for a command. */
const PROMPT = `The root of a repository is {workdir}, and you start there. Resolve this issue in it:

<issue_description>
{issue}
</issue_description>
{context}
The tests for this issue are taken care of, so change only the code that is not tests. There is no network.`;

/** A key with nothing after it is as good as absent. */
const blankIsAbsent = (value: unknown): unknown => (value === "" ? undefined : value);
const text = z.string().trim().min(1, "is empty");
const list = z.preprocess(
  (value) => (typeof value === "string" ? [value].filter(Boolean) : value),
  z.array(text).default([]),
);
/** So that "true" or "none" is not taken for a file's name. */
const place = z.string().regex(/^prompt$|[./]/, 'expected "prompt", or a path such as AGENTS.md or ./skills');

const Install = z.strictObject({
  conda: list,
  pip: list,
  npm: list,
  files: list,
  script: z.string().trim().default(""),
  as_of: z.preprocess(blankIsAbsent, z.iso.date("expected a date such as 2026-01-31").optional()),
});

const Fields = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z0-9][\w.-]*$/i, "expected ASCII letters, digits, dots, hyphens and underscores"),
  version: text,
  api: z.preprocess(
    blankIsAbsent,
    z.enum(Api.options, `expected one of ${Api.options.join(", ")}`).default("chat"),
  ),
  install: z.preprocess(blankIsAbsent, Install.prefault({})),
  env: z.preprocess(blankIsAbsent, z.record(z.string().regex(/^[a-z_]\w*$/i), z.string()).default({})),
  tool_calls: z.stringbool("expected true or false").default(true),
  prompt: text
    .refine(
      (prompt) => prompt.includes("{issue}") && prompt.includes("{context}"),
      "must hold {issue} and {context}",
    )
    .default(PROMPT),
  /** These two are as in `Agent`. */
  instructions: list.pipe(z.array(place)).transform((paths) => (paths.length === 1 ? paths[0] : paths)),
  skills: z.preprocess(blankIsAbsent, place.optional()),
  /** A script that points the program at the MCP server at $MCP_URL. It comes before `run`, in arms with tools. */
  mcp: text.optional(),
  run: text,
});

/** How to install a command-line agent and how to run it. */
export interface ProgramConfig extends z.infer<typeof Fields> {
  /** The contents of `install.files`, by their names in the bundle. */
  readonly files: ReadonlyMap<string, Buffer>;
}

export async function readProgramConfig(path: string): Promise<ProgramConfig> {
  // Every value stays text, so that version 1.10 is not read as 1.1.
  const fields = await readYaml(path, "agent file", { schema: "failsafe" });
  if (!isPlainObject(fields))
    throw new InputError(`${path} must hold "key: value" lines, with at least name, version and run.`);
  const result = Fields.safeParse(fields);
  if (!result.success) throw new InputError(`${path}: ${problemOf(result.error)}`);
  const files = new Map<string, Buffer>();
  for (const file of result.data.install.files) {
    if (files.has(basename(file)))
      throw new InputError(`${path} lists two files named ${basename(file)}. Rename one.`);
    const bytes = await readFile(resolve(dirname(path), file)).catch((error: unknown) => {
      const remedy =
        codeOf(error) === "EISDIR"
          ? "List its files, or pack it."
          : `Paths start at ${dirname(resolve(path))}.`;
      throw new InputError(
        `${path} lists ${file}, which cannot be read as a file (${codeOf(error)}). ${remedy}`,
      );
    });
    files.set(basename(file), bytes);
  }
  return { ...result.data, files };
}

/** A misspelt key comes first, since it explains a missing one. */
function problemOf(error: z.ZodError): string {
  const unknown = error.issues.find((issue) => issue.code === "unrecognized_keys");
  if (!unknown) return `${describeIssues(error)}.`;
  const [key = ""] = unknown.keys;
  const known = Object.keys((unknown.path.length ? Install : Fields).shape);
  const hint = didYouMean(key, known) || ` The keys there are: ${known.join(", ")}.`;
  return `there is no key "${[...unknown.path, key].join(".")}".${hint}`;
}
