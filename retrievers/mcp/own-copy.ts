import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { attempt } from "es-toolkit/util/attempt";
import { InputError } from "../../io/errors.ts";
import { wordsOf } from "../custom/scripts.ts";

/** How many of a repository's files are looked for. */
const SAMPLED = 25;
/** These lead to programs, and not to code to search. */
export const RUNTIME = /^(HOME|VIRTUAL_ENV|[A-Z]*PATH|NODE_PATH)$/;

interface Given {
  readonly run?: string;
  readonly index?: string;
  readonly variables?: Readonly<Record<string, string>>;
  readonly args: Readonly<Record<string, unknown>>;
}

/**
 * Refuses a server that is pointed at the user's own copy of the repository, which may already hold the fixes.
 * A folder's name says nothing of that, so it is judged by whether it, or the clone around it, has these files.
 */
export function refuseOwnCopy({ run, index, variables = {}, args }: Given, files: readonly string[]): void {
  const step = Math.ceil(files.length / SAMPLED);
  const sample = files.filter((_, at) => at % step === 0);
  const isCopy = (dir: string): boolean =>
    sample.filter((path) => existsSync(join(dir, path))).length > sample.length / 2;
  const named = [
    ...wordsOf(`${run ?? ""} ${index ?? ""}`).map((word) =>
      word.replace(/^(\w+)=/, (all, name) => (RUNTIME.test(name) ? all : "")),
    ),
    ...Object.entries(variables).flatMap(([name, value]) => (RUNTIME.test(name) ? [] : value)),
    ...Object.values(args).flat().map(String),
  ];
  const folder = named
    .filter(isFolder)
    .find((dir) => [dir, ...cloneAround(dir), ...within(dir)].some(isCopy));
  if (folder === undefined) return;
  throw new InputError(
    `is given ${folder}, where your own copy of the repository may already hold the fixes. ` +
      "Write {dir} in its place, which stands for a checkout of the base commit",
  );
}

export function isFolder(path: string): boolean {
  return isAbsolute(path) && attempt(() => statSync(path).isDirectory())[1] === true;
}

function cloneAround(dir: string): string[] {
  if (existsSync(join(dir, ".git"))) return [dir];
  return dirname(dir) === dir ? [] : cloneAround(dirname(dir));
}

function within(dir: string): string[] {
  const names = attempt(() => readdirSync(dir))[1] ?? [];
  return names.map((name) => join(dir, name)).filter((inner) => existsSync(join(inner, ".git")));
}
