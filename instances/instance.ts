import type { InstanceFacts } from "../records/trial.ts";
import type { TaskEnvironment } from "./environment.ts";
import type { HarborTask } from "./harbor/task.ts";
import { changedRanges, parsePatch } from "./patch.ts";

/** All that an agent or a retriever may know about an instance. */
export interface Task {
  readonly instance_id: string;
  /** These two are empty for a Harbor task that names no repository. */
  readonly repo: string;
  readonly base_commit: string;
  readonly problem_statement: string;
}

/** How a patch is judged, and where. Read the place with `environmentOf`, which fills in the defaults. */
export interface Evaluation extends Partial<TaskEnvironment> {
  /** Absent for SWE-bench's own rules. */
  readonly grader?: "swe-rebench" | "junit" | "harbor";
  /** A Harbor task's verifier. Such a task has no test patch and no lists of tests. */
  readonly harbor?: HarborTask;
  readonly image: string;
  readonly eval_script: string;
  readonly log_parser: string;
  readonly eval_type: "pass_and_fail" | "fail_only";
  readonly test_patch: string;
  readonly fail_to_pass: readonly string[];
  readonly pass_to_pass: readonly string[];
}

/** The part of an evaluation that depends on the kind of row. */
export type TestPlan = Pick<Evaluation, "eval_script" | "log_parser"> & Partial<Evaluation>;

/** A task with its answer. Only grading, metrics and the controls that are marked as using the answer get one. */
export interface Instance {
  readonly task: Task;
  /** The reference patch. Empty if there is none. */
  readonly patch: string;
  /** Null when the row does not say how to run its tests. Retrieval can still be scored on it. */
  readonly evaluation: Evaluation | null;
  readonly difficulty: string | null;
  /** When its fix was proposed, if the row says. */
  readonly created_at?: string;
  /** Of everything that bears on a result. Trials are never compared across hashes. */
  readonly hash: string;
}

/** The old-side paths that the reference patch changes or deletes. */
export function goldFiles(instance: Instance): string[] {
  return [...new Set(parsePatch(instance.patch).flatMap((file) => file.oldPath ?? []))];
}

export function factsOf(instance: Instance): InstanceFacts {
  return {
    id: instance.task.instance_id,
    repo: instance.task.repo,
    difficulty: instance.difficulty,
    hash: instance.hash,
    gold_files: goldFiles(instance),
    gold_ranges: parsePatch(instance.patch).flatMap(changedRanges),
  };
}
