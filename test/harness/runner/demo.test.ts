import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { showRun } from "../../../cli/views/run.ts";
import { runBenchmark } from "../../../harness/runner/run.ts";
import { withSampleDefaults } from "../../../harness/runner/sample.ts";
import { packageFile } from "../../../io/package.ts";
import { flagsOf } from "../../../records/trial.ts";
import { tempDir } from "../../support/files.ts";

// If this fails, a prompt, a tool's output or a retriever's list has changed. docs/demo.md says how to record again.
test("the demo replays with every request as it was recorded, and ends in the table that the README shows", async () => {
  const notes = [];
  const notify = (note) => notes.push(note);
  const result = await runBenchmark(withSampleDefaults({ dataset: "demo", runs: tempDir(), notify }));
  const { run } = result;

  expect(run.trials).toHaveLength(40);
  expect(run.trials.filter((trial) => trial.error || flagsOf(trial).includes("replay_diverged"))).toEqual([]);
  expect(new Set(run.trials.map(({ outcome }) => outcome))).toEqual(new Set(["resolved", "unresolved"]));
  for (const { source, episode } of run.trials) {
    expect(source).toBe("replay");
    expect(episode.tokens.total).toBeGreaterThan(0);
  }
  expect(notes.join()).toMatch(/demonstration, too small to judge retrievers by.*SmolLM3-3B.*llama\.cpp/);

  const listed = run.trials.flatMap(({ arm, retrieval }) =>
    arm.label === "codegrep" ? retrieval.files : [],
  );
  expect(listed).toHaveLength(9);
  expect(listed.filter((path) => !existsSync(packageFile(`instances/sample/suite/repo/${path}`)))).toEqual(
    [],
  );

  const oracle = run.trials.filter(({ arm, outcome }) => arm.label === "oracle" && outcome === "resolved");
  expect(oracle.length).toBeGreaterThanOrEqual(4);

  const shown = showRun(result);
  expect(shown).toMatch(/Next: compare on real issues.*type:\n\n.*bench dashboard '.*'$/s);
  const rowsOf = (text) =>
    text.match(/^(none|bm25|lexical|codegrep|oracle) .*\d\/8 .*$/gm).map((row) => row.split(/\s+/).join(" "));
  expect(rowsOf(shown)).toHaveLength(5);
  expect(rowsOf(readFileSync(packageFile("README.md"), "utf8"))).toEqual(rowsOf(shown));
});

test.each([{ agent: "codeact" }, { retriever: "bm25:k=5" }, { retriever: "bm25,jina" }, { repeats: 2 }])(
  "the demo says what to do when its recording cannot serve %j",
  (options) => {
    expect(() => withSampleDefaults({ dataset: "demo", ...options })).toThrow(/has no replies.*--base-url/);
  },
);

test("the demo replays any of its arms alone, and a live model works on it only in Docker", () => {
  expect(withSampleDefaults({ dataset: "demo", retriever: "lexical" })).toMatchObject({
    retriever: "lexical",
    sandbox: "local",
  });
  const live = withSampleDefaults({ dataset: "demo", baseUrl: "http://127.0.0.1:1/v1" });
  expect([live.sandbox, live.replay]).toEqual(["docker", undefined]);
});
