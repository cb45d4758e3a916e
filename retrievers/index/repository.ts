import { rm } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "es-toolkit/math/sum";
import pLimit from "p-limit";
import type { Snapshot, SnapshotFile } from "../../instances/git/snapshot.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { sha256 } from "../../io/hash.ts";
import type { LineRange } from "../../records/trial.ts";
import type { Definition } from "./definitions.ts";
import { CORPUS_VERSION } from "./scope.ts";
import { readSegments, type Segment, segmentsIn, writeSegment } from "./segments.ts";
import { ANALYSERS, type Analyser, type Bag } from "./terms.ts";
import type { Outline } from "./worker.ts";

/** A definition's terms. Every version of a file that holds the definition shares this one object. */
export interface IndexedDefinition extends Bag, Pick<Definition, "kind" | "name"> {
  readonly lines: number;
}

export interface IndexedFile extends SnapshotFile {
  /** In order. Together they cover the file. */
  readonly definitions: readonly IndexedDefinition[];
  /** The terms of the names that it defines, and of its path. Each is stored as one more definition, after the others. */
  readonly names: IndexedDefinition;
  readonly pathTerms: IndexedDefinition;
}

type Reader = Pick<Snapshot, "readMany">;

const MOST_SEGMENTS = 16;

/** One repository's indexed files, from any number of commits. */
export interface RepositoryIndex {
  /** Indexes those of the files that are new. One that cannot be read is left out. */
  add(reader: Reader, files: readonly SnapshotFile[]): Promise<IndexedFile[]>;
  /** Once many segments have piled up, forgets all but these files. It must not overlap with `add`. */
  compact(kept: readonly IndexedFile[]): Promise<void>;
  /** Roughly what it takes in memory. */
  bytes(): number;
}

/** The lines of each of a file's definitions. */
export function rangesOf({ path, definitions }: IndexedFile): LineRange[] {
  let end_line = 0;
  return definitions.map(({ lines }) => {
    end_line += lines;
    return { path, start_line: end_line - lines + 1, end_line };
  });
}

export function indexDir(cache: Cache, analyser: Analyser, repo: string): string {
  const folder = `${analyser}-${ANALYSERS[analyser].version}.${CORPUS_VERSION}`;
  return join(cache.dir, "index", folder, repo.replace("/", "__"));
}

export async function openRepositoryIndex(dir: string, analyser: Analyser): Promise<RepositoryIndex> {
  const definitions = new Map<string, IndexedDefinition>();
  /** A file's keys are looked up when it is first wanted. */
  const files = new Map<string, string | IndexedDefinition[]>();
  const pending = new Map<string, Promise<void>>();
  const inTurn = pLimit(1);
  let bytes = 0;

  function load(segment: Segment): void {
    const { keys, kinds, names, lines } = segment.definitions;
    let next = 0;
    for (const { postings, sizes, lengths } of segment.bags) {
      let to = 0;
      for (let at = 0; at < sizes.length; at++, next++) {
        const from = to;
        to += sizes[at] as number;
        const definition = {
          kind: kinds[next],
          name: names[next],
          lines: lines[next],
          length: lengths[at],
          postings,
          from,
          to,
        };
        definitions.set(keys[next] as string, definition as IndexedDefinition);
      }
      bytes += postings.byteLength + 200 * sizes.length;
    }
    for (const [id, keys] of segment.files) files.set(id, keys);
  }

  function definitionsOf(file: SnapshotFile): IndexedDefinition[] | undefined {
    const id = keyOf(file);
    const stored = files.get(id);
    if (typeof stored !== "string") return stored;
    const found = stored.split(" ").map((key) => definitions.get(key));
    if (!found.every((definition) => definition !== undefined)) return undefined;
    files.set(id, found);
    return found;
  }

  async function addFiles(reader: Reader, wanted: readonly SnapshotFile[]): Promise<void> {
    const read: Source[] = [];
    for await (const [file, contents] of reader.readMany(wanted)) read.push({ ...file, contents });
    const { outlineAll } = await import("./threads.ts");
    const outlines = await outlineAll(read);
    // Snapshots take turns from here, so that a definition that is new in two of them is counted once.
    const segment = await inTurn(async () => {
      const made = await segmentOf(read, outlines, definitions, analyser);
      load(made);
      return made;
    });
    if (read.length > 0) await writeSegment(dir, segment);
  }

  for await (const segment of readSegments(dir)) load(segment);
  return {
    async add(reader, wanted) {
      const lacking = wanted
        .filter((file) => !definitionsOf(file))
        .map((file) => [keyOf(file), file] as const);
      const unclaimed = new Map(lacking.filter(([id]) => !pending.has(id)));
      if (unclaimed.size > 0) {
        const job = addFiles(reader, [...unclaimed.values()]).finally(() => {
          for (const id of unclaimed.keys()) pending.delete(id);
        });
        for (const id of unclaimed.keys()) pending.set(id, job);
      }
      await Promise.all(new Set(lacking.map(([id]) => pending.get(id))));
      return wanted.flatMap((file) => {
        const found = definitionsOf(file) ?? [];
        const [names, pathTerms] = found.slice(-2);
        return names && pathTerms
          ? {
              path: file.path,
              id: file.id,
              kind: file.kind,
              definitions: found.slice(0, -2),
              names,
              pathTerms,
            }
          : [];
      });
    },
    async compact(kept) {
      const names = await segmentsIn(dir);
      if (names.length <= MOST_SEGMENTS) return;
      const segment = joinedSegment(kept, definitions);
      definitions.clear();
      files.clear();
      bytes = 0;
      load(segment);
      await Promise.all(names.map((name) => rm(join(dir, name), { force: true })));
      await writeSegment(dir, segment);
    },
    bytes: () => bytes,
  };
}

