import { z } from "zod";
import type { Task } from "../instances/instance.ts";
import type { Snapshot } from "../instances/snapshot.ts";
import { InputError, messageOf } from "../io/errors.ts";
import { checkOptions, formatSpec, type Spec } from "../io/spec.ts";
import { didYouMean } from "../io/suggest.ts";
import type { ArmIdentity } from "../records/arm.ts";
import type { Hit, RetrievalRecord } from "../records/trial.ts";
import { NO_TOKENS } from "../records/usage.ts";
import { renderContext } from "./context.ts";
import type { Options, Resources, Retrieval, RetrieverKind } from "./retriever.ts";
import { RETRIEVERS } from "./table.ts";

/** A retriever with its options, ready to answer. */
export interface Arm {
  readonly identity: ArmIdentity;
  /** Opens this same arm elsewhere, such as on a worker. */
  readonly spec: Spec;
  /** Retrieves, and renders the context. Throws for a fault. */
  retrieve(task: Task, repeat: number, signal: AbortSignal): Promise<RetrievalRecord>;
  close(): Promise<void>;
}

/** The options that every arm takes. */
const Shared = z.object({
  label: z.coerce.string().trim().min(1).max(200).optional(),
  inject: z.enum(["paths", "ranges", "snippets"]).default("paths"),
  budget: z.coerce.number().int().positive().default(8000),
});

export interface ArmSettings {
  /** With `empty`, a retriever's fault gives an empty list that is flagged `retriever_error`. */
  readonly onRetrieverError?: "error" | "empty";
}

/** Opens each arm once, in the order given. `resources.answers` reaches only the kinds that use the answer. */
export async function openArms(
  specs: readonly Spec[],
  resources: Resources,
  settings: ArmSettings = {},
): Promise<Arm[]> {
  // Every spec is checked before any is opened, since opening may download a model.
  const checked = new Map<string, Checked>();
  for (const spec of specs) {
    const arm = await check(spec);
    if ((checked.get(arm.label) ?? arm).canonical !== arm.canonical) {
      throw new InputError(`Two arms are labelled "${arm.label}". Give each its own label.`);
    }
    checked.set(arm.label, arm);
  }
  const arms: Arm[] = [];
  try {
    for (const arm of checked.values()) arms.push(await open(arm, resources, settings));
    return arms;
  } catch (error) {
    await closeArms(arms);
    throw error;
  }
}

export async function closeArms(arms: readonly Arm[]): Promise<void> {
  await Promise.all(arms.map((arm) => arm.close()));
}

interface Checked {
  readonly spec: Spec;
  readonly kind: RetrieverKind;
  readonly own: Partial<Options>;
  readonly shared: z.infer<typeof Shared>;
  readonly options: Options;
  readonly canonical: string;
  readonly label: string;
}

async function check(given: Spec): Promise<Checked> {
  const spec = { ...given, name: given.name.toLowerCase() };
  const names = Object.keys(RETRIEVERS);
  const kind = names.includes(spec.name) ? await RETRIEVERS[spec.name]?.() : undefined;
  if (!kind) {
    const hint = didYouMean(spec.name, names);
    throw new InputError(`There is no retriever "${given.name}".${hint} Choose from: ${names.join(", ")}.`);
  }
  const own = checkOptions(spec, kind.options, Object.keys(Shared.shape));
  const shared = checkOptions(spec, Shared, Object.keys(kind.options.shape));
  const { inject, budget } = shared;
  if (inject !== "snippets" && "budget" in spec.options) {
    throw new InputError(`${formatSpec(spec)}: budget caps snippets, so it needs inject=snippets.`);
  }
  const decisive = Object.fromEntries(
    Object.entries(own).filter(([key]) => !kind.operational?.includes(key)),
  );
  const options = withoutUndefined({
    ...decisive,
    inject,
    budget: inject === "snippets" ? budget : undefined,
  });
  const fields: Record<string, z.ZodType> = { ...kind.options.shape, ...Shared.shape };
  const chosen = Object.entries(options).filter(
    ([key, value]) => fields[key]?.safeParse(undefined).data !== value,
  );
  const canonical = formatSpec({ name: spec.name, options: Object.fromEntries(chosen) });
  return { spec, kind, own, shared, options, canonical, label: shared.label ?? canonical };
}

async function open(
  { spec, kind, own, shared, options, label }: Checked,
  resources: Resources,
  settings: ArmSettings,
): Promise<Arm> {
  const usesAnswer = kind.usesAnswer === true;
  const retriever = await kind.open(own, usesAnswer ? resources : { ...resources, answers: [] });
  const { revision, models = [] } = retriever;
  return {
    identity: {
      label,
      retriever: spec.name,
      options,
      revision,
      models: [...models],
      uses_answer: usesAnswer,
    },
    spec,
    async retrieve(task, repeat, signal) {
      const snapshot = resources.repositories.snapshot(task);
      const trial = { arm: label, instance_id: task.instance_id, repeat };
      const started = performance.now();
      const found = await retriever.retrieve({ task, snapshot, trial }, signal).catch((error): Retrieval => {
        if (settings.onRetrieverError !== "empty" || signal.aborted) throw error;
        resources.notify(
          `${label} failed on ${task.instance_id}, which gets no context: ${messageOf(error)}`,
        );
        return { hits: [], flags: ["retriever_error"] };
      });
      const seconds = (performance.now() - started) / 1000;
      const hits = [...found.hits];
      return {
        hits,
        ...(await filesOf(hits, snapshot)),
        context: await renderContext(hits, snapshot, shared),
        tokens: found.tokens ?? NO_TOKENS,
        embedding_tokens: found.embedding_tokens === undefined ? 0 : found.embedding_tokens,
        turns: found.turns ?? null,
        seconds,
        flags: [...(found.flags ?? [])],
      };
    },
    close: async () => retriever.close?.(),
  };
}

async function filesOf(
  hits: readonly Hit[],
  snapshot: Snapshot,
): Promise<{ files: string[]; missing: string[] }> {
  const files = [...new Set(hits.map((hit) => hit.path))];
  const missing = new Set(files);
  if (files.length > 0) for (const { path } of await snapshot.files()) missing.delete(path);
  return { files, missing: [...missing] };
}

function withoutUndefined(options: Partial<Options>): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
}
