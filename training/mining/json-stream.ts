import { messageOf } from "../../io/errors.ts";

/** One record of a file, or why there is none at that place. */
export type Entry = { readonly where: string } & ({ readonly value: unknown } | { readonly problem: string });

/** Far above any real trajectory, and low enough that parsing one cannot exhaust the heap. */
const MAX_RECORD_CHARACTERS = 128 * 2 ** 20;

/** The values of JSON Lines, or of indented documents one after another. A bad one costs only itself. */
export async function* jsonValues(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  let document: { where: string; text: Gatherer } | undefined;
  let number = 0;
  for await (const line of linesOf(chunks)) {
    const where = `line ${++number}`;
    // Strings hold no line breaks, so in an indented document only the outer braces touch the margin.
    if (document && (line === undefined || line.startsWith("{"))) {
      yield parsed(document.text.take(), document.where);
      document = undefined;
    }
    const trimmed = line?.trim();
    if (!document && trimmed?.startsWith("{") && /[{[,]$/.test(trimmed.slice(-1))) {
      document = { where, text: gatherer() };
      document.text.add(trimmed);
    } else if (document) document.text.add(`\n${line}`);
    else if (trimmed !== "") yield parsed(trimmed, where);
  }
  if (document) yield parsed(document.text.take(), document.where);
}

/** The elements of one JSON array, however long. */
export async function* jsonElements(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  const element = gatherer();
  let [depth, count] = [0, 0];
  let [inString, escaped] = [false, false];
  for await (const chunk of chunks) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk[at];
      if (escaped) escaped = false;
      else if (inString) {
        escaped = character === "\\";
        inString = character !== '"';
      } else if (character === '"') inString = true;
      else if (character === "[" || character === "{") {
        if (depth++ === 0) start = at + 1;
      } else if (character === "]" || character === "}" ? --depth === 0 : character === "," && depth === 1) {
        element.add(chunk.slice(start, at));
        start = at + 1;
        const text = element.take()?.trim();
        if (text !== "") yield parsed(text, `record ${++count}`);
      }
    }
    if (depth > 0) element.add(chunk.slice(start));
  }
  if (depth !== 0)
    yield { where: `record ${count + 1}`, problem: "the array is not closed; the file is cut short" };
}

function parsed(text: string | undefined, where: string): Entry {
  if (text === undefined) return { where, problem: "it is over the limit of 128 MiB for one record" };
  try {
    return { where, value: JSON.parse(text) };
  } catch (error) {
    return { where, problem: `not valid JSON (${messageOf(error)})` };
  }
}

/** A line that is too long comes as undefined. Node's readline would hold it all. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string | undefined> {
  const line = gatherer();
  for await (const chunk of chunks) {
    for (const [index, piece] of chunk.split(chunk.includes("\r") ? /\r?\n|\r(?!$)/ : "\n").entries()) {
      if (index > 0) yield line.take();
      line.add(piece);
    }
  }
  yield line.take();
}

interface Gatherer {
  add(piece: string): void;
  /** All that was added since the last time, or undefined if that was too much. */
  take(): string | undefined;
}

function gatherer(): Gatherer {
  let text: string | undefined = "";
  return {
    add(piece) {
      text =
        text === undefined || text.length + piece.length > MAX_RECORD_CHARACTERS ? undefined : text + piece;
    },
    take() {
      const taken = text;
      text = "";
      return taken;
    },
  };
}
