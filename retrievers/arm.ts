import type { Task } from "../instances/instance.ts";
import { InputError, messageOf } from "../io/errors.ts";
import type { Spec } from "../io/spec.ts";
import type { ArmIdentity } from "../records/arm.ts";
import type { RetrievalRecord } from "../records/trial.ts";
import { NO_TOKENS, UNKNOWN_TOKENS } from "../records/usage.ts";
import { renderContext } from "./context.ts";
import { type CheckedArm, checkArms } from "./options.ts";
import { locateHits } from "./paths.ts";
import { type Result, resultKey, throughCache } from "./results.ts";
import type { Candidate, Query, Resources, Retrieval, Retriever } from "./retriever.ts";

/** A retriever with its options, ready to answer. */
export interface Arm {
  readonly identity: ArmIdentity;
  /** Opens this same arm elsewhere, such as on a worker. */
  readonly spec: Spec;
  /** Retrieves, and renders the context. Throws for a fault. */
  retrieve(task: Task, repeat: number, signal: AbortSignal): Promise<RetrievalRecord>;
  /** The ranking behind the list, if the retriever shows one. */
  rank?(task: Task, signal: AbortSignal): Promise<readonly Candidate[] | undefined>;
  close(): Promise<void>;
}

export interface ArmSettings {
  /** With `empty`, a retriever's fault gives an empty list that is flagged `retriever_error`. */
  readonly onRetrieverError?: "error" | "empty";
}

export const RETRIEVER_ERROR = "retriever_error";

/** Opens each arm once, in the order given. `resources.answers` reaches only the kinds that use the answer. */
export async function openArms(
  specs: readonly Spec[],
  resources: Resources,
  settings: ArmSettings = {},
): Promise<Arm[]> {
  // Every spec is checked before any is opened, since opening may download a model.
  const checked = await checkArms(specs);
  const arms: Arm[] = [];
  try {
    for (const arm of checked) arms.push(await open(arm, resources, settings));
    return arms;
  } catch (error) {
    await closeArms(arms);
    throw error;
  }
}

export async function closeArms(arms: readonly Arm[]): Promise<void> {
  await Promise.all(arms.map((arm) => arm.close()));
}

async function open(arm: CheckedArm, resources: Resources, settings: ArmSettings): Promise<Arm> {
  const { spec, kind, label } = arm;
  const usesAnswer = kind.usesAnswer === true;
  const retriever = await kind.open(arm.own, usesAnswer ? resources : { ...resources, answers: [] });
  const identity: ArmIdentity = {
    label,
    retriever: spec.name,
    options: arm.options,
    revision: retriever.revision,
    models: [...(retriever.models ?? [])],
    uses_answer: usesAnswer,
  };
  // A recording must hold every call, and a replay must make every call.
  const taped = (resources.models.record ?? resources.models.replay) !== undefined;
  const cached = retriever.cacheable && !(taped && identity.models.some(({ role }) => role === "chat"));
  const queryOf = (task: Task, repeat: number): Query => ({
    task,
    snapshot: resources.repositories.snapshot(task),
    trial: { arm: label, instance_id: task.instance_id, repeat },
  });

  async function resultOf(query: Query, signal: AbortSignal): Promise<Result> {
    const started = performance.now();
    const afresh = (): Promise<Result> => ask(retriever, query, signal);
    try {
      return await (cached ? throughCache(resources.cache, resultKey(identity, query), afresh) : afresh());
    } catch (error) {
      // Bad input, such as a wrong key, would empty every list.
      if (settings.onRetrieverError !== "empty" || signal.aborted || error instanceof InputError) throw error;
      resources.notify(
        `${label} failed on ${query.task.instance_id}, so its list is empty: ${messageOf(error)}`,
      );
      // What a failed chat model had spent is not known.
      const tokens = identity.models.some(({ role }) => role === "chat") ? UNKNOWN_TOKENS : NO_TOKENS;
      return { ...usageOf({ hits: [], tokens, flags: [RETRIEVER_ERROR] }, started), hits: [], missing: [] };
    }
  }

  return {
    identity,
    spec,
    async retrieve(task, repeat, signal) {
      signal.throwIfAborted();
      const query = queryOf(task, repeat);
      const result = await resultOf(query, signal);
      const files = [...new Set(result.hits.map((hit) => hit.path))];
      return { ...result, files, context: await renderContext(result.hits, query.snapshot, arm.injection) };
    },
    rank: async (task, signal) => retriever.rank?.(queryOf(task, 1), signal),
    close: async () => retriever.close?.(),
  };
}

async function ask(retriever: Retriever, query: Query, signal: AbortSignal): Promise<Result> {
  const started = performance.now();
  const found = await retriever.retrieve(query, signal);
  const usage = usageOf(found, started);
  if (retriever.exactPaths) return { hits: [...found.hits], missing: [], ...usage };
  return { ...(await locateHits(found.hits, query.snapshot)), ...usage };
}

function usageOf(found: Retrieval, started: number): Omit<Result, "hits" | "missing"> {
  return {
    tokens: found.tokens ?? NO_TOKENS,
    embedding_tokens: found.embedding_tokens === undefined ? 0 : found.embedding_tokens,
    turns: found.turns ?? null,
    seconds: (performance.now() - started) / 1000,
    flags: [...(found.flags ?? [])],
  };
}
