import { groupBy } from "es-toolkit/array/groupBy";
import { sortBy } from "es-toolkit/array/sortBy";
import { BASELINE } from "../../../records/arm.ts";
import { episodeKey } from "../../../records/identity.ts";
import { keyOf, type Trial } from "../../../records/trial.ts";
import type { Experiment } from "../experiment/experiment.ts";
import type { OpenTrial } from "./trial.ts";

/** Trials whose episodes would be the same. The twins take the result of the leader, or of a trial that is graded already. */
export interface Group {
  readonly leader?: OpenTrial;
  readonly graded?: Trial;
  readonly twins: readonly OpenTrial[];
}

/**
 * Groups the trials that have their lists. The leader never depends on timing, so a run that was killed or spread over
 * workers ends with the same records as any other. Without `graded`, nothing is shared.
 */
export async function groupByEpisode(
  { arms }: Experiment,
  trials: readonly OpenTrial[],
  graded: readonly Trial[] | undefined,
): Promise<Group[]> {
  const listed = trials.filter(({ record }) => record.retrieval);
  if (!graded) return listed.map((leader) => ({ leader, twins: [] }));

  const model = arms.find((arm) => arm.model)?.model;
  const keys = new Map<Trial, string>();
  for (const trial of [...graded, ...listed.map(({ record }) => record)]) {
    // A recording may hold different replies to one request, and then it is replayed as it was recorded.
    const replies = await model?.recorded?.({ ...keyOf(trial), role: "agent" });
    keys.set(
      trial,
      [trial.repeat, trial.retrieval && episodeKey(trial.arm, trial.retrieval), replies].join(),
    );
  }
  return Object.entries(groupBy(listed, ({ record }) => keys.get(record) ?? "")).flatMap(([key, alike]) => {
    const [first, ...rest] = sortBy(alike, [({ record }) => rankOf(record)]);
    const [source] = sortBy(
      graded.filter((trial) => keys.get(trial) === key),
      [rankOf],
    );
    const leads = (trial: OpenTrial): boolean =>
      trial.record.episode !== null || (trial === first && !source);
    const twins = alike.filter((trial) => !leads(trial));
    // Two episodes that are both paid for, as after --no-share, are both graded.
    const others = rest.filter(leads).map((leader) => ({ leader, twins: [] }));
    return [{ leader: first && leads(first) ? first : undefined, graded: source, twins }, ...others];
  });
}

/** An episode that is paid for comes first, then the baseline's, and then the others in their seeded order. */
function rankOf({ episode, arm }: Trial): number {
  return (episode ? 0 : 2) + (arm.label === BASELINE ? 0 : 1);
}
