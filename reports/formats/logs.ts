import { stripVTControlCharacters } from "node:util";

/** Most output has no escape sequence, and looking for their first character is much faster than matching them. */
export function withoutColours(text: string): string {
  return text.includes("\x1b") || text.includes("\x9b") ? stripVTControlCharacters(text) : text;
}

export function linesOf(log: string): string[] {
  return withoutColours(log).replaceAll("\r\n", "\n").split("\n");
}
