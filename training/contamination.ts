import { type DatasetOptions, loadDataset } from "../instances/dataset.ts";
import type { Instance } from "../instances/instance.ts";
import { recipeFor } from "../instances/recipes.ts";
import { InputError } from "../io/errors.ts";

/** Tells the user if any of these instances is in the benchmark. Returns those that are known to be. */
export async function warnOfVerified(ids: readonly string[], options: DatasetOptions): Promise<Instance[]> {
  // Verified is downloaded only if some id comes from one of its repositories.
  const suspects = ids.filter((id) => recipeFor(id, id.replace(/-\d+$/, "").replace("__", "/"), ""));
  if (suspects.length === 0) return [];
  const consequence = "Training on them contaminates the benchmark: a score on Verified would mean nothing.";
  try {
    const { instances } = await loadDataset("verified", options);
    const found = instances.filter(({ task }) => suspects.includes(task.instance_id));
    if (found.length) {
      options.notify?.(
        `warning: SWE-bench Verified holds ${found.length} of these ${ids.length} instances. ${consequence}`,
      );
    }
    return found;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    options.notify?.(
      `warning: SWE-bench Verified could not be loaded, and may hold up to ${suspects.length} of these instances. ${consequence}`,
    );
    return [];
  }
}
