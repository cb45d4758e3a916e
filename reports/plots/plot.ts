import { uniqBy } from "es-toolkit/array/uniqBy";
import * as vega from "vega";
import { compile, type TopLevelSpec } from "vega-lite";
import { printable } from "../../io/read/text.ts";
import type { Report } from "../report.ts";
import { describeRun } from "../views/sections/overview.ts";

// With no canvas, Vega takes each letter for 0.8 of the font's size, which cuts labels short and leaves wide margins.
const { textMetrics } = vega as unknown as {
  textMetrics: { width(item: { fontSize?: number }, text: unknown): number };
};
textMetrics.width = ({ fontSize = 11 }, text) => 0.58 * fontSize * String(text).length;

/** Mid tones, which read on both a light and a dark page. Red is kept for regressions, and grey for the baseline. */
const PALETTE = ["#3b82f6", "#d98a06", "#10a37f", "#a469f0", "#e062a8", "#0ea5c6", "#84a22b", "#a9795a"];
export const GREY = "#8a93a3";
export const RED = "#e5484d";

export const SIZE = { width: 420, height: 220 } as const;

const LEGEND_CHARACTERS = 42;
const SUBTITLE_LINE = /\S.{0,77}(?=\s|$)|\S{78}/g;
export const INK = "#566070";
export const FONT = "Inter, system-ui, sans-serif";
const CONFIG: TopLevelSpec["config"] = {
  font: FONT,
  view: { stroke: null },
  // Signs and digits are wider than the estimate above.
  padding: { left: 12, top: 5, right: 5, bottom: 5 },
  title: {
    anchor: "start",
    fontSize: 13,
    fontWeight: 600,
    color: "#1a1f29",
    subtitleColor: INK,
    subtitleFontSize: 10,
    offset: 10,
  },
  axis: {
    domain: false,
    ticks: false,
    gridColor: GREY,
    gridOpacity: 0.18,
    labelColor: INK,
    labelFontSize: 12,
    labelPadding: 6,
    titleFontSize: 12,
    titleColor: INK,
    titleFontWeight: 400,
    titlePadding: 8,
  },
  legend: {
    orient: "bottom",
    title: null,
    labelColor: INK,
    labelFontSize: 12,
    labelLimit: 800,
    offset: 8,
    symbolOpacity: 1,
  },
};

export interface Plot {
  /** For its file. */
  readonly name: string;
  readonly caption: Caption;
  readonly spec: TopLevelSpec;
}

/** A saved plot leaves its page behind, so it says what was run and what the marks mean. */
export interface Caption {
  readonly title: string;
  readonly source: string;
  readonly marks: string;
}

export function svgOf(spec: TopLevelSpec, caption?: Caption): Promise<string> {
  const title = caption && titleOf(caption);
  const view = new vega.View(
    vega.parse(compile({ ...spec, title, background: "white", config: CONFIG }).spec),
    {
      renderer: "none",
    },
  );
  return view.toSVG().finally(() => view.finalize());
}

export function titleOf({ title, source, marks }: Caption): { text: string; subtitle: string[] } {
  const subtitle = [source, marks].flatMap((remark) => printable(remark).match(SUBTITLE_LINE) ?? []);
  return { text: printable(title), subtitle };
}

export function sourceOf(report: Report): string {
  return `Run ${report.run}. ${describeRun(report)}`;
}

/** The arms of a whole site that get a colour of their own, so that each keeps it in every plot. */
export type Coloured = readonly string[];

export interface Series {
  readonly arm: string;
  readonly notes: readonly string[];
}

interface ColourChannel {
  readonly field: "series";
  readonly type: "nominal";
  readonly scale: { domain: string[]; range: string[] };
  readonly legend: { columns: number; labelExpr: string };
}

/**
 * Colours marks by their `series` field, which holds `legendLabel`. Only the arm `grey` is grey. Any other has its
 * colour of the whole site, unless an earlier arm of this plot has taken that.
 */
export function colourChannel(
  series: readonly Series[],
  coloured: Coloured,
  grey: string | null,
): ColourChannel {
  const colours = new Map(series.map((each) => [legendLabel(each), GREY]));
  const rankOf = ({ arm }: Series): number =>
    coloured.includes(arm) ? coloured.indexOf(arm) : coloured.length;
  const taken = new Set<string>();
  for (const each of uniqBy(series, legendLabel).sort((a, b) => rankOf(a) - rankOf(b))) {
    if (each.arm === grey) continue;
    const preferred = [PALETTE[rankOf(each) % PALETTE.length], ...PALETTE];
    // Steps of the golden angle keep any number of hues apart.
    const colour =
      preferred.find((free) => free && !taken.has(free)) ?? `hsl(${(taken.size * 137.5) % 360}, 45%, 45%)`;
    colours.set(legendLabel(each), colour);
    taken.add(colour);
  }
  const longest = Math.max(...[...colours.keys()].map((label) => label.length));
  return {
    field: "series",
    type: "nominal",
    scale: { domain: [...colours.keys()], range: [...colours.values()] },
    legend: {
      columns: Math.max(1, Math.floor(LEGEND_CHARACTERS / (longest + 3))),
      // A long label goes on in further lines, since it would otherwise squeeze the plot.
      labelExpr: `split(replace(datum.label, regexp('(.{${LEGEND_CHARACTERS}})(?=.)', 'g'), '$1\\n'), '\\n')`,
    },
  };
}

/** A saved plot leaves its page behind, so its legend carries what must be known about each arm. */
export function legendLabel({ arm, notes }: Series): string {
  return printable(notes.length ? `${arm} (${notes.join(", ")})` : arm);
}