/** Git's id for the contents, and the path, which has terms of its own and decides the language. */
function keyOf({ id, path }: SnapshotFile): string {
  return `${id} ${path}`;
}

function joinedSegment(
  files: readonly IndexedFile[],
  known: ReadonlyMap<string, IndexedDefinition>,
): Segment {
  const keys = new Map(Array.from(known, ([key, definition]) => [definition, key]));
  const partsOf = (file: IndexedFile): IndexedDefinition[] => [
    ...file.definitions,
    file.names,
    file.pathTerms,
  ];
  const kept = [...new Set(files.flatMap(partsOf))];
  const sizes = kept.map(({ from, to }) => to - from);
  const postings = new Int32Array(sum(sizes));
  let at = 0;
  for (const bag of kept) {
    postings.set(bag.postings.subarray(bag.from, bag.to), at);
    at += bag.to - bag.from;
  }
  return {
    files: files.map((file) => [
      keyOf(file),
      partsOf(file)
        .map((each) => keys.get(each))
        .join(" "),
    ]),
    definitions: {
      keys: kept.map((each) => keys.get(each) ?? ""),
      kinds: kept.map(({ kind }) => kind),
      names: kept.map(({ name }) => name),
      lines: kept.map(({ lines }) => lines),
    },
    bags: [{ postings, sizes, lengths: kept.map(({ length }) => length) }],
  };
}

interface Source extends SnapshotFile {
  readonly contents: Buffer;
}

async function segmentOf(
  sources: readonly Source[],
  outlines: readonly Outline[],
  known: ReadonlyMap<string, IndexedDefinition>,
  analyser: Analyser,
): Promise<Segment> {
  const fresh: Segment["definitions"] = { keys: [], kinds: [], names: [], lines: [] };
  const texts = new Map<string, Buffer>();
  function include(
    key: string,
    text: Buffer,
    kind: Definition["kind"] = "module",
    name = "",
    lines = 0,
  ): string {
    if (known.has(key) || texts.has(key)) return key;
    texts.set(key, text);
    fresh.keys.push(key);
    fresh.kinds.push(kind);
    fresh.names.push(name);
    fresh.lines.push(lines);
    return key;
  }
  const files = sources.map((source, file) => {
    const { keys, kinds, names, lines, ends } = outlines[file] as Outline;
    keys.forEach((key, at) => {
      if (!known.has(key))
        include(key, source.contents.subarray(ends[at - 1] ?? 0, ends[at]), kinds[at], names[at], lines[at]);
    });
    const defined = [...new Set(names)].map((name) => name.slice(name.lastIndexOf(".") + 1)).join(" ");
    const more = [defined, ANALYSERS[analyser].pathText(source.path)].map((text) =>
      include(sha256(text).slice(0, 24), Buffer.from(text)),
    );
    return [keyOf(source), [...keys, ...more].join(" ")] as const;
  });
  const { countAll } = await import("./threads.ts");
  return { files, definitions: fresh, bags: await countAll([...texts.values()], analyser) };
}
