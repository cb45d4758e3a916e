import { randomUUID } from "node:crypto";
import { groupBy } from "es-toolkit/array/groupBy";
import type { Instance } from "../../../instances/instance.ts";
import { hashOf, sha256 } from "../../../io/hash.ts";
import { VERSION } from "../../../io/package.ts";
import { differencesInRun } from "../../../records/identity.ts";
import {
  listRuns,
  readArtifact,
  readRun,
  readRunRecord,
  type StoredRun,
  trialDir,
} from "../../../records/read.ts";
import type { Run } from "../../../records/run.ts";
import type { RunRequest } from "../../../records/store.ts";
import {
  flagsOf,
  isGraded,
  keyOf,
  RETRIEVER_ERROR,
  type Trial,
  type TrialKey,
  trialId,
  wasRefusedAtOnce,
} from "../../../records/trial.ts";
import { isGradedInPlace } from "../../grading/grade.ts";
import type { RunConfig } from "../config.ts";
import { withoutEpisode } from "../instance/trial.ts";
import type { Job, RemainingTrial } from "../job.ts";
import type { PlannedJob } from "../plan.ts";

/**
 * The stored trials by id, as a new command takes them. One that was refused at once is taken for an error, so that it is
 * tried again. On disk it stays graded, so that a prompt which is always refused cannot keep a run incomplete.
 */
export function trialsToResume(stored: readonly Trial[]): Map<string, Trial> {
  const asError = (trial: Trial): Trial => ({
    ...trial,
    outcome: "error",
    reason: null,
    error: { stage: "agent", message: trial.episode?.refusal ?? "The server refused its first request." },
    episode: null,
    grading: null,
    shared_with: null,
  });
  return new Map(
    stored.map((trial) => [trialId(keyOf(trial)), wasRefusedAtOnce(trial) ? asError(trial) : trial]),
  );
}

/** Whether a trial needs no more work. One that ended in an error is tried again by the next command. */
export function isDone(trial: Trial | undefined): trial is Trial {
  if (!trial) return false;
  // Only a trial of retrieval alone finishes with neither an episode nor an outcome.
  const endedAtRetrieval = trial.finished_at !== null && !trial.episode && trial.outcome === null;
  return isGraded(trial) || (endedAtRetrieval && !flagsOf(trial).includes(RETRIEVER_ERROR));
}

/** The same each time that a run is resumed, and different for any other run. */
export function runId({ fingerprint, created_at }: Run): string {
  return hashOf([fingerprint, created_at]).slice(0, 16);
}

/**
 * The jobs for whatever is not done yet. Each is made when it is asked for, so patches are not all in memory.
 * An episode that can no longer be graded is taken out of `trials`, to be done again.
 */
export async function* remainingJobs(
  jobs: Iterable<PlannedJob>,
  trials: Map<string, Trial>,
  stored: StoredRun | undefined,
  { share, notify }: Pick<RunConfig, "share" | "notify">,
): AsyncGenerator<Job> {
  async function remainingTrial(instance: Instance, key: TrialKey): Promise<RemainingTrial> {
    const earlier = trials.get(trialId(key));
    const remaining = { arm: key.arm, repeat: key.repeat, earlier };
    if (!stored || !earlier?.episode) return remaining;
    const patch = await readArtifact(stored.dir, key, "patch.diff");
    const isWhole = patch && sha256(patch) === earlier.episode.patch_sha256;
    if (isWhole && !isGradedInPlace(instance)) return { ...remaining, patch: patch.toString("base64") };
    if (!isWhole) notify(`${trialDir(stored.dir, key)}/patch.diff is damaged, so that trial is done again.`);
    trials.set(trialId(key), withoutEpisode(earlier));
    return remainingTrial(instance, key);
  }

  const run = stored ? runId(stored.run) : randomUUID();
  const gradedOf = new Map(
    Object.entries(groupBy([...trials.values()].filter(isGraded), ({ instance }) => instance.id)),
  );
  for (const { instance, keys } of jobs) {
    const remaining = keys.filter((key) => !isDone(trials.get(trialId(key))));
    if (remaining.length === 0) continue;
    const graded = share ? (gradedOf.get(instance.task.instance_id) ?? []) : undefined;
    yield {
      run,
      runName: stored?.name ?? "",
      instance,
      trials: await Promise.all(remaining.map((key) => remainingTrial(instance, key))),
      graded,
    };
  }
}

/** Before a new folder is made: says so if the user may believe that this command extends a run which they have paid for. */
export function warnOfPayingAgain(request: RunRequest, notify: RunConfig["notify"]): void {
  const ids = new Set(request.instances.map(({ id }) => id));
  const looksAlike = ({ setup }: Run): boolean =>
    setup?.model?.name === request.setup?.model?.name && setup?.agent.name === request.setup?.agent.name;
  if (!request.setup?.model || request.source !== "live") return;
  for (const dir of listRuns(request.runsDir)) {
    try {
      const run = readRunRecord(dir);
      const isOlder = run.bench_version !== VERSION;
      if (!looksAlike(run) || (!isOlder && run.dataset === request.dataset)) continue;
      const changed = differencesInRun(run, request);
      const { name, trials } = readRun(dir);
      const paid = trials.filter(
        ({ episode, source, instance }) => episode && source === "live" && ids.has(instance.id),
      );
      if (changed.length === 0 || paid.length === 0) continue;
      const why = isOlder ? `was begun by version ${run.bench_version}` : "has another data set";
      notify(
        `warning: The run "${name}" has ${paid.length} trials of these instances with this model. It ${why}, so it still opens ` +
          `but cannot be extended. This command starts the new run "${request.name}", and pays for them again.`,
      );
      return;
    } catch {
      // A folder that cannot be read is no concern of a new run.
    }
  }
}
