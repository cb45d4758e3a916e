import type { StoredRun } from "../records/read.ts";
import { compareText } from "./arms.ts";
import { type Gate, gate, whyNotComparable } from "./gate.ts";
import { incompleteness } from "./warnings.ts";

/** A run in a series of like runs, with the gate's verdict against the last comparable one before it. */
export interface TrendStep {
  readonly stored: StoredRun;
  readonly gate: Gate | null;
}

/** The finished runs, oldest first, in series that share a kind, a setup and a data set. */
export function trendsOf(runs: readonly StoredRun[]): Map<string, TrendStep[]> {
  const series = new Map<string, TrendStep[]>();
  const finished = runs.filter((stored) => stored.run.kind !== "imported" && incompleteness(stored) === null);
  for (const stored of finished.sort((a, b) => compareText(a.run.created_at, b.run.created_at))) {
    const steps = series.get(seriesOf(stored)) ?? [];
    const earlier = steps.findLast((step) => whyNotComparable(stored, step.stored) === null);
    series.set(seriesOf(stored), [...steps, { stored, gate: earlier ? gate(stored, earlier.stored) : null }]);
  }
  return series;
}

export function seriesOf({ run, plan }: StoredRun): string {
  return JSON.stringify([run.kind, run.fingerprint, plan?.dataset]);
}
