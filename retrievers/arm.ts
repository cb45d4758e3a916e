import type { Task } from "../instances/instance.ts";
import { withAttempts } from "../io/attempts.ts";
import type { Spec } from "../io/spec.ts";
import { type ArmIdentity, usesChat } from "../records/arm.ts";
import { RETRIEVER_ERROR, type RetrievalRecord } from "../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../records/usage.ts";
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
  /** Retrieves, and renders the context. Throws for a fault. `onAbandon` hears what each failed attempt had spent. */
  retrieve(
    task: Task,
    repeat: number,
    signal: AbortSignal,
    onAbandon?: (spent: Tokens) => void,
  ): Promise<RetrievalRecord>;
  /** Tries its model's server, before anything is spent on its lists. */
  probe(signal: AbortSignal): Promise<void>;
  /** The ranking behind the list, if the retriever shows one. */
  rank?(task: Task, signal: AbortSignal): Promise<readonly Candidate[] | undefined>;
  close(): Promise<void>;
}

export interface ArmSettings {
  /** With `empty`, three faults in a row give an empty list that is flagged `retriever_error`. */
  readonly onRetrieverError?: "error" | "empty";
}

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

type Attempt = (query: Query, signal: AbortSignal, onAbandon?: (spent: Tokens) => void) => Promise<Result>;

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
  const cached = retriever.cacheable && !(taped && usesChat(identity));
  const queryOf = (task: Task, repeat: number): Query => ({
    task,
    snapshot: resources.repositories.snapshot(task),
    trial: { arm: label, instance_id: task.instance_id, repeat },
  });

  let toldOfReuse = identity.models.length === 0;

  const once: Attempt = async (query, signal, onAbandon) => {
    let spent: Tokens | undefined;
    let asked = false;
    const onSpend = (tokens: Tokens): void => {
      spent = addTokens(spent ?? NO_TOKENS, tokens);
    };
    const afresh = (): Promise<Result> => {
      asked = true;
      return ask(retriever, { ...query, onSpend }, signal);
    };
    try {
      const result = await (cached
        ? throughCache(resources.cache, resultKey(identity, query), afresh)
        : afresh());
      if (!asked && !toldOfReuse) {
        toldOfReuse = true;
        resources.notify(
          `${label} reuses lists from the cache. For new weights under an old name, give it version=.`,
        );
      }
      return result;
    } catch (error) {
      if (spent) onAbandon?.(spent);
      throw error;
    }
  };

  const orEmpty: Attempt = async (query, signal, onAbandon) => {
    const started = performance.now();
    const result = await withAttempts(() => once(query, signal, onAbandon), signal, 0);
    if (!("error" in result)) return result;
    resources.notify(`${label} failed on ${query.task.instance_id}, so its list is empty: ${result.error}`);
    return { ...usageOf({ hits: [], flags: [RETRIEVER_ERROR] }, started), hits: [], missing: [] };
  };

  return {
    identity,
    spec,
    async retrieve(task, repeat, signal, onAbandon) {
      signal.throwIfAborted();
      const query = queryOf(task, repeat);
      const result = await (settings.onRetrieverError === "empty" ? orEmpty : once)(query, signal, onAbandon);
      const files = [...new Set(result.hits.map((hit) => hit.path))];
      return { ...result, files, context: await renderContext(result.hits, query.snapshot, arm.injection) };
    },
    async probe(signal) {
      const warning = await retriever.probe?.(signal);
      if (warning) resources.notify(`warning: ${label}: ${warning}`);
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
