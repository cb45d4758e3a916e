/** Markup that is safe to put in a page. Only `html` and `trusted` make it. */
export interface Html {
  readonly markup: string;
}

export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** A template in which every string is text, so that nothing from an issue, a model or a label can be markup. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  // The template's own indentation is dropped: with thousands of cells it would be most of the page.
  return trusted(parts.map((part, at) => part.replace(/\n\s+/g, "\n") + render(values[at])).join(""));
}

/** For our own assets and the plots, whose renderer has escaped their text. */
export function trusted(markup: string): Html {
  return { markup };
}

function render(content: Content): string {
  if (content === false || content === null || content === undefined) return "";
  if (typeof content !== "object") return escaped(String(content));
  return "markup" in content ? content.markup : content.map(render).join("");
}

/** Control characters are replaced too, among them those that make text read in another order than it runs. */
function escaped(text: string): string {
  return text
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/(?![\t\n\r])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}
