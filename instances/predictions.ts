import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { z } from "zod";
import { InputError } from "../io/errors.ts";
import { parseRow, type Row, readRows } from "../io/read/rows.ts";
import { didYouMean } from "../io/suggest.ts";
import { InstanceId } from "../records/trial.ts";
import type { Dataset } from "./datasets/dataset.ts";

/** A model's patch for one instance. */
export interface Prediction {
  readonly instance_id: string;
  readonly model: string;
  /** Empty where the file has null. */
  readonly patch: string;
}

const PredictionRow = z.object({
  instance_id: z.string().trim().pipe(InstanceId),
  model_name_or_path: z.string().trim().nullish(),
  model_patch: z.string().nullable(),
});

/**
 * The predictions in a file, or the reference patches for the word `gold`. A file is JSON Lines, a JSON array,
 * or a JSON object whose values are predictions. As officially, the last prediction for an instance wins,
 * and one for an instance outside the data set is refused.
 */
export async function loadPredictions(
  source: string,
  dataset: Dataset,
  notify: (message: string) => void = () => {},
): Promise<Prediction[]> {
  const gold = new Map(dataset.instances.map(({ task, patch }) => [task.instance_id, patch]));
  if (source === "gold")
    return [...gold].map(([instance_id, patch]) => ({ instance_id, model: "gold", patch }));

  const rows = (await readRows(source, "predictions file")).flatMap(valuesIfKeyed);
  const predictions = new Map<string, Prediction>();
  for (const row of rows) {
    const { instance_id, model_name_or_path, model_patch } = parseRow(PredictionRow, row, source);
    if (!gold.has(instance_id)) {
      const hint = didYouMean(instance_id, gold.keys());
      throw new InputError(
        `${source}, ${row.where}: ${instance_id} is not in the data set ${dataset.name}.${hint} ` +
          "Give --dataset the one that the predictions were made for.",
      );
    }
    predictions.set(instance_id, {
      instance_id,
      model: model_name_or_path || "unnamed",
      patch: model_patch ?? "",
    });
  }
  if (rows.length === 0) throw new InputError(`${source} holds no predictions.`);
  if (predictions.size < rows.length) {
    notify(
      `${source} has ${rows.length} predictions for ${predictions.size} instances. The last for each counts.`,
    );
  }
  return [...predictions.values()];
}

/** The form that SWE-agent writes: `{id: prediction}`. A prediction that names no instance takes its key. */
function valuesIfKeyed(row: Row): Row[] {
  if (!isPlainObject(row.value) || "instance_id" in row.value || "model_patch" in row.value) return [row];
  const entries = Object.entries(row.value);
  if (entries.length && !entries.some(([, value]) => isPlainObject(value))) return [row];
  return entries.map(([key, value]) => ({
    value: isPlainObject(value) ? { instance_id: key, ...value } : value,
    where: `entry "${key}"`,
  }));
}
