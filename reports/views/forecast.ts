import { ARM, type Document, list, table, text } from "../formats/document.ts";
import { changeWithInterval, counted } from "../formats/numbers.ts";
import type { EffectForecast } from "../threshold/forecast.ts";
import { HINT_MEASURES } from "../threshold/hints.ts";
import { METRIC_NAMES } from "./gate.ts";
import { describeSetup } from "./sections/overview.ts";
import { warnings } from "./sections/verdicts.ts";

const SOURCES = { live: "live", replay: "replayed", imported: "imported" };

export function forecastDocument(forecast: EffectForecast): Document {
  const { run, instances, sources, assumptions, arms } = forecast;
  const rows = arms.flatMap((each) =>
    HINT_MEASURES.flatMap((metric) => (each[metric] ? { arm: each.arm, metric, ...each[metric] } : [])),
  );
  return [
    { kind: "heading", text: `Forecast from the run ${run}, not a measurement` },
    ...text(
      `${describeSetup(forecast)}. It rests on ${counted(instances, "instance")}, with ${sources.map((source) => SOURCES[source]).join(" and ")} episodes. Changes are from none.`,
    ),
    ...table(
      rows,
      [ARM, ["measure", ({ metric }) => METRIC_NAMES[metric]]],
      [["expected change [95%]", changeWithInterval]],
    ),
    ...list(
      arms.flatMap(({ arm, declined }) => (declined ? `${arm}: no forecast, because ${declined}.` : [])),
    ),
    ...warnings(forecast),
    { kind: "heading", text: "What the forecast assumes" },
    ...list(assumptions),
  ];
}
