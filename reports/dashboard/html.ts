import { memoize } from "es-toolkit/function/memoize";

/** Markup that is safe to put in a page. Only this file makes it. */
export interface Html {
  readonly markup: string;
}

export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** A template in which every string is text, so that nothing from an issue, a model or a label can be markup. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  // Unlike a join, adding strings copies nothing, however deeply templates are nested.
  return trusted(unindented(parts).reduce((markup, part, at) => markup + render(values[at - 1]) + part));
}

/** A template's own indentation is dropped: with thousands of cells it would be most of the page. */
const unindented = memoize((parts: TemplateStringsArray) =>
  parts.map((part) => part.replace(/\n\s+/g, "\n")),
);

/** For our own assets and the plots, whose renderer has escaped their text. */
export function trusted(markup: string): Html {
  return { markup };
}

/** Quotes end only an attribute, so they stay. Code is full of them, and this text is most of a site. */
export function preformatted(text: string): Html {
  return trusted(`<pre>${escaped(text)}</pre>`);
}

function render(content: Content): string {
  if (content === false || content === null || content === undefined) return "";
  if (typeof content !== "object")
    return escaped(String(content)).replace(/"/g, "&#34;").replace(/'/g, "&#39;");
  return "markup" in content
    ? content.markup
    : content.reduce<string>((markup, each) => markup + render(each), "");
}

/** Control characters but for tabs and line ends, and those that make text read in another order than it runs. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it replaces
const CONTROLS = /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** A pass for each character is several times as fast as one pass that calls a function. */
function escaped(text: string): string {
  return text
    .replace(/&/g, "&#38;")
    .replace(/</g, "&#60;")
    .replace(/>/g, "&#62;")
    .replace(CONTROLS, "\ufffd");
}
