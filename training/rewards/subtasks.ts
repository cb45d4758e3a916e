import { sumBy } from "es-toolkit/math/sumBy";
import type { Trajectory } from "../../records/trajectory.ts";
import { actionsOf } from "../../trajectories/rounds/actions.ts";
import { areUnderstood, opensGold } from "../../trajectories/rounds/activity.ts";
import { type Grouping, groupAdvantages, type ScoredRollout } from "./advantages.ts";
import { patchSimilarity } from "./similarity.ts";

// Splitting a reward among subtasks, and standardising each in its group, follows RLDS (arXiv 2609.27035).
// These three subtasks, and the rounds that count for each, are ours.

const SUBTASKS = ["finding", "editing", "passing"] as const;
type Subtask = (typeof SUBTASKS)[number];

export interface Attempt {
  readonly trajectory: Pick<Trajectory, "agent" | "steps">;
  readonly patch: string;
  readonly resolved: boolean;
  /** The reference patch, and the existing files that it changes. */
  readonly reference: string;
  readonly gold_files: readonly string[];
}

export interface SubtaskScores {
  /** From 0 to 1. Null is unknown, and then the rollout neither gets nor moves that subtask's advantage. */
  readonly subtasks: Readonly<Record<Subtask, number | null>>;
  /** For each of the agent's steps, the subtasks whose advantage it gets. */
  readonly rounds: readonly (readonly Subtask[])[];
}

export interface SubtaskAdvantages {
  /** For each rollout, in their order, one for each round. */
  readonly round_advantages: number[][];
  /** By subtask, the groups in which its scores differ, so that it gives a gradient. */
  readonly live_groups: Readonly<Record<Subtask, number>>;
}

/** How far one rollout got: whether it opened a gold file, how like the reference its patch is, and whether that passed. */
export function scoreSubtasks({
  trajectory,
  patch,
  resolved,
  reference,
  gold_files,
}: Attempt): SubtaskScores {
  const actions = actionsOf(trajectory, gold_files);
  const found = actions.findIndex((action) => opensGold(action, gold_files));
  const isMissed = gold_files.length > 0 && areUnderstood(actions);
  return {
    subtasks: {
      finding: found >= 0 ? 1 : isMissed ? 0 : null,
      editing: reference.trim() ? patchSimilarity(patch, reference) : null,
      passing: Number(resolved),
    },
    rounds: actions.map(({ kind }, at) => {
      const counts = {
        finding: kind === "searching" || at === found,
        editing: kind === "editing",
        passing: true,
      };
      return SUBTASKS.filter((subtask) => counts[subtask]);
    }),
  };
}

/** Each subtask's scores are standardised within the group, and a round gets the sum over the subtasks that it counts for. */
export function subtaskAdvantages(
  rollouts: readonly (SubtaskScores & Pick<ScoredRollout, "task" | "harness">)[],
  grouping: Grouping = "within",
): SubtaskAdvantages {
  const standardised = (subtask: Subtask): { byRollout: Map<number, number | undefined>; live: number } => {
    const known = rollouts.flatMap(({ task, harness, subtasks }, at) => {
      const reward = subtasks[subtask];
      return typeof reward === "number" ? { task, harness, reward, at } : [];
    });
    const { advantages, groups, dead_groups } = groupAdvantages(known, grouping);
    return {
      byRollout: new Map(known.map(({ at }, index) => [at, advantages[index]])),
      live: groups - dead_groups,
    };
  };
  const of = {
    finding: standardised("finding"),
    editing: standardised("editing"),
    passing: standardised("passing"),
  };
  return {
    round_advantages: rollouts.map(({ rounds }, at) =>
      rounds.map((own) => sumBy(own, (subtask) => of[subtask].byRollout.get(at) ?? 0)),
    ),
    live_groups: { finding: of.finding.live, editing: of.editing.live, passing: of.passing.live },
  };
}
