import { hostname } from "node:os";
import { factsOf, type Instance, type Task } from "../../instances/instance.ts";
import { mapStopping, withAttempts } from "../../io/attempts.ts";
import { usesChat } from "../../records/arm.ts";
import { openStore, type Store } from "../../records/store.ts";
import { keyOf, RETRIEVER_ERROR, type Trial, trialId } from "../../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../../records/usage.ts";
import type { Arm } from "../arm.ts";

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

/** Every arm on every instance, with no agent. A retriever's fault makes an error of that trial alone. */
export async function retrieveAll(job: RetrievalJob): Promise<Trial[]> {
  const { arms, instances, store } = job;
  const finished = (store?.stored.trials ?? []).filter(
    ({ retrieval }) => retrieval && !retrieval.flags.includes(RETRIEVER_ERROR),
  );
  const stored = new Map(finished.map((trial) => [trialId(keyOf(trial)), trial]));
  let done = 0;

  async function doInstance(instance: Instance, signal: AbortSignal): Promise<Trial[]> {
    const trials: Trial[] = [];
    const facts = factsOf(instance);
    for (const arm of arms) {
      let trial = stored.get(trialId({ arm: arm.identity.label, instance_id: facts.id, repeat: 1 }));
      if (!trial) {
        const source = job.replayed && usesChat(arm.identity) ? "replay" : "live";
        trial = { instance: facts, source, ...(await attempt(arm, instance.task, signal)) };
        await store?.save(trial);
      }
      trials.push(trial);
    }
    job.onProgress?.(++done, instances.length);
    return trials;
  }

  for (const arm of arms) await arm.probe(job.signal);
  return (await mapStopping(instances, job, doInstance)).flat();
}

async function attempt(
  arm: Arm,
  task: Task,
  signal: AbortSignal,
): Promise<Omit<Trial, "instance" | "source">> {
  const started_at = new Date().toISOString();
  let abandoned_tokens = NO_TOKENS;
  const abandon = (spent: Tokens): void => {
    abandoned_tokens = addTokens(abandoned_tokens, spent);
  };
  const result = await withAttempts(() => arm.retrieve(task, 1, signal, abandon), signal, 0);
  const failed = "error" in result;
  return {
    arm: arm.identity,
    repeat: 1,
    outcome: failed ? "error" : null,
    reason: null,
    error: failed ? { stage: "retrieval", message: result.error } : null,
    retrieval: failed ? null : result,
    episode: null,
    grading: null,
    abandoned_tokens,
    started_at,
    finished_at: new Date().toISOString(),
    host: hostname(),
  };
}

/** Creates or resumes the run that `retrieveAll` is to fill. */
export async function openRetrievalRun(
  { runsDir, name, dataset, replayed }: { runsDir: string; name: string; dataset: string; replayed: boolean },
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
    ...(identities.some(usesChat) && { source: replayed ? "replay" : "live" }),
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
