import { randomBytes } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf } from "../errors.ts";

/**
 * Writes a file so that readers see all of it or none of it, even if this process is killed.
 * `flush` also waits for the disk, for work that a power cut must not lose.
 */
export async function writeAtomic(
  path: string,
  data: string | Uint8Array | AsyncIterable<string>,
  { flush = false }: { flush?: boolean } = {},
): Promise<void> {
  const draft = draftOf(path);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, data, { flush });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    if (codeOf(error) !== "ENOSPC" && codeOf(error) !== "EDQUOT") throw error;
    // The system's own message names no file.
    const message = `Cannot write ${path}: its disk is full. Free some space there.`;
    throw Object.assign(new Error(message, { cause: error }), { code: "ENOSPC" });
  }
}

export function writeJson(path: string, value: unknown, options?: { flush?: boolean }): Promise<void> {
  return writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`, options);
}

/** Has `fill` make a folder under another name, then moves it into place. Of two racing makers, one wins. */
export async function makeFolderAtomic(path: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = draftOf(path);
  await mkdir(draft, { recursive: true });
  try {
    await fill(draft);
    await rename(draft, path).catch((error: unknown) => {
      if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

function draftOf(path: string): string {
  return `${path}.${randomBytes(6).toString("hex")}.tmp`;
}
