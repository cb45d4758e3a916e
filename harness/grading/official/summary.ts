import type { Instance } from "../../../instances/instance.ts";
import type { Prediction } from "../../../instances/predictions.ts";
import type { GradedRow } from "../row.ts";

/**
 * The official summary report. It counts a rejected patch and a timeout as errors, beside real faults.
 * All predictions count as submitted, selected or not.
 */
export function summaryReport(
  rows: readonly GradedRow[],
  selected: readonly Instance[],
  predictions: readonly Prediction[],
): object {
  const idsWhere = (holds: (row: GradedRow) => unknown): string[] =>
    rows
      .filter(holds)
      .map((row) => row.instance_id)
      .sort();
  const completed = (row: GradedRow): boolean => row.resolved || row.reason === "tests_failed";
  const groups = Object.entries({
    submitted: predictions.map((prediction) => prediction.instance_id).sort(),
    completed: idsWhere(completed),
    resolved: idsWhere((row) => row.resolved),
    unresolved: idsWhere((row) => row.reason === "tests_failed"),
    infra_failure: idsWhere((row) => row.failure_class?.environment === true),
    ambiguous_failure: idsWhere((row) => row.failure_class?.environment === false),
    empty_patch: idsWhere((row) => row.reason === "empty_patch"),
    error: idsWhere((row) => !completed(row) && row.reason !== "empty_patch"),
  });
  const reasons = new Map(rows.map((row) => [row.instance_id, row.failure_class?.reason]));
  return {
    total_instances: selected.length,
    ...Object.fromEntries(groups.map(([name, ids]) => [`${name}_instances`, ids.length])),
    ...Object.fromEntries(groups.map(([name, ids]) => [`${name}_ids`, ids])),
    incomplete_ids: selected
      .map(({ task }) => task.instance_id)
      .filter((id) => !reasons.has(id))
      .sort(),
    failure_reasons: Object.fromEntries(
      idsWhere((row) => row.failure_class).map((id) => [id, reasons.get(id)]),
    ),
    schema_version: 2,
    // Containers go as they finish, and images are kept on purpose.
    unstopped_instances: 0,
    unstopped_containers: [],
    unremoved_images: [],
  };
}
