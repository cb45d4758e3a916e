import type { Instance } from "../../../instances/instance.ts";
import { hashOf } from "../../../io/hash.ts";
import type { StoredRun } from "../../../records/read.ts";
import { refuseMixing } from "../../../records/store.ts";
import type { Scheduler } from "../job.ts";
import type { Prepared, RunOptions } from "../request.ts";
import { termsOf } from "./brief.ts";
import { connectQueue } from "./connection.ts";
import { queueScheduler } from "./scheduler.ts";

export interface Queue {
  schedulerFor(stored: StoredRun): Scheduler;
  close(): void;
}

const DEFAULT_WORKER_TIMEOUT = 120;

/** The workers behind `--queue`. The server is checked now, and the run folder is needed only later. */
export async function openQueue(
  address: string,
  { rig, dataset, request, surroundings }: Prepared,
  first: Instance,
  options: RunOptions,
): Promise<Queue> {
  const connection = await connectQueue(address, surroundings);
  const schedulerFor = (stored: StoredRun): Scheduler =>
    queueScheduler(connection, {
      id: hashOf([stored.run.fingerprint, stored.run.created_at]).slice(0, 16),
      brief: {
        name: stored.name,
        experiment: rig.experiment,
        terms: termsOf(rig),
        first,
        answers: request.arms.some((arm) => arm.uses_answer) ? dataset.instances : [],
        imageTemplate: options.imageTemplate,
      },
      capped: (options.maxTokensTotal ?? options.maxCost) !== undefined,
      leaseMs: Math.round((options.workerTimeout ?? DEFAULT_WORKER_TIMEOUT) * 1000),
      accepts(trial) {
        try {
          refuseMixing({ ...stored, trials: [trial] }, request);
          return true;
        } catch {
          return false;
        }
      },
      notify: surroundings.notify,
    });
  return { schedulerFor, close: connection.close };
}
