import { z } from "zod";
import { type Dataset, loadDataset } from "../instances/dataset.ts";
import type { Instance } from "../instances/instance.ts";
import { openRepositories, type Repositories } from "../instances/repositories.ts";
import { selectInstances } from "../instances/select.ts";
import { type Cache, openCache } from "../io/cache.ts";
import { InputError } from "../io/errors.ts";
import { parseSpecs, type Spec } from "../io/spec.ts";
import type { DatasetFlags } from "./flags.ts";
import { notify } from "./terminal.ts";

// Turns the shared flags into what they name. Commands import it when they run, since it is not light.

export interface Inputs {
  readonly cache: Cache;
  readonly dataset: Dataset;
  /** The selection, in its seeded order. */
  readonly instances: readonly Instance[];
  readonly repositories: Repositories;
}

export async function openInputs(flags: DatasetFlags, signal: AbortSignal): Promise<Inputs> {
  const cache = openCache(flags.cache);
  const dataset = await loadDataset(flags.dataset, { cache, notify, signal });
  return {
    cache,
    dataset,
    instances: selectInstances(dataset, { n: flags.n, ids: flags.instance, seed: flags.seed }),
    repositories: openRepositories({ cache, reposDir: flags.repos, notify, signal }),
  };
}

const SpecObject = z.object({ name: z.string() }).catchall(z.union([z.string(), z.number(), z.boolean()]));

/** The specs in a flag's values. A config file's `{name: bm25, k: 5}` arrives as JSON. */
export function specsOf(values: readonly string[]): Spec[] {
  return values.flatMap((value) => {
    if (!value.startsWith("{")) return parseSpecs(value);
    try {
      const { name, ...options } = SpecObject.parse(JSON.parse(value));
      return [{ name, options }];
    } catch {
      throw new InputError(
        `Cannot read ${value}. Give a name and plain options, such as {name: bm25, k: 5}.`,
      );
    }
  });
}
