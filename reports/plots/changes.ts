import type { TopLevelSpec } from "vega-lite";
import type { Report } from "../report.ts";
import { GREY, legendLabel, type Plot, sourceOf } from "./plot.ts";

const MEASURES = {
  resolve_rate: "resolve rate, in points",
  net_tokens: "net tokens, in percent",
  money: "money, in percent",
} as const;

/** For each measure, every arm's change from the baseline with its interval. */
export function changePlots(report: Report): Plot[] {
  return (Object.keys(MEASURES) as (keyof typeof MEASURES)[]).flatMap((measure) => {
    const values = report.comparisons.flatMap(({ arm, [measure]: effect }) => {
      if (!effect) return [];
      const { scale, estimate, interval } = effect;
      const [change, low, high] = [estimate, ...(interval ?? [])].map(
        (value) => 100 * (scale === "ratio" ? value - 1 : value),
      );
      const notes = report.arms.find((figures) => figures.arm === arm)?.notes ?? [];
      return { arm: legendLabel({ arm, notes }), change, low, high };
    });
    const caption = {
      title: `Change from ${report.baseline} in ${MEASURES[measure]}`,
      source: sourceOf(report),
      marks: "Bars are 95% intervals.",
    };
    return values.length > 0 ? { name: `change-${measure}`, caption, spec: specOf(values) } : [];
  });
}

function specOf(values: object[]): TopLevelSpec {
  const y = {
    field: "arm",
    type: "nominal",
    sort: null,
    title: null,
    axis: { labelLimit: 0, orient: "right" },
  } as const;
  const axis = { format: "+~f", tickCount: 6 };
  const x = { field: "change", type: "quantitative", title: null, axis } as const;
  return {
    width: 260,
    height: { step: 22 },
    data: { values },
    layer: [
      {
        data: { values: [{ change: 0 }] },
        mark: { type: "rule", color: GREY },
        encoding: { x },
      },
      {
        mark: { type: "rule", strokeWidth: 1.5 },
        encoding: { y, x: { ...x, field: "low" }, x2: { field: "high" } },
      },
      { mark: { type: "circle", size: 60, opacity: 1, color: "black" }, encoding: { y, x } },
    ],
  };
}
