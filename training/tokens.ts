import { sum } from "es-toolkit/math/sum";
import { InputError } from "../io/errors.ts";
import type { StoredRun } from "../records/read.ts";
import { type RolloutExport, type RolloutOptions, writeRollouts } from "./rollouts.ts";
import { type Joins, joinTurns, turnsOf } from "./sequences.ts";

export interface TokenExport extends RolloutExport {
  readonly sequences: number;
  readonly joins: Joins;
  readonly trained_tokens: number;
  /** What is not trained on: rounds whose server sent no ids, and sampled ids that came with no logprob. */
  readonly rounds_without_ids: number;
  readonly tokens_without_logprob: number;
}

/** Writes a JSON line for each token sequence of each graded trial, with that trial's reward and advantage. */
export async function writeTokens(runs: readonly StoredRun[], options: RolloutOptions): Promise<TokenExport> {
  const without = runs.find(({ run }) => !run.setup?.model?.sampling.token_ids);
  if (without) {
    throw new InputError(
      `The run "${without.name}" has no token ids. Run it again with --token-ids, or give --format rollouts.`,
    );
  }
  const counts = { sequences: 0, trained_tokens: 0, rounds_without_ids: 0, tokens_without_logprob: 0 };
  const joins = { exact: 0, trimmed: 0, split: 0 };
  const exported = await writeRollouts(runs, options, ({ trajectory }) => {
    const { sequences, turns, sampled, ...episode } = joinTurns(turnsOf(trajectory));
    const trained = sum(sequences.map(({ loss_mask }) => sum(loss_mask)));
    for (const kind of ["exact", "trimmed", "split"] as const) joins[kind] += episode.joins[kind];
    counts.sequences += sequences.length;
    counts.trained_tokens += trained;
    counts.tokens_without_logprob += sampled - trained;
    counts.rounds_without_ids += trajectory.steps.filter(({ source }) => source === "agent").length - turns;
    // Ids mean nothing without the tokenizer, and an arm may have its own model.
    const { model_name: model } = trajectory.agent;
    return sequences.map((ids, index) => ({
      model,
      sequence: index + 1,
      sequences: sequences.length,
      ...ids,
    }));
  });
  return { ...exported, ...counts, joins };
}
