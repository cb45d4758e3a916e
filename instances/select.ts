import { groupBy } from "es-toolkit/array/groupBy";
import { InputError } from "../io/errors.ts";
import { draw } from "../io/hash.ts";
import { didYouMean } from "../io/suggest.ts";
import type { Dataset } from "./datasets/dataset.ts";
import type { Instance } from "./instance.ts";

export interface Selection {
  /** At most this many. All, if absent. */
  readonly n?: number;
  /** Only these. */
  readonly ids?: readonly string[];
  readonly seed?: number;
}

/**
 * Instances in a seeded order in which every prefix holds the repositories in proportion.
 * A larger `n` therefore only adds instances, and a run that stops halfway is still a fair sample.
 */
export function selectInstances(
  dataset: Pick<Dataset, "name" | "instances">,
  { n, ids, seed = 0 }: Selection,
): Instance[] {
  // An empty variable in a script must not start a run of everything.
  if (ids?.length === 0) throw new InputError("--instance names no instance. Give an id, or leave it out.");
  const known = new Set(dataset.instances.map(({ task }) => task.instance_id));
  for (const id of ids ?? []) {
    if (known.has(id)) continue;
    const hint = didYouMean(id, known) || ` Its ids look like ${[...known][0]}.`;
    throw new InputError(`There is no instance "${id}" in the data set ${dataset.name}.${hint}`);
  }
  const wanted = ids ? new Set(ids) : known;
  return spread(dataset.instances, seed)
    .filter(({ task }) => wanted.has(task.instance_id))
    .slice(0, n);
}

function spread(instances: readonly Instance[], seed: number): Instance[] {
  // Each repository's instances are shuffled and then laid at even steps along one shared line.
  return Object.entries(groupBy(instances, ({ task }) => task.repo))
    .flatMap(([repo, group]) => {
      const offset = draw(seed, repo);
      return group
        .map((instance) => ({ instance, lot: draw(seed, instance.task.instance_id) }))
        .sort((a, b) => a.lot - b.lot)
        .map(({ instance }, rank) => ({ instance, place: (rank + offset) / group.length }));
    })
    .sort((a, b) => a.place - b.place)
    .map(({ instance }) => instance);
}
