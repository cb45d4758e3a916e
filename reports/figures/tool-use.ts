import { sumBy } from "es-toolkit/math/sumBy";
import { mean, median } from "../../records/averages.ts";
import type { Trial } from "../../records/trial.ts";

/** How the agent used an arm with `inject=tool`. Means are over all its episodes, whether or not they called. */
export interface ToolUse {
  /** The share of episodes with at least one call. */
  readonly called: number | null;
  readonly calls: number | null;
  /** The share of calls that gave an error. */
  readonly errors: number | null;
  /** Estimated from the length of the schemas and instructions. `injected_tokens` is what the server counted. */
  readonly schema_tokens: number | null;
  /** Estimated from the length of the results. Each is paid for again in every later round. */
  readonly result_tokens: number | null;
  /** The share of episodes in which a call returned a gold file, and the median round of the first such call. */
  readonly gold_returned: number | null;
  readonly gold_round: number | null;
}

/** A server counts tokens by the request, so those of a single result are not known. */
export const CHARACTERS_PER_TOKEN = 4;

export function toolUseOf(trials: readonly Trial[]): ToolUse | null {
  const episodes = trials.flatMap(({ retrieval, instance: { gold_files } }) => {
    if (!retrieval?.tools) return [];
    const golden = retrieval.tools.calls.find(({ files }) => files.some((path) => gold_files.includes(path)));
    return { ...retrieval.tools, goldRound: golden?.round ?? null };
  });
  if (episodes.length === 0) return null;

  return {
    called: mean(episodes.map(({ calls }) => Number(calls.length > 0))),
    calls: mean(episodes.map(({ calls }) => calls.length)),
    errors: mean(episodes.flatMap(({ calls }) => calls.map(({ error }) => Number(error)))),
    schema_tokens: mean(episodes.map(({ characters }) => characters / CHARACTERS_PER_TOKEN)),
    result_tokens: mean(
      episodes.map(({ calls }) => sumBy(calls, (call) => call.characters) / CHARACTERS_PER_TOKEN),
    ),
    gold_returned: mean(episodes.map(({ goldRound }) => Number(goldRound !== null))),
    gold_round: median(episodes.flatMap(({ goldRound }) => goldRound ?? [])),
  };
}
