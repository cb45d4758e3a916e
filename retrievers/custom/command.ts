import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { z } from "zod";
import { InputError } from "../../io/errors.ts";
import type { RetrieverKind } from "../retriever.ts";
import { environmentFor } from "./environment.ts";
import { LiveOptions, liveRetrieve, OPERATIONAL } from "./live.ts";
import { openPrograms } from "./program.ts";
import { isFile, pythonFiles, revisionOf } from "./revision.ts";

const Options = LiveOptions.extend({ run: z.string(), env: z.string().optional() });

/** Any program that answers each line of JSON on its input with one on its output. */
export const command: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  operational: OPERATIONAL,
  async open(options, resources) {
    const { cache, notify } = resources;
    const revision = await revisionOf(`"${options.run}"`, scriptsIn(options.run), options, notify);
    const env = environmentFor(options.env, cache);
    const { ask, close } = openPrograms({
      argv: ["/bin/sh", "-c", options.run],
      env,
      answersOn: 1,
      log: notify,
    });
    return { revision, retrieve: liveRetrieve(ask, options, resources), close };
  },
};

const SCRIPT = /\.(py|[cm]?[jt]s|sh|bash|rb|pl|lua|php|go|jl|r|jar)$/i;
const SETTINGS = /\.(ya?ml|toml)$/i;

/**
 * The files of code and settings that a command names. Other files are left out, since they may be its output.
 * The program starts only when first asked, as it may load a model, so a mistyped name is caught here.
 */
function scriptsIn(run: string): string[] {
  const words = (run.match(/(?:"[^"]*"|'[^']*'|[^\s"';&|<>()])+/g) ?? []).map((word) =>
    word
      .replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
      .replace(/^--?[\w-]+=/, "")
      .replace(/^~(?=\/)/, homedir()),
  );
  const [program = "", first = ""] = words.filter((word) => !/^(\w+=|exec$)/.test(word));
  // Anything more than plain words is for the shell to make sense of.
  if (!/[$`;&|(*?\\]|PATH=/.test(run)) {
    const places = program.includes("/") ? [""] : (process.env.PATH ?? "").split(delimiter);
    if (!places.some((dir) => isFile(join(dir, program)))) {
      throw new InputError(`command: there is no program "${program}". Check run=, and the PATH.`);
    }
    if (SCRIPT.test(first) && !isFile(first)) {
      throw new InputError(`command: there is no ${first} in ${process.cwd()}. Check run=.`);
    }
  }
  const after = (flag: string): string[] => words.filter((_, index) => words[index - 1] === flag);
  const scripts = [".", ...after("cd")].flatMap((dir) => [
    ...words.filter((word) => SCRIPT.test(word)).flatMap((word) => [word, join(dir, word)]),
    ...after("-m").flatMap((name) => pythonFiles(dir, `${name}.__main__`)),
  ]);
  // With no script, the program is the retriever itself, and not its interpreter.
  const code = scripts.some(isFile) || !program.includes("/") ? scripts : [program];
  return [...code, ...words.filter((word) => SETTINGS.test(word))].filter(isFile);
}
