import { createHash } from "node:crypto";
import { type Definition, splitDefinitions } from "../definitions.ts";
import { type Analyser, bagOf } from "./terms.ts";

// The two heavy steps of indexing, as pure functions that any thread can run. They return a few long columns,
// which cross between threads far faster than many small objects.

/** A file's pieces. Equal pieces have equal keys, in any file. */
export interface Outline {
  readonly keys: string[];
  readonly kinds: Definition["kind"][];
  readonly names: string[];
  readonly lines: number[];
  /** Where each ends in the source. */
  readonly ends: number[];
}

export function outline(sources: readonly string[]): Outline[] {
  return sources.map((source) => {
    const pieces = splitDefinitions(source);
    let end = 0;
    return {
      keys: pieces.map(({ kind, name, text }) =>
        createHash("sha256").update(`${kind} ${name}\n${text}`).digest().toString("base64", 0, 12),
      ),
      kinds: pieces.map((piece) => piece.kind),
      names: pieces.map((piece) => piece.name),
      lines: pieces.map((piece) => piece.end_line - piece.start_line + 1),
      ends: pieces.map((piece) => {
        end += piece.text.length;
        return end;
      }),
    };
  });
}

/** Several texts' bags, end to end. */
export interface Bags {
  readonly postings: Uint32Array;
  readonly sizes: number[];
  readonly lengths: number[];
}

export function count({ texts, analyser }: { texts: readonly string[]; analyser: Analyser }): Bags {
  const bags = texts.map((text) => bagOf(text, analyser));
  const sizes = bags.map((bag) => bag.postings.length);
  const postings = new Uint32Array(sizes.reduce((sum, size) => sum + size, 0));
  let at = 0;
  for (const bag of bags) {
    postings.set(bag.postings, at);
    at += bag.postings.length;
  }
  return { postings, sizes, lengths: bags.map((bag) => bag.length) };
}
