import { createHash, randomUUID } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { attempt } from "es-toolkit/util/attempt";
import picomatch from "picomatch";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { withoutKeys } from "../../io/secrets.ts";
import { namedVariables, settingsIn } from "../programs/environment.ts";

/** The files whose imports we follow. */
const FOLLOWED = /\.(py|[cm]?[jt]sx?)$/;

/**
 * The declared version, or else a hash of the scripts, of the local files that they import, of those that
 * `watch` matches, and of the settings that `env` names. Where they lie is no part of it, so it is the same on every machine.
 */
export async function revisionOf(
  what: string,
  scripts: readonly string[],
  { version, watch, env }: { readonly version?: string; readonly watch?: string; readonly env?: string },
  notify: (message: string) => void,
): Promise<string> {
  const files = [...(await withImports(scripts)), ...(watch === undefined ? [] : await matching(watch))];
  if (version !== undefined && watch === undefined) return version;
  // A wrapper or a file of settings says nothing of the code behind it.
  if (watch === undefined && !files.some((path) => FOLLOWED.test(path))) {
    const outside = files.length ? ` outside ${files.map((path) => basename(path)).join(", ")}` : "";
    notify(
      `warning: a change to ${withoutKeys(what)}${outside} would go unnoticed by a resumed run. Give it version= or watch=.`,
    );
  }
  const hashes = new Set(settingsIn(namedVariables(env)).map((setting) => setting.join("=")));
  for (const path of files) hashes.add(`${basename(path)} ${await hashFile(path)}`);
  const hash = hashOf([...hashes].sort()).slice(0, 12);
  if (files.length === 0) return hashes.size > 0 ? `${UNVERSIONED}-${hash}` : UNVERSIONED;
  return version === undefined ? hash : `${version}-${hash}`;
}

const UNVERSIONED = "unversioned";
const THIS_RUN = randomUUID();

/** What an index is kept under. Nothing shows that an unversioned retriever is the one that built an earlier run's. */
export function indexKeyOf(revision: string): string {
  return revision.startsWith(UNVERSIONED) ? revision + THIS_RUN : revision;
}

export function isFile(path: string): boolean {
  return attempt(() => statSync(path).isFile())[1] === true;
}

/** The files that a dotted Python name may stand for under `dir`, with the packages on the way. */
export function pythonFiles(dir: string, dotted: string): string[] {
  const parts = dotted.split(".").filter(Boolean);
  const stems = parts.map((_, index) => join(dir, ...parts.slice(0, index + 1)));
  return stems.flatMap((stem) => [`${stem}.py`, join(stem, "__init__.py")]);
}

/** Imports are found by their spelling, so one whose name is computed needs `watch`. */
async function withImports(scripts: readonly string[]): Promise<Set<string>> {
  const files = new Set(await Promise.all(scripts.map((path) => realpath(path))));
  const roots = [process.cwd(), ...[...files].map(dirname)];
  for (const path of files) {
    if (!FOLLOWED.test(path)) continue;
    const source = await readFile(path, "utf8");
    const named = path.endsWith(".py") ? pythonImports(source, path, roots) : scriptImports(source, path);
    for (const candidate of named.filter(isFile)) files.add(await realpath(candidate));
  }
  return files;
}

function scriptImports(source: string, path: string): string[] {
  const imports = source.matchAll(/\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"'\n]*)["']/g);
  return [...imports].flatMap(([, name = ""]) => {
    const stem = resolve(dirname(path), name);
    const endings = ["", ".ts", ".js", ".json", "/index.ts", "/index.js"];
    return [stem.replace(/js$/, "ts"), ...endings.map((ending) => stem + ending)];
  });
}

function pythonImports(source: string, path: string, roots: readonly string[]): string[] {
  const imports = source.matchAll(/^\s*?(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|.*)/gm);
  return [...imports].flatMap(([, dots = "", from = "", names = ""]) => {
    const dirs = dots ? [resolve(dirname(path), "../".repeat(dots.length - 1))] : roots;
    const dotted = [from, ...(names.match(/[\w.]+/g) ?? []).map((name) => `${from}.${name}`)];
    return dirs.flatMap((dir) => dotted.flatMap((name) => pythonFiles(dir, name)));
  });
}

/** These change, or are large, while the code stays the same. */
const SKIPPED = /^(\..*|node_modules|__pycache__)$/;

async function matching(pattern: string): Promise<string[]> {
  const { base, glob } = picomatch.scan(pattern, { unescape: true });
  if (!glob && isFile(base)) return [base];
  const matches = picomatch(glob || "**");
  const found: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of await readdir(resolve(base, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (SKIPPED.test(entry.name)) continue;
      if (entry.isDirectory()) folders.push(path);
      else if (matches(path)) found.push(resolve(base, path));
    }
  }
  if (!found.some(isFile)) throw new InputError(`watch=${pattern} matches no file. Check the pattern.`);
  return found.filter(isFile);
}

async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}
