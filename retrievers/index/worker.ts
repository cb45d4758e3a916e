import { isAscii } from "node:buffer";
import { hash } from "node:crypto";
import { languageNamed } from "../../instances/languages.ts";
import { type Definition, splitDefinitions } from "./definitions.ts";
import { type Analyser, countTerms } from "./terms.ts";

// The two heavy steps of indexing, as pure functions that any thread can run. They return a few long columns,
// which cross between threads far faster than many small objects.

/** Some texts in UTF-8, end to end. */
export interface Batch {
  readonly bytes: Uint8Array;
  readonly ends: readonly number[];
}

/** A file's definitions. Equal definitions have equal keys, in any file. */
export interface Outline {
  readonly keys: string[];
  readonly kinds: Definition["kind"][];
  readonly names: string[];
  readonly lines: number[];
  /** Where each ends, in bytes. */
  readonly ends: number[];
}

/** `languages` has the name of each text's language. */
export function outline(batch: Batch & { readonly languages: readonly (string | undefined)[] }): Outline[] {
  return textsOf(batch).map((bytes, file) => {
    const definitions = splitDefinitions(bytes.toString(), languageNamed(batch.languages[file]));
    const lines = definitions.map((definition) => definition.end_line - definition.start_line + 1);
    const ascii = isAscii(bytes);
    let end = 0;
    const ends = definitions.map(({ text }, at) => {
      end = ascii ? end + text.length : skipLines(bytes, end, lines[at] ?? 0);
      return end;
    });
    const keys = definitions.map(({ kind, name, text }) =>
      hash("sha256", `${kind} ${name}\n${text}`, "base64").slice(0, 16),
    );
    return {
      keys,
      kinds: definitions.map(({ kind }) => kind),
      names: definitions.map(({ name }) => name),
      lines,
      ends,
    };
  });
}

function skipLines(bytes: Buffer, from: number, lines: number): number {
  let at = from;
  for (let line = 0; line < lines; line++) at = bytes.indexOf(0x0a, at) + 1 || bytes.length;
  return at;
}

/** Several texts' bags, end to end. */
export interface Bags {
  readonly postings: Int32Array;
  readonly sizes: number[];
  readonly lengths: number[];
}

export function count(batch: Batch & { readonly analyser: Analyser }): Bags {
  const postings: number[] = [];
  const sizes: number[] = [];
  const lengths = textsOf(batch).map((bytes) => {
    const before = postings.length;
    const length = countTerms(bytes, batch.analyser, postings);
    sizes.push(postings.length - before);
    return length;
  });
  return { postings: new Int32Array(postings), sizes, lengths };
}

function textsOf({ bytes, ends }: Batch): Buffer[] {
  const all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return ends.map((end, at) => all.subarray(ends[at - 1] ?? 0, end));
}
