import { difference } from "es-toolkit/array/difference";
import { uniq } from "es-toolkit/array/uniq";
import { z } from "zod";
import { InputError } from "../../../io/errors.ts";
import { parseRow, type Row } from "../../../io/read/rows.ts";
import { UNKNOWN_TOKENS } from "../../../records/usage.ts";
import { Id, type ImportedRow } from "./table.ts";

const Ids = z.array(Id);
const Count = z.number().optional().catch(undefined);

/** The official harness's run report, and the leaderboard's results.json. */
const File = z.object({
  resolved_ids: Ids.optional(),
  unresolved_ids: Ids.optional(),
  empty_patch_ids: Ids.default([]),
  error_ids: Ids.default([]),
  incomplete_ids: Ids.default([]),
  submitted_ids: Ids.optional(),
  resolved: Ids.optional().catch(undefined),
  no_generation: Ids.default([]),
  no_logs: Ids.default([]),
  total_instances: Count,
  resolved_instances: Count,
  unresolved_instances: Count,
  n_resolved: Count,
  n_unresolved: Count,
});

type Verdict = Pick<ImportedRow, "resolved" | "reason">;

/** A file that lists ids by their outcome. */
export interface Lists {
  /** An id that is listed more than once has repeats. */
  readonly verdicts: ReadonlyMap<string, readonly Verdict[]>;
  /** Every id in the file. */
  readonly named: readonly string[];
  /** How many instances it says that the run was for. */
  readonly total?: number;
  /** Whether it names its failures. A leaderboard's file does not, so there an id that is left out has failed. */
  readonly namesFailures: boolean;
  readonly unsubmitted: ReadonlySet<string>;
}

export function listsIn(row: Row, path: string): Lists {
  const file = parseRow(File, row, path);
  const resolved = file.resolved_ids ?? file.resolved;
  if (!resolved)
    throw new InputError(`${path}: "resolved" should be a list of ids such as django__django-11099.`);
  const { unresolved_ids: unresolved = [], submitted_ids: submitted = [] } = file;
  const counts = [
    ["resolved", file.resolved_instances ?? file.n_resolved, resolved],
    ["unresolved", file.unresolved_instances ?? file.n_unresolved, file.unresolved_ids],
  ] as const;
  for (const [what, stated, ids] of counts) {
    if (stated !== undefined && ids && stated !== ids.length)
      throw new InputError(
        `${path} says that ${stated} are ${what}, but lists ${ids.length}. Correct one of the two.`,
      );
  }
  const verdicts = new Map<string, Verdict[]>();
  const add = (ids: readonly string[], resolved: boolean | null, reason: Verdict["reason"] = null): void => {
    for (const id of ids) verdicts.set(id, [...(verdicts.get(id) ?? []), { resolved, reason }]);
  };
  const unlisted = (ids: readonly string[]): string[] => uniq(ids).filter((id) => !verdicts.has(id));
  add(resolved, true);
  add(difference(unresolved, file.empty_patch_ids), false, "tests_failed");
  add(file.empty_patch_ids, false, "empty_patch");
  add(unlisted(file.no_generation), false);
  // These were never graded, and the cause may have been the patch or the machine.
  add(unlisted([...file.error_ids, ...file.no_logs]), null);
  add(unlisted(submitted), file.unresolved_ids ? null : false);
  return {
    verdicts,
    named: uniq([...verdicts.keys(), ...file.incomplete_ids]),
    total: file.total_instances,
    namesFailures: Boolean(file.unresolved_ids ?? file.submitted_ids),
    unsubmitted: new Set(file.no_generation),
  };
}

export function wasSubmitted({ verdicts, namesFailures, unsubmitted }: Lists, id: string): boolean {
  return !unsubmitted.has(id) && (verdicts.has(id) || !namesFailures);
}

/** The rows of these instances. One that was never run has no verdict. */
export function rowsOfLists({ verdicts, namesFailures }: Lists, ids: readonly string[]): ImportedRow[] {
  const absent = [{ resolved: namesFailures ? null : false, reason: null }];
  return ids.flatMap((id) =>
    (verdicts.get(id) ?? absent).map((verdict, at) => ({
      ...verdict,
      id,
      repeat: at + 1,
      rounds: null,
      tokens: UNKNOWN_TOKENS,
    })),
  );
}
