import { sum } from "es-toolkit/math/sum";
import { armNotes } from "../../records/arm.ts";
import { type ArmTrials, pairsOf } from "../../stats/arms.ts";
import type { Pair } from "../../stats/effects.ts";
import { MEASURES } from "./measures.ts";

/** With fewer lists than this, the approximation below would trust a precision too much. */
const FEWEST_LISTS = 30;

/**
 * Pairs whose means are each arm's own precision, over the instances that both were asked about. Pairing only those
 * that both answered would miss a retriever that has begun to guess where it used to stay silent. Precision is a
 * ratio of two sums, so each instance gets its first-order share of it. With no empty lists, that is its own precision.
 */
export function precisionPairs(arm: ArmTrials, baseline: ArmTrials): Pair[] {
  const sums = pairsOf(arm, baseline, (trial) => trial.retrieval && (MEASURES.precision(trial) ?? 0));
  const lists = pairsOf(arm, baseline, ({ retrieval }) => retrieval && Number(retrieval.files.length > 0));
  const [own, other] = ([0, 1] as const).map((side) => {
    const answered = sum(lists.map((pair) => pair[side]));
    if (answered < FEWEST_LISTS) return undefined;
    const precision = sum(sums.map((pair) => pair[side])) / answered;
    return sums.map((pair, at) => {
      const excess = pair[side] - precision * (lists[at]?.[side] ?? 0);
      return answered === sums.length ? pair[side] : precision + (excess * sums.length) / answered;
    });
  });
  if (!own || !other) return pairsOf(arm, baseline, MEASURES.precision);
  return own.map((value, at) => [value, other[at] ?? 0]);
}

/** What must be said wherever the arm is shown: its models, and whether it is a control, a replay or an import. */
export function notesOf({ identity, trials }: ArmTrials, dataset?: string): string[] {
  const sources = [
    ["replay", "replayed"],
    ["imported", "imported"],
  ].flatMap(([source, word = ""]) => {
    const count = trials.filter((trial) => trial.source === source).length;
    if (count === 0) return [];
    return count === trials.length ? word : `${count} of ${trials.length} trials ${word}`;
  });
  const origin = trials[0]?.origin;
  // A file or a folder stands in the identity as its hash, which tells a reader nothing.
  const changes = Object.entries(identity.changes ?? {}).map(([name, value]) =>
    /[\da-f]{12}/.test(String(value)) ? `own ${name}` : `${name}=${value}`,
  );
  return [
    ...changes,
    ...armNotes(identity, dataset),
    ...sources,
    ...(origin ? [`from the run ${origin.run}`] : []),
  ];
}
