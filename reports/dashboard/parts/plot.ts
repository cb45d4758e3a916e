import { slugOf } from "../../../records/arm.ts";
import { type Caption, FONT, INK, type Plot, svgOf, titleOf } from "../../plots/plot.ts";
import { type Html, html, trusted } from "../html.ts";

/** In pixels. A phone shows it at about this size, so its text stays as large as it was set. */
const WIDTH = 350;

/**
 * A plot, rendered here so that the page needs no library. Its title and remarks are the page's own text, and a link
 * saves it with them, under its run's name.
 */
export async function plotFigure(run: string, { name, caption, spec }: Plot): Promise<Html> {
  const shown = await svgOf({
    ...spec,
    width: WIDTH,
    autosize: { type: "fit-x", contains: "padding" },
  } as typeof spec);
  const address = `data:image/svg+xml;base64,${Buffer.from(captioned(shown, caption)).toString("base64")}`;
  const fileName = `${slugOf(run) || "run"}-${name}.svg`;
  return html`<figure class="card"><figcaption><b>${caption.title}</b> <small>${caption.marks}</small></figcaption>${trusted(shown)}<a download="${fileName}" href="${address}" aria-label="Save SVG: ${fileName}">Save SVG</a></figure>`;
}

/** The plot under its caption, as a file of its own. To have Vega draw it again would take as long as the first time. */
function captioned(svg: string, caption: Caption): string {
  const { text, subtitle } = titleOf(caption);
  const top = 30 + 12 * subtitle.length;
  const height = top + Number(/ height="([\d.]+)"/.exec(svg)?.[1]);
  const remarks = subtitle.map(
    (line, at) => html`<text x="12" y="${32 + 12 * at}" font-size="10" fill="${INK}">${line}</text>`,
  );
  return html`<svg xmlns="http://www.w3.org/2000/svg" width="460" height="${height}" viewBox="0 0 460 ${height}" font-family="${FONT}">
    <rect width="100%" height="100%" fill="white"/>
    <text x="12" y="17" font-size="13" font-weight="600">${text}</text>${remarks}
    <g transform="translate(0 ${top})">${trusted(svg)}</g>
    </svg>`.markup;
}
