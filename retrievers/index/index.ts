import { join } from "node:path";
import { z } from "zod";
import type { Snapshot, SnapshotFile } from "../../instances/snapshot.ts";
import type { Cache } from "../../io/cache.ts";
import type { LineRange } from "../../records/trial.ts";
import { corpusOf } from "../corpus.ts";
import { openShelf, type Piece, type Shelf } from "./shelf.ts";
import { ANALYSERS, type Analyser } from "./terms.ts";

export interface IndexedFile extends SnapshotFile {
  /** In order. Together they cover the file. */
  readonly pieces: readonly Piece[];
}

/**
 * A snapshot's corpus, as counted terms. A file is read once and a definition is tokenised once, whichever
 * commits hold them. No statistic is stored, so scores are those of an index of this snapshot alone.
 */
export async function indexedFiles(
  snapshot: Snapshot,
  analyser: Analyser,
  cache: Cache,
): Promise<IndexedFile[]> {
  const folder = `${analyser}-${ANALYSERS[analyser].version}`;
  const dir = join(cache.dir, "index", folder, snapshot.repo.replace("/", "__"));
  const [shelf, corpus] = await Promise.all([shelfAt(dir, analyser), listCorpus(snapshot, cache)]);
  await shelf.add(snapshot, corpus);
  return corpus.flatMap(({ path, id, kind }) => {
    const pieces = shelf.piecesOf(id);
    return pieces ? [{ path, id, kind, pieces }] : [];
  });
}

/** The lines of each of a file's pieces. */
export function rangesOf({ path, pieces }: IndexedFile): LineRange[] {
  let end_line = 0;
  return pieces.map(({ lines }) => {
    end_line += lines;
    return { path, start_line: end_line - lines + 1, end_line };
  });
}

/** The shelves in memory, which all arms share, with the one that was used last at the end. */
const shelves = new Map<string, { readonly opening: Promise<Shelf>; shelf?: Shelf }>();
const MOST_BYTES = 2 ** 30;

async function shelfAt(dir: string, analyser: Analyser): Promise<Shelf> {
  const entry = shelves.get(dir) ?? { opening: openShelf(dir, analyser) };
  shelves.delete(dir);
  let room = MOST_BYTES;
  for (const [other, { shelf }] of [...shelves].reverse()) {
    room -= shelf?.bytes() ?? 0;
    if (room < 0) shelves.delete(other);
  }
  shelves.set(dir, entry);
  entry.shelf = await entry.opening;
  return entry.shelf;
}

const Listing = z.object({ paths: z.array(z.string()), ids: z.array(z.string()) });

/** Listing a large tree takes git longer than a search takes us, so the list is kept too. */
async function listCorpus(snapshot: Snapshot, cache: Cache): Promise<SnapshotFile[]> {
  const key = { repo: snapshot.repo, commit: snapshot.commit, version: 1 };
  const stored = await cache.get("corpora", key, Listing);
  if (stored) return stored.paths.map((path, at) => ({ path, id: stored.ids[at] ?? "", kind: "file" }));
  const files = await corpusOf(snapshot);
  await cache.put("corpora", key, { paths: files.map(({ path }) => path), ids: files.map(({ id }) => id) });
  return files;
}
