import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// This file runs from io/ in a checkout and from dist/io/ once built.
const parent = fileURLToPath(new URL("..", import.meta.url));
const root = existsSync(join(parent, "package.json")) ? parent : join(parent, "..");

/** A file that ships with the package, named from the package's root. */
export function packageFile(path: string): string {
  return join(root, path);
}

export const VERSION: string = JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;
