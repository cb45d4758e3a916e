import { stemmer } from "stemmer";

/**
 * The terms of a text as Pyserini's default analyser gives them: Unicode words (UAX #29), without possessives,
 * in lower case, less Lucene's English stop words, stemmed. So `snake_case` and `a.b.c` are one term each.
 */
export function luceneTerms(text: string): string[] {
  const terms: string[] = [];
  for (const word of text.match(WORD) ?? []) {
    if (/^_+$/.test(word)) continue;
    for (let at = 0; at < word.length; at += LONGEST_WORD) {
      const term = word
        .slice(at, at + LONGEST_WORD)
        .replace(/['’＇]s$/i, "")
        .toLowerCase();
      if (!STOP_WORDS.has(term)) terms.push(stemmer(term));
    }
  }
  return terms;
}

const LONGEST_WORD = 255;

const IDEOGRAPH = String.raw`[\p{sc=Han}\p{sc=Hiragana}]`;
const KATAKANA = String.raw`[\p{sc=Katakana}ー]`;
const LETTER = String.raw`(?:(?!${IDEOGRAPH}|${KATAKANA})\p{Alphabetic})`;
const EXTEND = String.raw`[\p{M}\u00ad\u200c-\u200f\u2060\ufeff]*`;
const LETTERS = `${LETTER}${EXTEND}(?:[.:'‘’·](?=${LETTER}))?`;
const DIGITS = String.raw`\p{Nd}${EXTEND}(?:[.,;'‘’](?=\p{Nd}))?`;
const WORD = new RegExp(
  String.raw`(?:${LETTERS}|${DIGITS}|\p{Pc})+|${KATAKANA}+|${IDEOGRAPH}|\p{Extended_Pictographic}\ufe0f?`,
  "gu",
);

const STOP_WORDS = new Set(
  (
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these " +
    "they this to was will with"
  ).split(" "),
);
