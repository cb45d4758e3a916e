import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { packageFile } from "../../io/package.ts";
import type { Block, Document } from "../document.ts";
import { type Content, type Html, html, trusted } from "./html.ts";

/** By this a later dashboard knows that it may replace this one. */
export const GENERATOR = '<meta name="generator" content="codegrep-bench">';

const asset = (name: string): string =>
  readFileSync(packageFile(`reports/dashboard/assets/${name}`), "utf8").replaceAll("\r", "");
const SCRIPT = asset("page.js");
const STYLES = {
  run: asset("base.css") + asset("run.css"),
  instance: asset("base.css") + asset("instance.css"),
};

/** No request leaves a page, and no script runs but ours, even if some text did get through as markup. */
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${createHash("sha256").update(SCRIPT).digest("base64")}'`;

/** A whole page in one file. */
export function page(kind: keyof typeof STYLES, title: string, bar: Content, body: Content): string {
  return html`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    ${trusted(GENERATOR)}
    <meta http-equiv="Content-Security-Policy" content="${POLICY}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · codegrep-bench</title>
    <style>${trusted(STYLES[kind])}</style>
    </head>
    <body>
    <header><div class="bar"><strong>codegrep-bench</strong>${bar}</div></header>
    <main>${body}</main>
    <script type="module">${trusted(SCRIPT)}</script>
    </body>
    </html>
  `.markup;
}

export function tags(notes: readonly string[]): Html[] {
  return notes.map((note) => html` <span class="tag">${note}</span>`);
}

export function documentHtml(document: Document): Html[] {
  return document.map(blockHtml);
}

function blockHtml(block: Block): Html {
  switch (block.kind) {
    case "title":
    case "heading":
      return html`<h3>${block.text}</h3>`;
    case "text":
      return html`<p class="quiet">${block.text}</p>`;
    case "list":
      return html`<ul>${block.items.map((item) => html`<li>${item}</li>`)}</ul>`;
    case "table": {
      const head = block.columns.map(({ title, align }) => html`<th class="${align}">${title}</th>`);
      const rows = block.rows.map(
        (row) =>
          html`<tr>${row.map((cell, at) => html`<td class="${block.columns[at]?.align}">${cell}</td>`)}</tr>`,
      );
      return html`<div class="scrolls"><table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table></div>`;
    }
  }
}
