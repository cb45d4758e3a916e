import type { Instance } from "../../instances/instance.ts";
import { logText } from "../../io/read/python-text.ts";
import type { GradingRecord, UnresolvedReason } from "../../records/trial.ts";
import { DISK_FULL } from "../sandbox/sandbox.ts";
import type { Execution } from "./execute.ts";
import { classifyFailure, type FailureClass } from "./failure-class.ts";
import { logFlags, patchFlags, raised } from "./flags.ts";
import { graderOf } from "./graders/table.ts";
import { type TestLists, type TestsStatus, UNUSABLE } from "./judge.ts";

export interface Verdict {
  readonly outcome: "resolved" | "unresolved";
  readonly reason: UnresolvedReason | null;
  readonly record: GradingRecord;
  /** The tests' output, or for a rejected patch what applying it printed. Null for an empty patch. */
  readonly log: Buffer | null;
  /** What applying the patch printed. */
  readonly applyLog: string;
  /** Null when the tests did not run or their log was unusable. */
  readonly testsStatus: TestsStatus | null;
  readonly failureClass: FailureClass | null;
}

/** Beyond the official classes of failure. The second is a proxy that wants its password. */
const BROKEN_MACHINE = [DISK_FULL, "Tunnel connection failed: 407"];

/** A patch that breaks an import fails thousands of tests. */
const MOST_NAMED = 30;

/** Judges what happened in a sandbox. An empty patch reaches none, so it has no execution. */
export function verdictOf(instance: Instance, patch: Buffer, execution: Execution | null): Verdict {
  const log = execution && (execution.log ?? Buffer.from(execution.applyLog));
  const text = log ? logText(log) : "";
  const judgement = execution?.ending === "finished" ? graderOf(instance).judge(instance, text) : UNUSABLE;
  const { resolved, testsStatus, rewards } = judgement;
  const failureClass = resolved ? null : classifyFailure(text);
  const isBroken = !resolved && BROKEN_MACHINE.some((sign) => text.includes(sign));
  const failed = Object.values(testsStatus ?? {}).flatMap(({ failure }) => failure);
  const ending = execution?.ending ?? "empty_patch";
  return {
    outcome: resolved ? "resolved" : "unresolved",
    reason: resolved ? null : ending === "finished" ? "tests_failed" : ending,
    record: {
      tests: testsStatus && {
        fail_to_pass: tally(testsStatus.FAIL_TO_PASS),
        pass_to_pass: tally(testsStatus.PASS_TO_PASS),
      },
      ...(failed.length > 0 && { failed_tests: failed.slice(0, MOST_NAMED) }),
      ...(rewards && { rewards }),
      image_digest: execution?.imageDigest ?? null,
      seconds: execution?.seconds ?? 0,
      flags: [
        ...patchFlags(instance, patch.toString()),
        ...logFlags(instance, text, judgement),
        ...(execution?.limitsReached ?? []),
        ...raised({
          log_truncated: execution?.truncated,
          environment_failure: failureClass?.environment || isBroken,
        }),
      ],
    },
    log,
    applyLog: execution?.applyLog ?? "",
    testsStatus,
    failureClass,
  };
}

function tally({ success, failure }: TestLists): { passed: number; failed: number } {
  return { passed: success.length, failed: failure.length };
}
