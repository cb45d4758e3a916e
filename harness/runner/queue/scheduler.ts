import { setTimeout as sleep } from "node:timers/promises";
import { once } from "es-toolkit/function/once";
import type { Inputs } from "../../../instances/inputs.ts";
import type { Instance } from "../../../instances/instance.ts";
import { InputError } from "../../../io/errors.ts";
import { hashOf } from "../../../io/hash.ts";
import { VERSION } from "../../../io/package.ts";
import { keysIn } from "../../../io/secrets.ts";
import { refuseMixing } from "../../../records/identity.ts";
import { readRunRecord } from "../../../records/read.ts";
import { type RunRequest, runDirOf } from "../../../records/store.ts";
import { isGraded, type Trial } from "../../../records/trial.ts";
import { ExperimentOptions, type RunConfig } from "../config.ts";
import { hasCap } from "../coordinator/caps.ts";
import { runId } from "../coordinator/resume.ts";
import type { Experiment } from "../experiment/experiment.ts";
import type { Emit, Job, RemainingTrial, SavedEvent, Scheduler, StopSignals } from "../job.ts";
import type { PlannedRun } from "../plan.ts";
import { connectQueue } from "./connection.ts";
import { MAX_LOST_WORKERS, openJobQueue } from "./jobs.ts";
import { identityOf, type Manifest, type Message, openChannel, POLL_MS, type RunStatus } from "./protocol.ts";

/** Jobs are queued as they are needed, so the server never holds the whole run. */
const MAX_WAITING = 16;
/** How long Ctrl-C waits for the workers. What comes later stays on the server for the next command. */
const SHUTDOWN_MS = 15_000;

