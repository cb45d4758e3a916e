import { existsSync } from "node:fs";
import { InputError } from "../../io/errors.ts";
import type { StoredRun } from "../../records/read.ts";
import { openStore, runDirOf } from "../../records/store.ts";
import { type Bench, openBench } from "./bench.ts";
import { coordinate } from "./coordinate.ts";
import type { Scheduler } from "./job.ts";
import { openQueue, type Queue } from "./queue/coordinator.ts";
import { type Prepared, prepare, type RunOptions } from "./request.ts";
import { readsRepositories } from "./rig.ts";
import { localScheduler, openWorkshop } from "./workshop.ts";

export interface RunResult {
  /** The run folder, narrowed to the trials that were asked for. */
  readonly run: StoredRun;
  /** Why it stopped before its end, if it did: an interruption, a cap, an outage or a wrong key. */
  readonly stopped: Error | null;
}

/** Runs, or resumes, every arm on every selected instance. It checks all that it can before it spends anything. */
export async function runBenchmark(options: RunOptions = {}): Promise<RunResult> {
  const prepared = await prepare(options);
  const { rig, work, plan, request, surroundings } = prepared;
  let bench: Bench | undefined;
  let queue: Queue | undefined;
  try {
    const [first] = work.instances;
    if (!first) throw new InputError("This shard has no instances. Use fewer shards, or a larger --n.");
    const openScheduler = async (): Promise<Scheduler> => {
      bench = await openBench(rig, options, first, surroundings);
      if (readsRepositories(rig) || bench.sandboxes.kind === "local") await fetchRepositories(prepared);
      return localScheduler(openWorkshop(bench, surroundings.cache, options));
    };
    // A new run's folder is made only once the checks have passed.
    if (options.queue !== undefined) queue = await openQueue(options.queue, prepared, first, options);
    const isNew = !existsSync(runDirOf(request.runsDir, request.name));
    const ready = isNew && !queue ? await openScheduler() : undefined;
    const store = await openStore(request);
    try {
      await store.savePlan(plan);
      const scheduler = async (): Promise<Scheduler> =>
        queue?.schedulerFor(store.stored) ?? ready ?? openScheduler();
      const { trials, stopped } = await coordinate(store, work, scheduler, { ...options, ...surroundings });
      const instances = work.instances.map(({ task }) => task.instance_id);
      return { run: { ...store.stored, plan: { ...plan, instances }, trials, damaged: [] }, stopped };
    } finally {
      await store.close();
    }
  } finally {
    queue?.close();
    await Promise.all([rig.close(), bench?.sandboxes.close()]);
  }
}

function fetchRepositories({ surroundings, work }: Prepared): Promise<void> {
  return surroundings.repositories.prepare(work.instances.map(({ task }) => task));
}
