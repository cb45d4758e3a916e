import { mean } from "../../records/averages.ts";

/** `within` compares rollouts of one task under one harness. `cross` pools a task's harnesses. */
export const GROUPINGS = ["within", "cross"] as const;
export type Grouping = (typeof GROUPINGS)[number];

export interface ScoredRollout {
  readonly task: string;
  /** The scaffold that produced it: prompt, tools and control flow. */
  readonly harness?: string;
  readonly reward: number;
  readonly advantage_scale?: number;
}

export interface Advantages {
  /** One for each rollout, in their order. */
  readonly advantages: number[];
  readonly groups: number;
  /** Those whose rewards are all equal, so that they give no gradient. */
  readonly dead_groups: number;
  /** The tasks on which no rollout, under any harness, had a reward above 0. */
  readonly failed_tasks: string[];
}

/** GRPO's advantages: each reward standardised in its group (groupings as in arXiv 2609.04518), then scaled. */
export function groupAdvantages(
  rollouts: readonly ScoredRollout[],
  grouping: Grouping = "within",
): Advantages {
  const keyOf = ({ task, harness = "" }: ScoredRollout): string =>
    grouping === "cross" ? task : JSON.stringify([task, harness]);
  const rewards = new Map(rollouts.map((rollout) => [keyOf(rollout), [] as number[]]));
  for (const rollout of rollouts) rewards.get(keyOf(rollout))?.push(rollout.reward);
  const spreads = new Map([...rewards].map(([key, group]) => [key, spreadOf(group)]));
  const solved = new Set(rollouts.filter(({ reward }) => reward > 0).map(({ task }) => task));
  return {
    advantages: rollouts.map((rollout) => {
      const spread = spreads.get(keyOf(rollout));
      if (!spread) return 0;
      return ((rollout.reward - spread.mean) / (spread.deviation + EPSILON)) * (rollout.advantage_scale ?? 1);
    }),
    groups: spreads.size,
    dead_groups: [...spreads.values()].filter((spread) => !spread).length,
    failed_tasks: [...new Set(rollouts.map(({ task }) => task))].filter((task) => !solved.has(task)),
  };
}

/** This, and the sample standard deviation, are what TRL's GRPO uses. */
const EPSILON = 1e-4;

function spreadOf(rewards: number[]): { mean: number; deviation: number } | undefined {
  if (rewards.every((reward) => reward === rewards[0])) return undefined;
  const centre = mean(rewards) ?? 0;
  const squares = rewards.reduce((sum, reward) => sum + (reward - centre) ** 2, 0);
  return { mean: centre, deviation: Math.sqrt(squares / (rewards.length - 1)) };
}
