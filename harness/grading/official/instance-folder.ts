import type { Instance } from "../../../instances/instance.ts";
import { gradable } from "../gradable.ts";
import { runnableScript } from "../script.ts";
import type { Verdict } from "../verdict.ts";

/** What the official harness leaves for an instance. The report is last: its presence means "done". */
export const INSTANCE_FILES = [
  "patch.diff",
  "eval.sh",
  "test_output.txt",
  "run_instance.log",
  "report.json",
] as const;

export type InstanceFiles = Partial<Record<(typeof INSTANCE_FILES)[number], string | Buffer>>;

/** As officially, an empty patch has no files, a rejected one no test output, and a timeout no report. */
export function instanceFiles(instance: Instance, patch: Buffer, verdict: Verdict): InstanceFiles {
  const { reason, log, record } = verdict;
  if (log === null) return {};
  const id = instance.task.instance_id;
  const notes = [
    verdict.applyLog.trimEnd(),
    record.image_digest && `Image: ${record.image_digest}`,
    record.flags.length && `Flags: ${record.flags.join(", ")}`,
    `Result for ${id}: resolved: ${verdict.outcome === "resolved" ? "True" : "False"}`,
  ];
  const applying = { "patch.diff": patch, "run_instance.log": `${notes.filter(Boolean).join("\n")}\n` };
  if (reason === "patch_rejected") return applying;
  const testing = {
    ...applying,
    "eval.sh": runnableScript(gradable(instance).eval_script),
    "test_output.txt": log,
  };
  if (reason === "tests_timed_out") return testing;
  return { ...testing, "report.json": JSON.stringify({ [id]: instanceReport(verdict) }, null, 4) };
}

/** An instance's entry in report.json. "Applied" there means that the log was usable. */
export function instanceReport({ outcome, testsStatus, failureClass }: Verdict): object {
  return {
    patch_is_None: false,
    patch_exists: true,
    patch_successfully_applied: testsStatus !== null,
    resolved: outcome === "resolved",
    infra_failure: !testsStatus && (failureClass?.environment ?? false),
    ...(testsStatus
      ? { tests_status: testsStatus }
      : failureClass && { infra_failure_reason: failureClass.reason }),
  };
}
