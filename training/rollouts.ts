import { type DatasetOptions, loadDataset } from "../instances/datasets/dataset.ts";
import { goldFiles, type Instance } from "../instances/instance.ts";
import { writeAtomic } from "../io/disk/atomic.ts";
import { codeOf, InputError, messageOf } from "../io/errors.ts";
import type { StoredRun } from "../records/read.ts";
import { flagsOf, type Trial } from "../records/trial.ts";
import { causeOfDoubt } from "../stats/doubts.ts";
import { RESOLVED } from "../stats/metrics.ts";
import { warnOfVerified } from "./contamination.ts";
import {
  chooseTrials,
  type EpisodeChoice,
  harnessOf,
  instanceOf,
  usesAnswer,
  type Work,
  workOf,
} from "./episodes.ts";
import { type Advantages, type Grouping, groupAdvantages, type ScoredRollout } from "./rewards/advantages.ts";
import { patchSimilarity } from "./rewards/similarity.ts";
import {
  type SubtaskAdvantages,
  type SubtaskScores,
  scoreSubtasks,
  subtaskAdvantages,
} from "./rewards/subtasks.ts";

export interface RolloutOptions extends DatasetOptions, EpisodeChoice {
  readonly out: string;
  /** `resolved` is 1 or 0. `similarity` is SWE-RL's, to the reference patch. */
  readonly reward: "resolved" | "similarity";
  readonly grouping: Grouping;
  /** With `subtasks`, each round gets an advantage of its own too. */
  readonly credit?: "episode" | "subtasks";
  /** For the reference patches, if it is not where the runs say. */
  readonly dataset?: string;
}

export interface RolloutExport
  extends Omit<Advantages, "advantages">,
    Partial<Pick<SubtaskAdvantages, "live_groups">> {
  readonly out: string;
  readonly rollouts: number;
  /** Trials with no trajectory, patch or sure verdict. A fault is never a reward of 0, nor a forged log one of 1. */
  readonly set_aside: number;
  /** The arms that were left out because they use the answer. */
  readonly arms_left_out: readonly string[];
}

interface Rollout extends ScoredRollout {
  readonly run: StoredRun;
  readonly trial: Trial;
  readonly scores?: SubtaskScores;
}

/** Writes each graded trial's reward and advantage, in a JSON line for each of the parts that `partsOf` makes of its work. */
export async function writeRollouts(
  runs: readonly StoredRun[],
  options: RolloutOptions,
  partsOf = (work: Work): object[] => [work],
): Promise<RolloutExport> {
  const { out } = options;
  const { rollouts, ...leftOut } = await scoreRuns(runs, options);
  warnOfVerified([...new Set(rollouts.map(({ task }) => task))], options.notify);
  const { advantages, ...groups } = groupAdvantages(rollouts, options.grouping);
  const scored = rollouts.flatMap(({ task, harness, scores }) =>
    scores ? { task, harness, ...scores } : [],
  );
  const credit = scored.length > 0 ? subtaskAdvantages(scored, options.grouping) : undefined;

  // Trajectories are read a second time, since a large run's do not fit in memory together.
  async function* lines(): AsyncGenerator<string> {
    for (const [index, { run, trial, task, harness, reward, scores }] of rollouts.entries()) {
      const row = {
        instance_id: task,
        run: run.name,
        arm: trial.arm.label,
        repeat: trial.repeat,
        harness,
        source: trial.source,
        shared_with: trial.shared_with ?? null,
        uses_answer: usesAnswer(run, trial),
        flags: flagsOf(trial),
        reward,
        advantage: advantages[index],
        subtasks: scores?.subtasks,
        round_advantages: credit?.round_advantages[index],
      };
      const work = await workOf(run, trial);
      for (const part of work ? partsOf(work) : []) yield `${JSON.stringify({ ...row, ...part })}\n`;
    }
  }
  await writeAtomic(out, lines()).catch((error: unknown) => {
    if (!codeOf(error)) throw error;
    throw new InputError(
      `Cannot write the rollouts to ${out}: ${messageOf(error).replace(/\.$/, "")}. Choose another --out.`,
    );
  });
  // Nearly any patch has some similarity, so failure goes by the verdicts.
  const failed = new Set(rollouts.map(({ task }) => task));
  for (const { task, trial } of rollouts) if (trial.outcome === "resolved") failed.delete(task);
  return {
    out,
    rollouts: rollouts.length,
    ...leftOut,
    ...groups,
    failed_tasks: [...failed],
    live_groups: credit?.live_groups,
  };
}

async function scoreRuns(
  runs: readonly StoredRun[],
  options: RolloutOptions,
): Promise<{ rollouts: Rollout[] } & Pick<RolloutExport, "set_aside" | "arms_left_out">> {
  const needsReferences = options.reward === "similarity" || options.credit === "subtasks";
  const rollouts: Rollout[] = [];
  const leftOut = new Set<string>();
  let set_aside = 0;
  for (const run of new Map(runs.map((each) => [each.dir, each])).values()) {
    const { trials, controls } = chooseTrials(run, options);
    for (const label of controls) leftOut.add(label);
    const dataset =
      needsReferences && (await loadDataset(options.dataset ?? run.plan?.dataset ?? "verified", options));
    for (const trial of trials) {
      const work = causeOfDoubt(trial, RESOLVED) ? undefined : await workOf(run, trial);
      if (!work) {
        set_aside++;
        continue;
      }
      const resolved = trial.outcome === "resolved";
      rollouts.push({
        run,
        trial,
        task: trial.instance.id,
        harness: harnessOf(run, trial),
        reward: Number(resolved),
        ...(dataset && byReference(instanceOf(trial.instance, dataset), { ...work, resolved }, options)),
      });
    }
  }
  if (rollouts.length > 0) return { rollouts, set_aside, arms_left_out: [...leftOut] };
  throw new InputError(
    set_aside === 0 && leftOut.size > 0
      ? `Every arm uses the answer (${[...leftOut].join(", ")}). To export them all the same, give --with-answers.`
      : "No trial has both a verdict and a trajectory. Finish a run of an agent with bench run.",
  );
}

function byReference(
  instance: Instance,
  work: Work & { readonly resolved: boolean },
  { reward, credit }: RolloutOptions,
): Partial<Pick<Rollout, "reward" | "scores">> {
  const { patch: reference, task } = instance;
  if (reward === "similarity" && !reference.trim())
    throw new InputError(
      `${task.instance_id} has no reference patch to be similar to. Give --reward resolved.`,
    );
  const scores =
    credit === "subtasks"
      ? scoreSubtasks({ ...work, reference, gold_files: goldFiles(instance) })
      : undefined;
  if (reward !== "similarity") return { scores };
  return { scores, reward: scores?.subtasks.editing ?? patchSimilarity(work.patch, reference) };
}
