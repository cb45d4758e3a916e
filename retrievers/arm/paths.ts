import { posix } from "node:path";
import type { Snapshot } from "../../instances/git/snapshot.ts";
import type { Hit, LineRange } from "../../records/trial.ts";

/** Hits with paths as git spells them, and the paths that name no file. Those stay listed, and count as wrong. */
export async function locateHits(
  given: readonly Hit[],
  snapshot: Snapshot,
): Promise<{ hits: Hit[]; missing: string[] }> {
  if (given.length === 0) return { hits: [], missing: [] };
  const existing = new Set((await snapshot.files()).map((file) => file.path));
  const hits = new Map<string, Hit>();
  for (const { path: written, start_line, end_line, score } of given) {
    const tidy = normalisePath(written);
    const path = [written, tidy, tidy.replace(/^([ab]?\/|testbed\/)/, "")].find((each) => existing.has(each));
    const place = { path: path ?? tidy, ...linesOf(start_line, end_line) };
    const key = JSON.stringify(place);
    if (!hits.has(key)) hits.set(key, score === undefined ? place : { ...place, score });
  }
  const paths = new Set([...hits.values()].map((hit) => hit.path));
  return { hits: [...hits.values()], missing: [...paths].filter((path) => !existing.has(path)) };
}

/** From the repository's root, whether it was written `./a/b.py`, `/testbed/a/b.py` or `a\b.py`. Accents are composed, as git on macOS stores them. */
export function normalisePath(path: string): string {
  return posix.normalize(path.trim().normalize("NFC").replaceAll("\\", "/")).replace(/^\/testbed\//, "");
}

/** Each file at its ranges, or whole if it has none. A range in any other file lists nothing. */
export function hitsOf(files: readonly string[], ranges: readonly LineRange[]): Hit[] {
  return files.flatMap((path): Hit[] => {
    const own = ranges.filter((range) => range.path === path);
    return own.length > 0 ? own : [{ path }];
  });
}

function linesOf(start: number | undefined, end: number | undefined): Pick<Hit, "start_line" | "end_line"> {
  const ends = [start, end].filter((line) => line !== undefined);
  return ends.length > 0 ? { start_line: Math.min(...ends), end_line: Math.max(...ends) } : {};
}
