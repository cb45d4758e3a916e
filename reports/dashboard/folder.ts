import { existsSync, readdirSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomic } from "../../io/disk/atomic.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { sha256 } from "../../io/hash.ts";
import { tryJsonFile } from "../../io/read/json.ts";
import { DESIGN, GENERATOR } from "./page.ts";

export const INDEX = "index.html";
export const PAGES = "pages";

/** For each file that was kept or made, the hash of what it was made from. */
const Sources = z.record(z.string(), z.string());
const SOURCES = `${PAGES}/sources.json`;

/** Where a site is written. Paths are from its top. */
export interface SiteFolder {
  write(path: string, text: string): Promise<void>;
  /** Makes the file, unless the last site made it from the same JSON value. */
  update(path: string, source: unknown, make: () => Buffer | Promise<string>): Promise<void>;
  read(path: string): Promise<string>;
  /** Removes the pages of the last site that this one does not have. */
  close(): Promise<void>;
}

/** Takes over an earlier dashboard's files, and refuses to overwrite anything else. */
export async function openSiteFolder(out: string): Promise<SiteFolder> {
  const read = (path: string): Promise<string> => readFile(join(out, path), "utf8");
  const ours = (await read(INDEX).catch(() => "")).includes(GENERATOR);
  const inTheWay = [INDEX, PAGES].map((path) => join(out, path)).find(existsSync);
  if (inTheWay && !ours)
    throw new InputError(`${inTheWay} is not part of a dashboard. Choose another folder with --out.`);
  const before = tryJsonFile(Sources, join(out, SOURCES)) ?? {};
  try {
    if (!ours) await writeAtomic(join(out, INDEX), GENERATOR);
    // Emptied until the end, so that a command that is cut short leaves no wrong claim about a page.
    await writeAtomic(join(out, SOURCES), "{}");
  } catch (error) {
    throw new InputError(`Cannot write to ${out}: ${messageOf(error)}. Choose another folder with --out.`);
  }

  const sources: z.infer<typeof Sources> = {};
  const wanted = new Set([SOURCES]);
  const want = (path: string): string => {
    wanted.add(path).add(dirname(path));
    return join(out, path);
  };
  const sweep = async (folder: string): Promise<void> => {
    for (const entry of readdirSync(join(out, folder), { withFileTypes: true })) {
      const path = `${folder}/${entry.name}`;
      if (!wanted.has(path)) await rm(join(out, path), { recursive: true, force: true });
      else if (entry.isDirectory()) await sweep(path);
    }
  };
  return {
    read,
    write: (path, text) => writeAtomic(want(path), text),
    async update(path, source, make) {
      const file = want(path);
      sources[path] = sha256(JSON.stringify([DESIGN, source]));
      if (before[path] !== sources[path] || !existsSync(file)) await writeAtomic(file, await make());
    },
    async close() {
      await sweep(PAGES);
      await writeAtomic(join(out, SOURCES), JSON.stringify(sources));
    },
  };
}
