import { join } from "node:path";
import { expect, test } from "vitest";
import { runBenchmark } from "../../../harness/runner/run.ts";
import { readRun } from "../../../records/read.ts";
import { flagsOf } from "../../../records/trial.ts";
import { buildReport } from "../../../reports/report.ts";
import { tempDir } from "../../support/files.ts";

const EACH = `while read request; do echo '["tallybook/errors.py"]'; done`;

test.each([
  ["one reply too many at its end", `${EACH}; echo '[]'`, true],
  ["one reply for each request", EACH, false],
])("a command with no id that gives %s", async (_, run, inDoubt) => {
  const runs = tempDir();
  const arm = [{ name: "command", options: { run, version: "1", label: "mine" } }];
  const options = { dataset: "sample", n: 2, agent: "gold", sandbox: "local", arm, runs, name: "run" };
  const running = runBenchmark(options);
  await (inDoubt ? expect(running).rejects.toThrow("more replies than it got requests") : running);

  const stored = readRun(join(runs, "run"));
  const flagged = stored.trials.filter((trial) => flagsOf(trial).includes("out_of_step"));
  expect(flagged.map((trial) => trial.arm.label)).toEqual(inDoubt ? ["mine", "mine"] : []);
  expect(JSON.stringify(buildReport(stored).comparisons).includes('"cause":"out_of_step"')).toBe(inDoubt);
});
