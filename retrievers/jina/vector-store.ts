import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { writeAtomic } from "../../io/disk/atomic.ts";
import { sha256 } from "../../io/hash.ts";

// A store is a folder with a file for each batch that was embedded, written once and atomically: the number of
// vectors and their length as two 32-bit integers, then the keys, then the vectors as 32-bit floats.
// Only the keys are held in memory, since the vectors of a whole data set come to over a gigabyte.

const HEADER_BYTES = 8;
const KEY_BYTES = 16;
const SUFFIX = ".vectors";

export interface VectorStore {
  /** Takes in what has been added since the last call, by any process. */
  refresh(): Promise<void>;
  has(key: string): boolean;
  add(keys: readonly string[], vectors: readonly Float32Array[]): Promise<void>;
  /** What `use` makes of each key's vector, which is valid only during that call. */
  map<T>(keys: readonly string[], use: (vector: Float32Array) => T): T[];
}

interface Batch {
  readonly path: string;
  readonly count: number;
  readonly dimensions: number;
}

export function vectorKey(text: string): string {
  return sha256(text).slice(0, KEY_BYTES * 2);
}

export function openVectorStore(dir: string): VectorStore {
  const places = new Map<string, { batch: Batch; row: number }>();
  const known = new Set<string>();
  const index = (name: string): void => {
    const [batch, keys] = readKeys(join(dir, name));
    for (const [row, key] of keys.entries()) places.set(key, { batch, row });
    known.add(name);
  };
  return {
    async refresh() {
      const earlier = [...known];
      const names = new Set((await readdir(dir).catch(() => [])).filter((name) => name.endsWith(SUFFIX)));
      // The cache may be deleted at any time.
      if (earlier.some((name) => !names.has(name))) for (const held of [known, places]) held.clear();
      for (const name of names) if (!known.has(name)) index(name);
    },
    has: (key) => places.has(key),
    async add(keys, vectors) {
      const header = Uint32Array.of(keys.length, vectors[0]?.length ?? 0);
      const parts = [bytesOf(header), Buffer.from(keys.join(""), "hex"), ...vectors.map(bytesOf)];
      const name = vectorKey(keys.join("")) + SUFFIX;
      await writeAtomic(join(dir, name), Buffer.concat(parts), { flush: true });
      index(name);
    },
    map<T>(keys: readonly string[], use: (vector: Float32Array) => T) {
      const results = Array<T>(keys.length);
      const wanted = new Map<Batch, Map<number, number>>();
      for (const [at, key] of keys.entries()) {
        const place = places.get(key);
        if (!place) throw new Error(`The embeddings in ${dir} were deleted while in use.`);
        wanted.set(place.batch, (wanted.get(place.batch) ?? new Map()).set(at, place.row));
      }
      for (const [{ path, count, dimensions }, rows] of wanted) {
        const vector = new Float32Array(dimensions);
        const start = HEADER_BYTES + count * KEY_BYTES;
        withFile(path, (file) => {
          for (const [at, row] of rows) {
            readSync(file, vector, 0, vector.byteLength, start + row * vector.byteLength);
            results[at] = use(vector);
          }
        });
      }
      return results;
    },
  };
}

/** A damaged file has no keys, so its texts are embedded again. */
function readKeys(path: string): [Batch, string[]] {
  return withFile(path, (file) => {
    const header = new Uint32Array(2);
    readSync(file, header);
    const [count = 0, dimensions = 0] = header;
    const intact = fstatSync(file).size === HEADER_BYTES + count * (KEY_BYTES + dimensions * 4);
    const bytes = Buffer.alloc(intact ? count * KEY_BYTES : 0);
    readSync(file, bytes);
    const keyAt = (_: unknown, row: number): string =>
      bytes.toString("hex", row * KEY_BYTES, (row + 1) * KEY_BYTES);
    return [{ path, count, dimensions }, Array.from({ length: intact ? count : 0 }, keyAt)];
  });
}

function withFile<T>(path: string, work: (file: number) => T): T {
  const file = openSync(path, "r");
  try {
    return work(file);
  } finally {
    closeSync(file);
  }
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}
