import { type Trajectory, tokensOf } from "../../records/trajectory.ts";
import type { EpisodeHeadroom, Trial } from "../../records/trial.ts";
import type { Tokens } from "../../records/usage.ts";
import { headroomOf } from "../../trajectories/headroom.ts";
import { type Action, actionsOf } from "../../trajectories/rounds/actions.ts";

/** What a round did, what came back, and what the call to the model took. */
export interface Round extends Action {
  readonly outputs: readonly string[];
  /** An agent without tools gets its output as the next message, which is then no prompt of its own. */
  readonly answeredBy?: Action["step"];
  readonly tokens: Tokens;
}

/** A trial's trajectory, with what it is seen to have done. */
export interface Episode {
  readonly trajectory: Trajectory;
  readonly rounds: readonly Round[];
  readonly headroom: EpisodeHeadroom | null;
}

export function episodeOf(trajectory: Trajectory, { instance: { gold_files }, episode }: Trial): Episode {
  const rounds = roundsOf(trajectory, gold_files);
  return {
    trajectory,
    rounds,
    headroom: episode?.headroom ?? headroomOf(trajectory, gold_files, "", rounds),
  };
}

export function roundsOf(trajectory: Trajectory, goldFiles: readonly string[]): Round[] {
  const { steps } = trajectory;
  const native = steps.some((step) => step.tool_calls?.length);
  const following = new Map(steps.map((step, at) => [step, steps[at + 1]]));
  return actionsOf(trajectory, goldFiles).map((action) => {
    const { step, understood } = action;
    const next = following.get(step);
    const answeredBy =
      !native && !step.observation && understood && next?.source === "user" ? next : undefined;
    const outputs = answeredBy
      ? [answeredBy.message]
      : step.observation?.results.map(({ content }) => content);
    return Object.assign(action, { outputs: outputs ?? [], answeredBy, tokens: tokensOf(step) });
  });
}
