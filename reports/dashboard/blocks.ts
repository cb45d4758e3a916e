import { withoutColours } from "../formats/logs.ts";
import { counted } from "../formats/numbers.ts";
import { type Content, type Html, html, preformatted } from "./html.ts";

/** In characters. The run's folder has the rest. */
export const LONGEST = { step: 20_000, file: 200_000 };

/** A part of a trial that opens and closes. Addresses name it by `part`. */
export function fold(part: string, title: string, body: Content, open = false): Html {
  return html`<details data-part="${part}" ${open && "open"}><summary>${title}</summary>${body}</details>`;
}

export function block(text: string, most = LONGEST.step): Html {
  return preformatted(withoutColours(shortened(text, most)));
}

/** Keeps both ends, since a log's verdict is at its end. */
export function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most / 2)}\n[${counted(text.length - most, "character")} left out here]\n${text.slice(-most / 2)}`;
}
