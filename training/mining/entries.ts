import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { createGunzip } from "node:zlib";
import { messageOf } from "../../io/errors.ts";
import { encodingOf } from "../../io/text.ts";
import { type Entry, jsonElements, jsonValues } from "./json-stream.ts";

/** In an archive, `file` goes on with the member's name. */
export type FileEntry = Entry & { readonly file: string };

/** What is read of a folder or an archive. A file that is named outright is read whatever it is called. */
export const DATA_FILE = /(^|[\\/])[^.\\/][^\\/]*\.(jsonl?|ndjson|traj|parquet)(\.gz)?$/i;

/**
 * Streams the records of a JSON, JSON Lines or parquet file, gzipped or in a tar archive. The content decides
 * the format. It never throws for a damaged file: what came before the damage is kept.
 */
export async function* entriesOf(path: string, notify: (message: string) => void): AsyncGenerator<FileEntry> {
  const stream = createReadStream(path);
  let last = "the start";
  try {
    const [head, bytes] = await peek(stream);
    const isParquet = head.toString("latin1", 0, 4) === "PAR1";
    for await (const entry of isParquet ? parquetRows(path, notify) : unpack(bytes, path)) {
      last = `after ${entry.where}`;
      yield entry;
    }
  } catch (error) {
    yield { file: path, where: last, problem: `the rest cannot be read (${messageOf(error)})` };
  } finally {
    stream.destroy();
  }
}

async function* unpack(source: AsyncIterable<Buffer>, file: string, nesting = 0): AsyncGenerator<FileEntry> {
  if (nesting > 3) throw new Error("its archives are nested too deeply");
  const [head, bytes] = await peek(source);
  // pipeline() destroys the last stream with any error, which the loop over it then throws.
  if (head[0] === 0x1f && head[1] === 0x8b) {
    yield* unpack(
      pipeline(Readable.from(bytes), createGunzip({ chunkSize: 2 ** 16 }), () => {}),
      file,
      nesting + 1,
    );
  } else if (head.toString("latin1", 257, 262) === "ustar") {
    const { extract } = await import("tar-stream");
    for await (const member of pipeline(Readable.from(bytes), extract(), () => {})) {
      const { name, type } = member.header;
      if (type === "file" && DATA_FILE.test(name))
        yield* unpack(member as AsyncIterable<Buffer>, `${file}/${name}`, nesting + 1);
      else member.resume();
    }
  } else {
    const start = Buffer.from(head.subarray(0, 512).filter((byte) => byte > 0 && byte < 0x80))
      .toString()
      .trim();
    const hint =
      NOT_DATA.find(([prefix]) => start.startsWith(prefix))?.[1] ?? (start ? "" : "the file is empty");
    if (hint) {
      for await (const _ of bytes);
      return yield { file, where: "line 1", problem: hint };
    }
    const text = decoded(bytes, encodingOf(head));
    for await (const entry of start.startsWith("[") ? jsonElements(text) : jsonValues(text))
      yield { ...entry, file };
  }
}

const NOT_DATA = [
  ["version https://git-lfs", 'it is a Git LFS pointer; run "git lfs pull"'],
  ["PAR1", "parquet cannot be read inside an archive; unpack it"],
  ["PK\x03\x04", "it is a zip archive; unpack it"],
] as const;

async function* decoded(bytes: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  // The start of a file cannot show that it is not UTF-8, but it does show UTF-16.
  const wide = encoding.startsWith("utf-16") ? new TextDecoder(encoding) : undefined;
  const utf8 = new StringDecoder();
  for await (const chunk of bytes) yield wide ? wide.decode(chunk, { stream: true }) : utf8.write(chunk);
}

/** A stream's first bytes, enough for a tar header, and the whole stream again. */
async function peek(source: AsyncIterable<Buffer>): Promise<[Buffer, AsyncIterable<Buffer>]> {
  const iterator = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  let ended = false;
  while (!ended && head.length < 512) {
    const next = await iterator.next();
    if (next.done) ended = true;
    else head = Buffer.concat([head, next.value]);
  }
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    if (!ended) yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head, whole()];
}

/** A row group is the least that can be read at once, and takes several times its size in memory. */
const LARGE_GROUP_BYTES = 150e6;

async function* parquetRows(path: string, notify: (message: string) => void): AsyncGenerator<FileEntry> {
  const [{ asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects }, { compressors }] =
    await Promise.all([import("hyparquet"), import("hyparquet-compressors")]);
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const largest = metadata.row_groups.reduce(
    (most, group) => Math.max(most, Number(group.total_byte_size)),
    0,
  );
  if (largest > LARGE_GROUP_BYTES) {
    notify(
      `warning: ${path} has a row group of ${Math.round(largest / 1e6)} MB, which is read whole. ` +
        "If memory runs out, write the file again with row_group_size=200, or as JSON Lines.",
    );
  }
  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    try {
      const rows = await parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd });
      // Rows are let go one by one, so that two groups are never held together.
      for (let row = rowStart + 1; rows.length; row++)
        yield { file: path, where: `row ${row}`, value: rows.shift() };
    } catch (error) {
      yield {
        file: path,
        where: `rows ${rowStart + 1} to ${rowEnd}`,
        problem: `damaged (${messageOf(error)})`,
      };
    }
  }
}
