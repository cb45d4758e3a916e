import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import pLimit from "p-limit";
import { factsOf, type Instance, type Task } from "../../instances/instance.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { openStore, type Store } from "../../records/store.ts";
import { keyOf, type Trial, trialId } from "../../records/trial.ts";
import { NO_TOKENS } from "../../records/usage.ts";
import { type Arm, RETRIEVER_ERROR } from "../arm.ts";

export interface RetrievalJob {
  readonly arms: readonly Arm[];
  readonly instances: readonly Instance[];
  /** Instances at once. */
  readonly concurrency: number;
  /** Whether chat models' replies come from a recording. */
  readonly replayed?: boolean;
  /** Each trial is saved here, and those that it already holds are not done again. */
  readonly store?: Store;
  readonly onProgress?: (done: number, total: number) => void;
  readonly signal: AbortSignal;
}

const ATTEMPTS = 3;

/** Every arm on every instance, with no agent. A retriever's fault makes an error of that trial alone. */
export async function retrieveAll(job: RetrievalJob): Promise<Trial[]> {
  const { arms, instances, store } = job;
  const finished = (store?.stored.trials ?? []).filter(
    ({ retrieval }) => retrieval && !retrieval.flags.includes(RETRIEVER_ERROR),
  );
  const stored = new Map(finished.map((trial) => [trialId(keyOf(trial)), trial]));
  const failure = new AbortController();
  const signal = AbortSignal.any([job.signal, failure.signal]);
  setMaxListeners(0, signal);
  const trials: Trial[][] = instances.map(() => []);
  let done = 0;

  async function doInstance(instance: Instance, at: number): Promise<void> {
    signal.throwIfAborted();
    const facts = factsOf(instance);
    for (const arm of arms) {
      let trial = stored.get(trialId({ arm: arm.identity.label, instance_id: facts.id, repeat: 1 }));
      if (!trial) {
        const chats = arm.identity.models.some(({ role }) => role === "chat");
        const source = job.replayed && chats ? "replay" : "live";
        trial = { instance: facts, source, ...(await attempt(arm, instance.task, signal)) };
        await store?.save(trial);
      }
      trials[at]?.push(trial);
    }
    job.onProgress?.(++done, instances.length);
  }

  // Whatever stops one stops all, and all have stopped before the caller closes the arms and the store.
  await pLimit(job.concurrency).map(instances, (instance, at) =>
    doInstance(instance, at).catch((error: unknown) => failure.abort(error)),
  );
  signal.throwIfAborted();
  return trials.flat();
}

async function attempt(
  arm: Arm,
  task: Task,
  signal: AbortSignal,
): Promise<Omit<Trial, "instance" | "source">> {
  const started_at = new Date().toISOString();
  let retrieval: Trial["retrieval"] = null;
  let message = "";
  for (let attempts = 0; !retrieval && attempts < ATTEMPTS; attempts++) {
    try {
      retrieval = await arm.retrieve(task, 1, signal);
    } catch (error) {
      if (signal.aborted || error instanceof InputError) throw error;
      message = messageOf(error);
    }
  }
  return {
    arm: arm.identity,
    repeat: 1,
    outcome: retrieval ? null : "error",
    reason: null,
    error: retrieval ? null : { stage: "retrieval", message },
    retrieval,
    episode: null,
    grading: null,
    abandoned_tokens: NO_TOKENS,
    started_at,
    finished_at: new Date().toISOString(),
    host: hostname(),
  };
}

/** Creates or resumes the run that `retrieveAll` is to fill. */
export async function openRetrievalRun(
  { runsDir, name, dataset }: { runsDir: string; name: string; dataset: string },
  arms: readonly Arm[],
  instances: readonly Instance[],
): Promise<Store> {
  const identities = arms.map((arm) => arm.identity);
  const facts = instances.map(factsOf);
  const store = await openStore({
    runsDir,
    name,
    kind: "retrieval",
    setup: null,
    arms: identities,
    instances: facts,
  });
  await store.savePlan({
    dataset,
    arms: identities.map((arm) => arm.label),
    instances: facts.map((instance) => instance.id),
    repeats: 1,
  });
  return store;
}
