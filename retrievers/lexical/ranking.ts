import { meanBy } from "es-toolkit/math/meanBy";
import type { Hit } from "../../records/trial.ts";
import type { Candidate } from "../retriever.ts";
import type { Codebase } from "./codebase.ts";
import { FITTED } from "./fitted.ts";
import { type Model, modelNameOf, probabilitiesOf, SIGNAL_NAMES } from "./model.ts";
import { SIGNALS, type Signal, type Signals, shortlistFiles } from "./signals.ts";

export interface Ranking {
  /** The likeliest files by probability, each at its best definition. */
  readonly candidates: readonly (Candidate & { readonly score: number })[];
  /** All the others, likeliest first. */
  rest(): Hit[];
  /** The least probability at which a file is listed unasked. */
  readonly confidence: number;
}

/** Whoever asks wants an answer, however unsure, and can judge it. */
export const LISTED_WHEN_ASKED = 5;

export async function rank(statement: string, codebase: Codebase): Promise<Ranking> {
  const { shortlist, rest } = await shortlistFiles(statement, codebase);
  const { weights, confidence } = FITTED[modelNameOf(codebase)];
  const rivals = shortlist.map(({ signals }) => signals);
  const probabilities = probabilitiesOf(rivals, weights);
  const usual = SIGNAL_NAMES.filter((name) => (weights[name] ?? 0) > 0).map(
    (name) => [name, meanBy(rivals, (rival) => rival[name])] as const,
  );
  const candidates = shortlist
    .map(({ place, signals }, at) => ({
      ...place,
      score: probabilities[at] ?? 0,
      why: reasons(signals, usual, weights),
    }))
    .sort((a, b) => b.score - a.score);
  return { candidates, rest, confidence };
}

/** The candidates, and the other files too if there are fewer than `least`. */
export function atLeast(least: number, { candidates, rest }: Ranking): readonly Candidate[] {
  return candidates.length >= least
    ? candidates
    : [...candidates, ...rest().map((place) => ({ ...place, score: 0 }))];
}

/** The signals that lift a file most above the average of the shortlist, in log odds. */
function reasons(
  signals: Signals,
  usual: readonly (readonly [Signal, number])[],
  weights: Model["weights"],
): string {
  return usual
    .map(([name, mean]) => ({ name, lift: (weights[name] ?? 0) * (signals[name] - mean) }))
    .filter(({ lift }) => lift >= 0.05)
    .sort((a, b) => b.lift - a.lift)
    .slice(0, 3)
    .map(({ name, lift }) => `${SIGNALS[name]} +${lift.toFixed(1)}`)
    .join(", ");
}
