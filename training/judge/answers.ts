import { existsSync } from "node:fs";
import { join } from "node:path";
import { sortBy } from "es-toolkit/array/sortBy";

import type { Dataset } from "../../instances/datasets/dataset.ts";
import { mapStopping } from "../../io/attempts.ts";
import { InputError } from "../../io/errors.ts";
import { type StoredRun, trialDir } from "../../records/read.ts";
import { keyOf, type Trial } from "../../records/trial.ts";
import { causeOfDoubt } from "../../stats/doubts.ts";
import { RESOLVED } from "../../stats/metrics.ts";
import { instanceOf, patchOf } from "../episodes.ts";
import type { NoAnswer, PatchJudge } from "./ask.ts";

/** What the judge made of a trial. An `empty` patch needs no judge, and `no_patch` is one that is not stored whole. */
export type Answer = boolean | NoAnswer | "empty" | "no_patch";

/** The trials that a judge can be checked on: those whose tests gave a verdict that is not in doubt. */
export function checkableTrials({ name, dir, trials }: StoredRun): Trial[] {
  const known = trials.filter((trial) => causeOfDoubt(trial, RESOLVED) === null);
  if (known.some((trial) => existsSync(join(trialDir(dir, keyOf(trial)), "patch.diff")))) return known;
  throw new InputError(
    `No trial of "${name}" has both a patch and a verdict from the tests. ` +
      "Finish a run of an agent with bench run, or give bench import logs with --verdicts, or results with --predictions.",
  );
}

export interface AskOptions {
  readonly dataset: Dataset;
  readonly concurrency: number;
  readonly signal: AbortSignal;
  onProgress?(done: number, total: number): void;
}

/** After a fault nothing more is asked, but the calls under way are waited for, so that their replies are kept. */
export async function askAbout(
  runDir: string,
  trials: readonly Trial[],
  judge: PatchJudge,
  options: AskOptions,
): Promise<Map<Trial, Answer>> {
  // An instance's patches are asked about in a row, so that a server can reuse what it read of the issue.
  const questions = sortBy(trials, [({ instance }) => instance.id]).map((trial) => ({
    trial,
    task: instanceOf(trial.instance, options.dataset).task,
  }));
  const answers = new Map<Trial, Answer>();
  await mapStopping(questions, options, async ({ trial, task }) => {
    const patch = await patchOf(runDir, trial);
    if (patch === null) answers.set(trial, "no_patch");
    else answers.set(trial, patch.trim() ? await judge.ask(task, patch) : "empty");
    options.onProgress?.(answers.size, trials.length);
  });
  return answers;
}
