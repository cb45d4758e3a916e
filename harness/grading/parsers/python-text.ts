// The official parsers are Python, whose idea of whitespace is not JavaScript's: it has U+001C to U+001F
// and U+0085, and lacks U+FEFF.

/** Python's `\s`, as the source of a regular expression. */
export const SPACE =
  "[\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]";

const ONE_SPACE = new RegExp(SPACE);
const SPACES = new RegExp(`${SPACE}+`);

/** A log as Python reads it from a file: bad bytes replaced, and every line ending an LF. */
export function logText(log: Buffer): string {
  return log.toString().replace(/\r\n?/g, "\n");
}

/** `line.split()` */
export function words(line: string): string[] {
  return line.split(SPACES).filter(Boolean);
}

/** `line.strip()`. A pattern for trailing space would take quadratic time on a line with a long gap. */
export function strip(line: string): string {
  let [start, end] = [0, line.length];
  while (start < end && ONE_SPACE.test(line.charAt(start))) start++;
  while (start < end && ONE_SPACE.test(line.charAt(end - 1))) end--;
  return line.slice(start, end);
}

/** `text.split(separator)[0]` */
export function before(text: string, separator: string): string {
  const at = text.indexOf(separator);
  return at < 0 ? text : text.slice(0, at);
}
