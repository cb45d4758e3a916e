import { type Dataset, loadDataset } from "../../instances/dataset.ts";
import { withImageTemplate } from "../../instances/image-template.ts";
import { factsOf, type Instance } from "../../instances/instance.ts";
import { openRepositories } from "../../instances/repositories.ts";
import { selectInstances } from "../../instances/select.ts";
import { openCache } from "../../io/cache.ts";
import { InputError } from "../../io/errors.ts";
import { parseSpecs, type Spec } from "../../io/spec.ts";
import { GREEDY } from "../../models/connect.ts";
import { BASELINE, slugOf } from "../../records/arm.ts";
import { fingerprintOf, type Plan, type Sampling } from "../../records/run.ts";
import type { RunRequest } from "../../records/store.ts";
import { checkGradable } from "../grading/grade.ts";
import type { Caps, Observers } from "./coordinate.ts";
import { type Shard, shardOf, type Work } from "./jobs.ts";
import { DEFAULT_LIMITS, type Experiment, type Limits, type MachineSettings } from "./options.ts";
import { openRig, type Rig, type Surroundings } from "./rig.ts";

/** The options of `bench run`, with the same names and defaults. */
export interface RunOptions extends MachineSettings, Caps, Pick<Observers, "onProgress"> {
  readonly dataset?: string;
  readonly n?: number;
  readonly instance?: readonly string[];
  readonly seed?: number;
  readonly repeats?: number;
  readonly shard?: Shard;
  /** Arms, as `--retriever` takes them or as objects. */
  readonly retriever?: string | readonly Spec[];
  /** False leaves out `none`. */
  readonly baseline?: boolean;
  readonly onRetrieverError?: Experiment["onRetrieverError"];
  readonly agent?: string;
  readonly sampling?: Partial<Sampling>;
  readonly limits?: Partial<Limits>;
  readonly imageTemplate?: string;
  readonly repos?: string;
  readonly cache?: string;
  readonly runs?: string;
  readonly name?: string;
  /** The address of a Redis or Valkey, through which workers do the trials. */
  readonly queue?: string;
  /** The seconds that a worker may be silent before its instances go to others. */
  readonly workerTimeout?: number;
  readonly signal?: AbortSignal;
}

/** Everything that the options name, opened and checked. Close its rig when done. */
export interface Prepared {
  readonly surroundings: Surroundings;
  readonly dataset: Dataset;
  readonly rig: Rig;
  /** This machine's part of the plan. */
  readonly work: Work;
  readonly plan: Plan;
  readonly request: RunRequest;
}

export async function prepare(options: RunOptions): Promise<Prepared> {
  const { notify = () => {}, signal = new AbortController().signal, seed = 0, repeats = 1 } = options;
  if (options.maxCost !== undefined && !options.prices) {
    throw new InputError("--max-cost needs --prices, per million tokens, such as --prices 0.2,0.8.");
  }
  const experiment = experimentOf(options);
  const cache = openCache(options.cache);
  const dataset = await loadDataset(options.dataset ?? "verified", { cache, notify, signal });
  const chosen = selectInstances(dataset, { n: options.n, ids: options.instance, seed });
  const renamed = withImageTemplate(chosen, options.imageTemplate);
  // Workers rename the images themselves, since each may have a mirror of its own.
  const selection: readonly Instance[] = options.queue === undefined ? renamed : chosen;
  checkGradable(selection);

  const repositories = openRepositories({ cache, reposDir: options.repos, notify, signal });
  const surroundings = { cache, repositories, notify, signal };
  const rig = await openRig(experiment, options, dataset.instances, surroundings);
  const arms = rig.arms.map((arm) => arm.identity);
  const labels = arms.map((arm) => arm.label);
  return {
    surroundings,
    dataset,
    rig,
    work: { instances: shardOf(selection, options.shard), arms: labels, repeats, seed },
    plan: {
      dataset: dataset.name,
      arms: labels,
      instances: selection.map(({ task }) => task.instance_id),
      repeats,
    },
    request: {
      runsDir: options.runs ?? "runs",
      name: options.name ?? defaultName(rig, dataset),
      kind: "agent",
      setup: rig.setup,
      source: rig.source,
      arms,
      instances: selection.map(factsOf),
    },
  };
}

function experimentOf(options: RunOptions): Experiment {
  const { retriever = [], baseline = true } = options;
  const given = typeof retriever === "string" ? parseSpecs(retriever) : retriever;
  const arms = baseline ? [{ name: BASELINE, options: {} }, ...given] : given;
  if (arms.length === 0)
    throw new InputError("--no-baseline leaves nothing to run. Name an arm with --retriever.");
  return {
    agent: options.agent ?? "codeact",
    arms,
    sampling: withDefaults(GREEDY, options.sampling),
    modelRevision: options.modelRevision ?? null,
    limits: withDefaults(DEFAULT_LIMITS, options.limits),
    seed: options.seed ?? 0,
    onRetrieverError: options.onRetrieverError ?? "error",
  };
}

function withDefaults<T extends object>(defaults: T, given: Partial<T> = {}): T {
  return {
    ...defaults,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
}

/** The same command gives the same name, and so resumes. Other named data sets and replays get folders of their own. */
function defaultName({ setup, source }: Rig, dataset: Dataset): string {
  const parts = [
    slugOf((setup.model?.name ?? setup.agent.name).split("/").at(-1) ?? "") || "model",
    ["lite", "tuning", "sample"].includes(dataset.name) && dataset.name,
    source === "replay" && "replay",
    fingerprintOf(setup).slice(0, 8),
  ];
  return parts.filter(Boolean).join("-");
}
