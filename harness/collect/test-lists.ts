import { posix } from "node:path";
import { z } from "zod";
import type { Candidate } from "../../instances/collect/candidates.ts";
import { START_MARKER } from "../../instances/datasets/eval-script.ts";
import { KILLED } from "../../instances/datasets/junit-script.ts";
import { InstanceRow } from "../../instances/datasets/row.ts";
import { environmentOf } from "../../instances/environment.ts";
import type { Instance } from "../../instances/instance.ts";
import { languageOf } from "../../instances/languages.ts";
import { parsePatch } from "../../instances/patch.ts";
import { withAttempts } from "../../io/attempts.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { InputError } from "../../io/errors.ts";
import { shellQuote } from "../../io/shell.ts";
import type { ExecuteOptions } from "../grading/execute.ts";
import { GRADER_VERSION } from "../grading/grade.ts";
import { junit, junitStatuses } from "../grading/graders/junit.ts";
import { withSandbox } from "../sandbox/sandbox.ts";

/** How a repository's tests are run. */
export interface TestSettings extends ExecuteOptions {
  readonly image: string;
  readonly command: string;
  readonly workdir?: string;
  /** How often the tests run on each side of the fix. */
  readonly runs: number;
  readonly cache: Cache;
  /** Is given the end of the output of a run with the fix in which no test passed. The command is often at fault. */
  onNonePassed(output: string): void;
}

/** A candidate that `bench run` can grade. */
export interface GradableRow extends Candidate {
  readonly image: string;
  readonly workdir?: string;
  readonly test_command: string;
  readonly FAIL_TO_PASS: readonly string[];
  readonly PASS_TO_PASS: readonly string[];
  /** Tests whose result changed from run to run. They are in neither list. */
  readonly flaky_tests: readonly string[];
}

const TestRun = z.object({
  passed: z.array(z.string()),
  reported: z.boolean(),
  /** Why its results say nothing about the code, if they do not. */
  cut_short: z.string().optional(),
  output: z.string(),
});
type TestRun = z.infer<typeof TestRun>;

export const NO_REPORT = "has tests that write no JUnit XML";

/** Runs the tests before and after the fix, and derives the two lists. A string is the reason to drop the candidate. */
export async function withTestLists(
  candidate: Candidate,
  settings: TestSettings,
): Promise<GradableRow | string> {
  const row = rowFor(candidate, settings);
  if (!row) return "changes only the data of tests";
  const instance = InstanceRow.parse(row);
  const [before, after]: [Set<string>[], Set<string>[]] = [[], []];
  const passesAlways = (runs: Set<string>[]): string[] =>
    [...(runs[0] ?? [])].filter((test) => runs.every((run) => run.has(test)));
  const fixed = (): string[] => passesAlways(after).filter((test) => !before.some((run) => run.has(test)));

  for (let attempt = 1; attempt <= settings.runs; attempt++) {
    const withFix = await runTests(instance, candidate.patch, attempt, settings);
    if (withFix.cut_short) return withFix.cut_short;
    if (withFix.passed.length === 0) {
      settings.onNonePassed(withFix.output);
      return withFix.reported ? "has no test that passes with its fix" : NO_REPORT;
    }
    // With no report, as when the new tests do not compile without the fix, no test has passed.
    const without = await runTests(instance, null, attempt, settings);
    if (without.cut_short) return without.cut_short;
    after.push(new Set(withFix.passed));
    before.push(new Set(without.passed));
    if (fixed().length === 0)
      return attempt === 1 ? "makes no failing test pass" : "makes only flaky tests pass";
  }
  const flaky = [before, after].flatMap((runs) =>
    runs.flatMap((run) => [...run]).filter((test) => !runs.every((run) => run.has(test))),
  );
  return {
    ...row,
    FAIL_TO_PASS: fixed().sort(),
    PASS_TO_PASS: passesAlways([...after, ...before]).sort(),
    flaky_tests: [...new Set(flaky)].sort(),
  };
}

/** An image with a clone of its own would be tested at that clone's commit, whatever the instance says. */
export async function checkImage(
  candidate: Candidate,
  { image, workdir, sandboxes, signal }: TestSettings,
): Promise<void> {
  const lists = { FAIL_TO_PASS: [], PASS_TO_PASS: [] };
  const environment = environmentOf(
    InstanceRow.parse({ ...candidate, ...lists, image, workdir, test_command: "true" }),
  );
  const spec = { ...environment, commit: candidate, network: false };
  const { output } = await withSandbox(sandboxes, spec, signal, (sandbox) =>
    sandbox.exec("git rev-parse HEAD", { seconds: 60, signal }),
  );
  if (output.toString().trim() === candidate.base_commit) return;
  throw new InputError(
    `${image} has a git repository of its own in ${environment.workdir}. ` +
      "Build the image with the project's dependencies alone, since each commit is checked out there for you.",
  );
}

/** Undefined if the command asks for the changed test files, and there are none. */
function rowFor(candidate: Candidate, { image, workdir, command }: TestSettings): GradableRow | undefined {
  const files = parsePatch(candidate.test_patch).flatMap(({ newPath }) =>
    newPath && languageOf(newPath) ? newPath : [],
  );
  if (files.length === 0 && /\{test(s|_dirs)\}/.test(command)) return undefined;
  const quoted = (paths: string[]) => (): string => [...new Set(paths)].map(shellQuote).join(" ");
  const test_command = command
    .replaceAll("{tests}", quoted(files))
    .replaceAll("{test_dirs}", quoted(files.map((path) => `./${posix.dirname(path)}`)));
  return { ...candidate, image, workdir, test_command, FAIL_TO_PASS: [], PASS_TO_PASS: [], flaky_tests: [] };
}

/** Each run that wrote a report is kept in the cache, which is how an interrupted command resumes. */
async function runTests(
  instance: Instance,
  patch: string | null,
  attempt: number,
  settings: TestSettings,
): Promise<TestRun> {
  const { cache, sandboxes, image, signal } = settings;
  const key = [
    GRADER_VERSION,
    await sandboxes.digestOf(image, signal),
    instance.task.base_commit,
    instance.evaluation,
    patch,
    attempt,
  ];
  const known = await cache.get("collected-tests", key, TestRun);
  if (known) return known;

  const execution = await withAttempts(
    () => junit.execute(instance, patch === null ? null : Buffer.from(patch), settings),
    signal,
  );
  if ("error" in execution)
    throw new Error(`Cannot run the tests of ${instance.task.instance_id}: ${execution.error}`);
  const log = execution.log?.toString() ?? execution.applyLog;
  const statuses = [...junitStatuses(log)];
  const passed = statuses.flatMap(([test, status]) => (status === "PASSED" ? test : []));
  const run: TestRun = {
    passed,
    reported: statuses.length > 0,
    output: passed.length > 0 ? "" : commandOutputIn(log).slice(-2000),
  };
  if (execution.ending === "tests_timed_out") run.cut_short = "has tests that time out";
  else if (execution.limitsReached?.length || KILLED.test(log)) run.cut_short = "has tests that were killed";
  if (!run.cut_short && (run.reported || patch === null)) await cache.put("collected-tests", key, run);
  return run;
}

/** What the user's own command printed, without the trace of the script around it. */
function commandOutputIn(log: string): string {
  const [upToEnd = ""] = log.split("+ test_exit_code=", 1);
  return (upToEnd.split(`${START_MARKER}'\n`).at(-1) ?? "").trim();
}
