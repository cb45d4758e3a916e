import { stemmer } from "stemmer";

/**
 * The terms of code or of prose about code. `get_querySet` gives the stems `get`, `queri` and `set`, and also
 * `getqueryset`, so that the whole name matches more strongly than its words do.
 */
export function identifierTerms(text: string): string[] {
  const terms: string[] = [];
  for (const name of text.match(IDENTIFIER) ?? []) {
    if (name.length > LONGEST_NAME) continue;
    const words = name.match(WORD) ?? [];
    for (const word of words) if (word.length > 1 && !/^\d+$/.test(word)) terms.push(stemmer(word));
    if (words.length > 1) terms.push(stemmer(words.join("")));
  }
  return terms;
}

/** Anything longer is data, such as a hash or an encoded image. */
const LONGEST_NAME = 80;
const IDENTIFIER = /[\p{L}\d_]+/gu;
const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\d+|\p{Lo}+/gu;
