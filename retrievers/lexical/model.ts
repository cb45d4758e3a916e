import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { PYTHON } from "../../instances/languages.ts";
import type { Codebase } from "./codebase.ts";
import { SIGNALS, type Signal, type Signals } from "./signals.ts";

/** A softmax over a weighted sum of signals. benchmarks/retrieval/fit-lexical.ts fits it. */
export interface Model {
  /** A signal with no weight is not used. */
  readonly weights: Partial<Signals>;
  /** The least probability at which a file is listed unasked. */
  readonly confidence: number;
}

export type ModelName = `${"python" | "others"}${"" | "_without_history"}`;

export function modelNameOf({ language, commits }: Codebase): ModelName {
  return `${language === PYTHON ? "python" : "others"}${commits.count > 0 ? "" : "_without_history"}`;
}

export const SIGNAL_NAMES = Object.keys(SIGNALS) as Signal[];

/** For each candidate, the probability that it is the one to change, given that one of them is. */
export function probabilitiesOf(candidates: readonly Signals[], weights: Model["weights"]): number[] {
  const sums = candidates.map((signals) =>
    sumBy(SIGNAL_NAMES, (name) => (weights[name] ?? 0) * signals[name]),
  );
  const largest = Math.max(...sums);
  const odds = sums.map((each) => Math.exp(each - largest));
  const total = sum(odds);
  return odds.map((each) => each / total);
}
