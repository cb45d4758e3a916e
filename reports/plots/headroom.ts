import type { TopLevelSpec } from "vega-lite";
import { percent } from "../formats/numbers.ts";
import type { Report } from "../report.ts";
import { type HeadroomRow, headroomRows } from "../views/sections/headroom.ts";
import { type Coloured, colourChannel, GREY, legendLabel, type Plot, SIZE, sourceOf } from "./plot.ts";

export function headroomPlots(report: Report, coloured: Coloured): Plot[] {
  const [rows, source] = [headroomRows(report), sourceOf(report)];
  const metered = rows.filter(({ tokens_cut }) => tokens_cut !== null);
  const colourOf = (some: readonly HeadroomRow[]): Colour => colourChannel(some, coloured, report.baseline);
  const plots: Plot[] = [];
  if (rows.length > 0) {
    const marks = "A gold file is one that the reference patch changes.";
    const caption = { title: "Episodes that have opened a gold file", source, marks };
    plots.push({ name: "headroom-rounds", caption, spec: openedByRound(rows, colourOf(rows)) });
  }
  if (metered.length > 0) {
    const marks = "An estimate, made by cutting out the rounds before one is first opened.";
    const caption = { title: "What starting at a gold file would save", source, marks };
    plots.push({ name: "headroom-cut", caption, spec: savings(metered, colourOf(metered)) });
  }
  return plots;
}

type Colour = ReturnType<typeof colourChannel>;

function openedByRound(rows: readonly HeadroomRow[], color: Colour): TopLevelSpec {
  const values = rows.flatMap((row) =>
    [0, ...row.opened_by_round].map((share, round) => ({ series: legendLabel(row), round, share })),
  );
  return {
    ...SIZE,
    data: { values },
    mark: { type: "line", interpolate: "step-after", strokeWidth: 2 },
    encoding: {
      x: { field: "round", type: "quantitative", title: "Round", axis: { tickCount: 6 } },
      y: {
        field: "share",
        type: "quantitative",
        title: null,
        scale: { domain: [0, 1] },
        axis: { format: "%", tickCount: 5 },
      },
      color,
    },
  };
}

/** A bar in a label breaks its line. */
const SAVINGS = {
  tokens_before: "Tokens of the|rounds before",
  tokens_cut: "With their text|in later prompts",
  money_cut: "The same,|in money",
} as const;

function savings(rows: readonly HeadroomRow[], color: Colour): TopLevelSpec {
  const values = rows.flatMap((row) =>
    Object.entries(SAVINGS).flatMap(([field, what]) => {
      const share = row[field as keyof typeof SAVINGS];
      return share === null ? [] : { series: legendLabel(row), what, share, label: percent(share) };
    }),
  );
  return {
    ...SIZE,
    height: Math.max(SIZE.height, 70 * rows.length),
    data: { values },
    encoding: {
      x: {
        field: "share",
        type: "quantitative",
        title: "Share of all that was spent",
        axis: { format: "%", tickCount: 5 },
      },
      y: {
        field: "what",
        type: "nominal",
        title: null,
        sort: null,
        axis: { labelExpr: "split(datum.value, '|')", labelOffset: -5 },
        scale: { paddingInner: 0.5, paddingOuter: 0.3 },
      },
      yOffset: { field: "series", type: "nominal", sort: null },
    },
    layer: [
      { mark: { type: "bar" }, encoding: { color } },
      {
        mark: { type: "text", align: "left", dx: 4, fontSize: 12, color: GREY },
        encoding: { text: { field: "label" } },
      },
    ],
  };
}
