import type { TopLevelSpec } from "vega-lite";
import { hundredths, range } from "../formats/numbers.ts";
import type { Report } from "../report.ts";
import { type BreakEven, ratioAt } from "../threshold/break-even.ts";
import { METRIC_NAMES } from "../views/gate.ts";
import { pointsOf } from "../views/sections/threshold.ts";
import {
  type Caption,
  type Coloured,
  colourChannel,
  GREY,
  legendLabel,
  type Plot,
  SIZE,
  sourceOf,
} from "./plot.ts";

const PLOTTED = ["net_tokens", "money", "rounds"] as const;
type Plotted = (typeof PLOTTED)[number];

/** Precision against each measure of cost that some arm has. */
export function thresholdPlots(report: Report, coloured: Coloured): Plot[] {
  const { threshold } = report;
  if (!threshold) return [];
  return PLOTTED.filter((measure) => pointsOf(report).some(({ against }) => against[measure])).map(
    (measure) => ({
      name: `precision-${measure}`,
      caption: captionOf(report, measure, threshold[measure]),
      spec: specOf(report, measure, threshold[measure], coloured),
    }),
  );
}

function captionOf(report: Report, measure: Plotted, { line, identified }: BreakEven): Caption {
  const marks = [
    "Points are arms, and bars are 95% intervals.",
    line && `The dashed line is fitted to ${report.threshold?.controlled ? "the dial arms" : "the arms"}.`,
    identified && "The band is the 95% interval of the precision at which it crosses zero.",
  ];
  return {
    title: `Change in ${METRIC_NAMES[measure]} from ${report.baseline}`,
    source: sourceOf(report),
    marks: marks.filter(Boolean).join(" "),
  };
}

/** Keeps the break-even's label within the plot. */
const ALIGN = "datum.precision < 0.3 ? 'left' : datum.precision > 0.7 ? 'right' : 'center'";

type Position = { readonly field: string; readonly type: "quantitative" };

const X = { title: "Precision", scale: { domain: [0, 1], padding: 8, nice: false }, axis: { tickCount: 5 } };
const Y = {
  title: null,
  axis: { labelExpr: "datum.value ? format(datum.value, '+.1~%') : '0'", tickCount: 6 },
};
const x = (field: string): Position => ({ field, type: "quantitative", ...X });
const y = (field: string): Position => ({ field, type: "quantitative", ...Y });

function specOf(report: Report, measure: Plotted, breakEven: BreakEven, coloured: Coloured): TopLevelSpec {
  const values = pointsOf(report).flatMap(({ precision, retrieval, against, ...point }) => {
    const effect = against[measure];
    if (!effect) return [];
    const [low, high] = (effect.interval ?? [effect.estimate, effect.estimate]).map((ratio) => ratio - 1);
    const [left, right] = retrieval.precision_interval ?? [precision, precision];
    const named = { arm: point.retriever === "dial" ? "dial" : point.arm, notes: point.notes };
    const change = effect.estimate - 1;
    return { ...named, series: legendLabel(named), precision, left, right, change, low, high };
  });
  const color = colourChannel(values, coloured, "dial");
  const { line } = breakEven;
  const ends = line
    ? [line.lowest, line.highest].map((precision) => ({ precision, change: ratioAt(line, precision) - 1 }))
    : [];
  const band = breakEven.identified
    ? [
        {
          left: Math.max(0, breakEven.interval[0]),
          right: Math.min(1, breakEven.interval[1]),
          precision: breakEven.precision,
          label: `break-even ${hundredths(breakEven.precision)} ${range(breakEven.interval, hundredths)}`,
        },
      ]
    : [];
  return {
    ...SIZE,
    data: { values },
    layer: [
      {
        data: { values: band },
        mark: { type: "rect", color: GREY, opacity: 0.14 },
        encoding: { x: x("left"), x2: { field: "right" } },
      },
      {
        data: { values: band },
        mark: { type: "text", y: -8, fontSize: 12, fontWeight: 600, color: GREY, align: { expr: ALIGN } },
        encoding: { x: x("precision"), text: { field: "label" } },
      },
      {
        data: { values: [{ change: 0 }] },
        mark: { type: "rule", color: GREY },
        encoding: { y: y("change") },
      },
      {
        data: { values: ends },
        mark: { type: "line", color: GREY, strokeDash: [5, 4], strokeWidth: 1.5 },
        encoding: { x: x("precision"), y: y("change") },
      },
      {
        mark: { type: "rule", strokeWidth: 1.5, opacity: 0.7 },
        encoding: { x: x("precision"), y: y("low"), y2: { field: "high" }, color },
      },
      {
        mark: { type: "rule", strokeWidth: 1.5, opacity: 0.7 },
        encoding: { x: x("left"), x2: { field: "right" }, y: y("change"), color },
      },
      {
        mark: { type: "circle", size: 70, opacity: 1 },
        encoding: { x: x("precision"), y: y("change"), color },
      },
    ],
  };
}
