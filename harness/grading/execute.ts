import { union } from "es-toolkit/array/union";
import { END_MARKER } from "../../instances/datasets/eval-script.ts";
import { environmentOf } from "../../instances/environment.ts";
import type { Instance } from "../../instances/instance.ts";
import { LIMITS } from "../../io/limits.ts";
import { mustWrite } from "../sandbox/assemble.ts";
import {
  DISK_FULL,
  type Sandbox,
  type Sandboxes,
  type SandboxSpec,
  withSandbox,
} from "../sandbox/sandbox.ts";
import { gradable } from "./gradable.ts";
import { type LimitFlag, limitsReached, resourcesFor, type TestLimits } from "./limits.ts";
import { APPLIED_MARKER, applyScript, REJECTED_MARKER, runnableScript } from "./script.ts";

/** A longer log keeps its start and its end, where the markers and the summary are. */
export const MAX_LOG_BYTES: number = LIMITS.testLog.most;
const APPLY_SECONDS = 300;
/** Succeeds if the repository's disk has under 256 MiB free. */
const IS_NEARLY_FULL = `[ "$(df -Pk . | awk 'NR == 2 { print $4 }')" -lt 262144 ]`;

/** What happened in the sandbox, before any judgement. */
export interface Execution {
  readonly ending: "finished" | "patch_rejected" | "tests_timed_out";
  /** What applying the patch printed. */
  readonly applyLog: string;
  /** What the eval script printed. Null if it never started. */
  readonly log: Buffer | null;
  readonly truncated: boolean;
  readonly limitsReached?: readonly LimitFlag[];
  readonly imageDigest: string | null;
  readonly seconds: number;
}

export interface ExecuteOptions extends TestLimits {
  readonly sandboxes: Sandboxes;
  /** For the whole eval script, installation included. */
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
}

/** What running the tests gives, whichever way they are run. */
export type Tested = Omit<Execution, "applyLog" | "seconds">;

/** Applies a patch in a fresh sandbox and runs the eval script. With no patch, it tests the image as it is. */
export function runEvalScript(
  instance: Instance,
  patch: Buffer | null,
  options: ExecuteOptions,
): Promise<Execution> {
  const script = runnableScript(gradable(instance).eval_script);
  const spec = { ...environmentOf(instance), commit: instance.task, network: true };
  return testPatch(spec, patch, options, (sandbox) => runTests(sandbox, script, options));
}

/** Opens a sandbox, applies the patch if there is one, and runs `test` unless the patch is rejected. */
export function testPatch(
  spec: SandboxSpec,
  patch: Buffer | null,
  options: ExecuteOptions,
  test: (sandbox: Sandbox) => Promise<Tested>,
  prepare?: (sandbox: Sandbox) => Promise<void>,
): Promise<Execution> {
  const { sandboxes, signal } = options;
  return timed(() =>
    withSandbox(sandboxes, { ...spec, ...resourcesFor(sandboxes, options) }, signal, async (sandbox) => {
      await prepare?.(sandbox);
      const { imageDigest } = sandbox;
      const { applied = true, applyLog = "" } = patch ? await applyPatch(sandbox, patch, signal) : {};
      if (!applied) return { ending: "patch_rejected", log: null, truncated: false, imageDigest, applyLog };
      const tested = await test(sandbox);
      // The tests may have run in a container of their own, and reached its limits.
      const reached = union(tested.limitsReached ?? [], await limitsReached(sandbox, signal));
      return { ...tested, applyLog, limitsReached: reached };
    }),
  );
}

export async function timed(work: () => Promise<Tested & { applyLog?: string }>): Promise<Execution> {
  const startedAt = performance.now();
  return { applyLog: "", ...(await work()), seconds: Math.round(performance.now() - startedAt) / 1000 };
}

/** The log ends with the official harness's note. */
export function timedOut(output: Buffer, seconds: number): Pick<Execution, "ending" | "log"> {
  const note = Buffer.from(`\n\nTimeout error: ${seconds} seconds exceeded.`);
  return { ending: "tests_timed_out", log: Buffer.concat([output, note]) };
}

/** An execution of which only a log is left: the tests' output, or for a rejected patch that of applying it. */
export function savedExecution(log: Buffer, ending?: Execution["ending"]): Execution {
  const unknown = { applyLog: "", truncated: false, imageDigest: null, seconds: 0 };
  if (ending === "patch_rejected") return { ...unknown, ending, applyLog: log.toString(), log: null };
  const ranOut = /\nTimeout error: \d+ seconds exceeded\.\s*$/.test(log.subarray(-80).toString());
  return { ...unknown, ending: ending ?? (ranOut ? "tests_timed_out" : "finished"), log };
}

/** Tries each official way in turn. */
export async function applyPatch(
  sandbox: Sandbox,
  patch: Buffer,
  signal: AbortSignal,
): Promise<{ applied: boolean; applyLog: string }> {
  const path = `${sandbox.scratch}/patch.diff`;
  await mustWrite(sandbox, path, patch, signal);
  const { exitCode, output } = await sandbox.exec(applyScript(path), { seconds: APPLY_SECONDS, signal });
  const applyLog = output.toString();
  const applied = exitCode === 0;
  // Without its marker the script was cut short, which says nothing about the patch.
  if (!applyLog.includes(applied ? APPLIED_MARKER : REJECTED_MARKER)) {
    throw new Error(
      `Applying the patch was cut short (${exitCode === null ? "timeout" : `exit ${exitCode}`})`,
    );
  }
  if (!applied && applyLog.includes(DISK_FULL)) throw new Error("The sandbox's disk is full");
  return { applied, applyLog };
}

async function runTests(
  sandbox: Sandbox,
  script: string,
  { timeoutSeconds: seconds, signal }: ExecuteOptions,
): Promise<Tested> {
  const { imageDigest } = sandbox;
  const limits = { seconds, maxBytes: MAX_LOG_BYTES, signal };
  const { exitCode, output, truncated } = await sandbox.exec(script, limits);
  // A test can print those words too, so the disk is asked.
  if (output.includes(DISK_FULL) && (await sandbox.exec(IS_NEARLY_FULL, limits)).exitCode === 0) {
    throw new Error("The sandbox's disk is full");
  }
  if (exitCode === null) return { ...timedOut(output, seconds), truncated, imageDigest };
  // Either the patch ended the script early or the sandbox died under it. A dead one throws here.
  if (!output.includes(END_MARKER)) await sandbox.killAll();
  return { ending: "finished", log: output, truncated, imageDigest };
}
