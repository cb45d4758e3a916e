import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { codeOf, InputError, messageOf } from "./errors.ts";

/** Just under the longest string that Node can hold. */
export const MAX_INPUT_BYTES = 500 * 2 ** 20;

/** A user's file, unzipped if it is gzipped. `what` names it in messages, such as "data set". */
export async function readUserFile(path: string, what: string): Promise<Buffer> {
  const tooLarge = new InputError(`The ${what} ${path} is over the limit of 500 MiB. Split it into parts.`);
  try {
    if ((await stat(path)).size > MAX_INPUT_BYTES) throw tooLarge;
    const bytes = await buffer(createReadStream(path, { highWaterMark: 2 ** 20 }));
    const zipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
    return zipped ? gunzipSync(bytes, { maxOutputLength: MAX_INPUT_BYTES }) : bytes;
  } catch (error) {
    if (error === tooLarge || codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge;
    if (codeOf(error) === "ENOENT") throw new InputError(`There is no ${what} at ${path}. Check the path.`);
    if (codeOf(error) === "EISDIR") throw new InputError(`${path} is a folder. Give the ${what} as a file.`);
    throw new InputError(`Cannot read the ${what} ${path}: ${messageOf(error)}.`);
  }
}

/** A user's text file, however their editor encoded it, with LF line endings. */
export async function readText(path: string, what: string): Promise<string> {
  return decodeText(await readUserFile(path, what));
}

/** Reads UTF-8, UTF-16 (as PowerShell writes it) or Windows-1252, and drops a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  // Node 20's one-shot decoder reads Windows-1252 as Latin-1; the streaming one is right.
  const text = new TextDecoder(encoding).decode(bytes, { stream: encoding === "windows-1252" });
  return text.replace(/\r\n?/g, "\n");
}

export function encodingOf(bytes: Uint8Array): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return "utf-16be";
  return isUtf8(bytes) ? "utf-8" : "windows-1252";
}

/** Text from issues, models or paths, made safe to print on one line of a terminal. */
export function printable(text: string): string {
  return text.replace(/[\t\n\r]+/g, " ").replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}
