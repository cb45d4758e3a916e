import { uniqBy } from "es-toolkit/array/uniqBy";
import type { Dataset } from "../instances/datasets/dataset.ts";
import { instanceAsRun } from "../instances/hash.ts";
import type { Instance } from "../instances/instance.ts";
import { InputError } from "../io/errors.ts";
import { sha256 } from "../io/hash.ts";
import { readArtifact, readTrajectory, type StoredRun } from "../records/read.ts";
import type { Setup } from "../records/run.ts";
import type { Trajectory } from "../records/trajectory.ts";
import { episodeKeyOf, type InstanceFacts, keyOf, type Trial, trialId } from "../records/trial.ts";

// Which of a stored run's episodes are for training, and what each holds.

export interface EpisodeChoice {
  /** Only this arm's trials, even if it uses the answer. */
  readonly arm?: string;
  /** Also the arms that use the answer, such as `oracle`. */
  readonly withAnswers?: boolean;
}

export interface Work {
  readonly patch: string;
  readonly trajectory: Trajectory;
}

/** One trial for each episode, and the labels of the arms that are left out because they use the answer. */
export function chooseTrials(
  run: StoredRun,
  { arm, withAnswers }: EpisodeChoice,
): { trials: Trial[]; controls: string[] } {
  const labelsOf = (trials: readonly Trial[]): string[] => [
    ...new Set(trials.map((trial) => trial.arm.label)),
  ];
  if (arm !== undefined) {
    const trials = run.trials.filter((trial) => trial.arm.label === arm);
    if (trials.length > 0) return { trials, controls: [] };
    throw new InputError(
      `The run "${run.name}" has no arm "${arm}". It has: ${labelsOf(run.trials).join(", ")}.`,
    );
  }
  const isControl = (trial: Trial): boolean => !withAnswers && usesAnswer(run, trial);
  const wanted = run.trials.filter((trial) => !isControl(trial));
  // An episode that several arms share is one rollout, under the arm that ran it if that one is wanted.
  const ownersFirst = wanted.toSorted((a, b) => Number(!!a.shared_with) - Number(!!b.shared_with));
  return {
    trials: uniqBy(ownersFirst, (trial) => `${trial.origin?.run}/${trialId(episodeKeyOf(trial))}`),
    controls: labelsOf(run.trials.filter(isControl)),
  };
}

export function usesAnswer(run: StoredRun, trial: Trial): boolean {
  return trial.arm.uses_answer || setupOf(run, trial)?.agent.uses_answer === true;
}

/** The agent and the model that made a trial. Only a log that was imported has none. */
function setupOf({ run }: StoredRun, { arm, origin }: Trial): Pick<Setup, "agent" | "model"> | null {
  return arm.setup ?? origin?.setup ?? run.setup;
}

/** An arm changes the prompt, so it is part of the harness. Imported arms are alike only within their run. */
export function harnessOf(run: StoredRun, trial: Trial): string {
  const agent = setupOf(run, trial)?.agent.name ?? trial.episode?.agent ?? "imported";
  return `${agent}@${run.run.fingerprint ?? run.name}/${trial.arm.label}`;
}

/** Undefined if the patch or the trajectory is missing or damaged, or if the agent never acted. */
export async function workOf(run: StoredRun, trial: Trial): Promise<Work | undefined> {
  const patch = await patchOf(run.dir, trial);
  const trajectory = readTrajectory(run.dir, keyOf(trial));
  const acted = trajectory?.steps.some(({ source }) => source === "agent");
  return patch !== null && trajectory && acted ? { patch, trajectory } : undefined;
}

/** Null if it is missing or damaged. */
export async function patchOf(runDir: string, trial: Trial): Promise<string | null> {
  const bytes = await readArtifact(runDir, keyOf(trial), "patch.diff");
  if (!bytes) return trial.reason === "empty_patch" ? "" : null;
  const hash = trial.episode?.patch_sha256;
  return hash && hash !== sha256(bytes) ? null : bytes.toString();
}

/** The instance that a trial was run on. One that was imported with no data set has only its id to go by. */
export function instanceOf(facts: InstanceFacts, { name, instances }: Dataset): Instance {
  const instance =
    facts.hash === null
      ? instances.find(({ task }) => task.instance_id === facts.id)
      : instanceAsRun(instances, facts);
  if (instance) return instance;
  throw new InputError(`${name} lacks ${facts.id} as it was run. Give --dataset the run's data set.`);
}