/** The scheduler for many machines. It needs no sandbox, and is the only one to decide what is left to do. */
export async function queueScheduler(
  address: string,
  experiment: Experiment,
  { jobs: [first], runRequest }: PlannedRun,
  inputs: Inputs,
  config: RunConfig,
): Promise<Scheduler> {
  if (!runRequest) throw new Error("A run on a queue needs a folder.");
  if (keysIn(JSON.stringify([config.retriever, config.arm])).length > 0) {
    throw new InputError(
      `An arm's address holds a key, which the queue's server would store. Write \${MY_KEY} in its place, and ` +
        "set that variable here and on each worker.",
    );
  }
  const { notify, dataset } = inputs;
  // Workers rename the images themselves, since each may have a mirror of its own.
  const originals = new Map(dataset.instances.map((instance) => [instance.task.instance_id, instance]));
  const original = (instance: Instance): Instance => originals.get(idOf({ instance })) ?? instance;
  const manifest: Manifest = {
    name: runRequest.name,
    config: ExperimentOptions.parse(config),
    identity: identityOf(experiment),
    first: original(first.instance),
    dataset: runRequest.arms.some((arm) => arm.uses_answer)
      ? dataset.instances
      : dataset.instances.map((instance) => ({ ...instance, patch: "", evaluation: null })),
    imageTemplate: config.imageTemplate,
  };
  const leaseMs = Math.round(config.workerTimeout * 1000);
  const connection = await connectQueue(address, inputs);

  const invite = once(() => notify(`Workers join with: bench worker --queue ${connection.address}`));
  const onLost = (id: string): void =>
    notify(`The worker that had ${id} is gone. Its saved episodes are kept.`);

  const run = async (jobs: AsyncIterable<Job>, emit: Emit, signals: StopSignals): Promise<void> => {
    // By this, a resumed run finds what its workers did meanwhile.
    const id = runId(readRunRecord(runDirOf(runRequest)));
    const [channel, queue] = [openChannel(connection, id), openJobQueue(connection, id, leaseMs)];
    const status = {
      version: VERSION,
      run: id,
      manifest: hashOf(manifest),
      capped: hasCap(config),
      lease_ms: leaseMs,
    };
    const announce = (state = stateOf(signals)): Promise<void> =>
      channel.announce({ ...status, state }, manifest);

    /** What is left of each job that has gone out. */
    const unfinished = new Map<string, Job>();
    const upcoming = jobs[Symbol.asyncIterator]();
    const send = (job: Job, how: "add" | "update"): Promise<void> => {
      unfinished.set(idOf(job), job);
      return queue[how]({ manifest: status.manifest, job: { ...job, instance: original(job.instance) } });
    };

    const handle = async (message: Message): Promise<void> => {
      if (message.type === "note") return notify(message.text);
      const { event } = message;
      if (event.type === "saved" && !belongsTo(runRequest, event.trial)) return;
      await emit(event).catch(async (error: unknown) => {
        await announce("stopped");
        throw error;
      });
      const job = event.type === "saved" && unfinished.get(event.trial.instance.id);
      if (job) await send(restOf(job, event), "update");
    };

    /** Puts back the jobs that left the queue unfinished, adds new ones, and says whether any work may be left. */
    async function refill(queued: ReadonlySet<string>): Promise<boolean> {
      const failed = await queue.list("failed");
      for (const [instanceId, job] of unfinished) {
        if (queued.has(instanceId)) continue;
        if (failed.has(instanceId))
          notify(
            `${instanceId} has lost ${MAX_LOST_WORKERS} workers, so it is left pending. Do they lack memory?`,
          );
        if (failed.has(instanceId) || job.trials.length === 0) unfinished.delete(instanceId);
        else await send(job, "add");
      }
      while ((await queue.list("waiting")).size < MAX_WAITING) {
        const { done, value: job } = await upcoming.next();
        if (done) return unfinished.size > 0;
        // A worker may still have it from a coordinator that was killed. What that leaves undone goes out afterwards.
        await send(job, queued.has(idOf(job)) ? "update" : "add");
      }
      return true;
    }

    try {
      await announce();
      await queue.withdraw();
      invite();
      let watching = false;
      for (let giveUpAt = Infinity; Date.now() < giveUpAt; await sleep(POLL_MS)) {
        const stopping = signals.spending.aborted;
        if (signals.everything.aborted) giveUpAt = Math.min(giveUpAt, Date.now() + SHUTDOWN_MS);
        if (stopping) await queue.withdraw();
        // In this order: all the messages of a job that has left the queue are then in before it is put back.
        const queued = await queue.list("waiting", "active");
        do await announce();
        while (await channel.collect(handle));
        const busy = !stopping && (await refill(queued));
        // Not sooner: only now does each job that an earlier coordinator left say which episodes are saved.
        if (!watching) await queue.watchWorkers(onLost);
        watching = true;
        if (busy || queued.size > 0) continue;
        await channel.clear();
        return await queue.clear();
      }
    } catch (error) {
      signals.stopSpending(connection.explain(error));
    } finally {
      await queue.close();
    }
  };
  return { run, close: async () => connection.close() };
}

function idOf({ instance }: Pick<Job, "instance">): string {
  return instance.task.instance_id;
}

/** What is left of a job after an event, so that no other worker pays for a saved episode again. */
function restOf(job: Job, { trial, patch }: SavedEvent): Job {
  const trials = job.trials.flatMap((remaining): RemainingTrial[] => {
    if (remaining.arm !== trial.arm.label || remaining.repeat !== trial.repeat) return [remaining];
    return trial.outcome === null ? [{ ...remaining, earlier: trial, patch: patch ?? remaining.patch }] : [];
  });
  return { ...job, trials, graded: job.graded && [...job.graded, ...[trial].filter(isGraded)] };
}

/** False for a trial that an earlier command queued, and that cannot stand beside this one's. */
function belongsTo(runRequest: RunRequest, trial: Trial): boolean {
  try {
    refuseMixing({ name: runRequest.name, run: runRequest, trials: [trial] }, runRequest);
    return true;
  } catch {
    return false;
  }
}

function stateOf({ everything, spending }: StopSignals): RunStatus["state"] {
  if (everything.aborted) return "stopped";
  return spending.aborted ? "grading_only" : "running";
}
