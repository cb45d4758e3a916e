import type { Task } from "../../instances/instance.ts";
import { hashOf } from "../../io/hash.ts";
import type { Spec } from "../../io/spec.ts";
import type { ArmIdentity } from "../../records/arm.ts";
import type { RetrievalRecord } from "../../records/trial.ts";
import type { Tokens } from "../../records/usage.ts";
import type { ArmObject } from "../custom/object.ts";
import type { Corpus } from "../index/scope.ts";
import type { Workspace } from "../programs/workspace.ts";
import type { Candidate, InstalledServer, Query, Resources, Retriever } from "../retriever.ts";
import type { Exchange, ToolSettings, Toolset } from "../toolset.ts";
import { renderContext } from "./context.ts";
import { type CheckedArm, checkArms } from "./options.ts";
import { cachedSearch, indexOf, NOTHING, orEmpty } from "./search.ts";
import { SEARCH_TOOL, searchTool } from "./tools.ts";

/** A retriever with its options, ready to answer. */
export interface Arm {
  readonly identity: ArmIdentity;
  readonly changes: CheckedArm["changes"];
  readonly listPrices: Retriever["listPrices"];
  /** Retrieves, and renders the context. Throws for a fault. `onAbandon` hears what each failed attempt had spent. */
  retrieve(
    task: Task,
    repeat: number,
    signal: AbortSignal,
    asker?: { readonly run?: string; onAbandon?(spent: Tokens): void },
  ): Promise<RetrievalRecord>;
  /** Present with `inject=tool`. The context from `retrieve` is then only the line of steering, if there is one. */
  readonly tools?: ArmTools;
  /** Tries its model's server, before anything is spent on its lists. */
  probe(signal: AbortSignal, tasks?: readonly Task[]): Promise<void>;
  /** The files that it searches, if the retriever says. */
  corpus?(task: Task): Promise<Corpus | undefined>;
  /** The ranking behind the list, if the retriever shows one. */
  rank?(task: Task, signal: AbortSignal): Promise<readonly Candidate[] | undefined>;
  exchange?(task: Task, signal: AbortSignal): Promise<Exchange | undefined>;
  confirm(): Promise<void>;
  close(): Promise<void>;
}

export interface ArmTools {
  /** Present if the tools run in the agent's sandbox. The runner installs the server there and has it index. */
  readonly installed?: Omit<InstalledServer, "index"> & {
    index(task: Task, workspace: Workspace, signal: AbortSignal): Promise<void>;
  };
  /** The tools for one episode. */
  open(
    task: Task,
    repeat: number,
    place: Omit<ToolSettings, "budget">,
    signal: AbortSignal,
  ): Promise<Toolset>;
}

export interface ArmSettings {
  /** With `empty`, three faults in a row give an empty list that is flagged `retriever_error`. */
  readonly onRetrieverError?: "error" | "empty";
}

/** Opens each arm once, in the order given. `resources.answers` reaches only the kinds that use the answer. */
export async function openArms(
  specs: readonly (Spec | ArmObject)[],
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

export function armLabelled<A extends Arm>(arms: readonly A[], label: string): A {
  const arm = arms.find(({ identity }) => identity.label === label);
  if (!arm) throw new Error(`The run has no arm labelled ${label}.`);
  return arm;
}

export async function closeArms(arms: readonly Arm[]): Promise<void> {
  await Promise.all(arms.map((arm) => arm.close()));
}

async function open(arm: CheckedArm, resources: Resources, settings: ArmSettings): Promise<Arm> {
  const { spec, kind, label, injection } = arm;
  const usesAnswer = kind.usesAnswer === true;
  const retriever = await kind.open(
    arm.own,
    usesAnswer ? resources : { ...resources, answers: [] },
    arm.spec.options,
  );
  const asTool = injection.inject === "tool";
  const schema = asTool && !retriever.openTools ? `-tool-${hashOf(SEARCH_TOOL).slice(0, 8)}` : "";
  const identity: ArmIdentity = {
    label,
    retriever: spec.name,
    options: arm.options,
    revision: retriever.revision + schema,
    models: [...(retriever.models ?? [])],
    uses_answer: usesAnswer,
    ...(retriever.location && { location: retriever.location }),
  };
  const strict = cachedSearch(retriever, identity, resources);
  const search = settings.onRetrieverError === "empty" ? orEmpty(strict, resources) : strict;
  const queryOf = (task: Task, repeat: number): Query => ({
    task,
    snapshot: resources.repositories.snapshot(task),
    trial: { arm: label, instance_id: task.instance_id, repeat },
  });

  const { installed } = retriever;
  const tools: ArmTools = {
    installed: installed && {
      ...installed,
      index: (task, workspace, signal) => installed.index(workspace, queryOf(task, 1), signal),
    },
    async open(task, repeat, place, signal) {
      const [query, settings] = [queryOf(task, repeat), { ...place, budget: injection.budget }];
      if (retriever.openTools) return retriever.openTools(query, settings, signal);
      return {
        ...searchTool(strict, query, settings),
        indexSeconds: await indexOf(retriever, query, signal),
      };
    },
  };

  return {
    identity,
    changes: arm.changes,
    listPrices: retriever.listPrices,
    tools: asTool ? tools : undefined,
    async retrieve(task, repeat, signal, { run, onAbandon } = {}) {
      signal.throwIfAborted();
      if (asTool) return { ...NOTHING, files: [], context: injection.steer ?? "" };
      const query = { ...queryOf(task, repeat), run };
      const result = await search(query, signal, onAbandon);
      const files = [...new Set(result.hits.map((hit) => hit.path))];
      return { ...result, files, context: await renderContext(result, query.snapshot, injection) };
    },
    async probe(signal, tasks = []) {
      const warning = await retriever.probe?.(
        signal,
        tasks.map((task) => queryOf(task, 1)),
      );
      if (warning) resources.notify(`warning: ${label}: ${warning}`);
    },
    corpus: async (task) => retriever.corpus?.(resources.repositories.snapshot(task)),
    rank: async (task, signal) => retriever.rank?.(queryOf(task, 1), signal),
    exchange: async (task, signal) => retriever.exchange?.(queryOf(task, 1), signal),
    confirm: async () => retriever.confirm?.(),
    close: async () => retriever.close?.(),
  };
}
