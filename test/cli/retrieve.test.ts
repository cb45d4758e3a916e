import { join } from "node:path";
import { expect, test } from "vitest";
import { readRun, unfinishedTrials } from "../../records/read.ts";
import { bench } from "../support/cli.ts";
import { tempDir } from "../support/files.ts";
import { serve } from "../support/server.ts";
import { jsonlFile } from "../support/toy.ts";

const retrieve = (...args) => bench(["retrieve", "--dataset", "sample", ...args]);
const FIRST = "sample__tallybook-1";

test("scores each arm, and lists every instance's files", async () => {
  const result = await retrieve("--retriever", "none,bm25,oracle", "--json");
  const { arms, rows, labels } = result.json();
  expect(arms).toMatchObject([
    { arm: "none", answered: 0, precision: null, recall: 0, line_recall: null },
    { arm: "bm25", n: 8, answered: 1, uses_answer: false, repos: [{ n: 8 }] },
    { arm: "oracle", precision: 1, recall: 1, line_precision: 1, line_recall: 1, uses_answer: true },
  ]);
  expect(rows).toHaveLength(24);
  expect(rows).toContainEqual(
    expect.objectContaining({ arm: "oracle", instance_id: FIRST, files: ["tallybook/dates/months.py"] }),
  );
  expect([result.code, labels]).toEqual([0, null]);
});

test("--explain shows the ranking against the gold files, and the table marks the controls", async () => {
  const { stdout } = await retrieve(
    "--retriever",
    "bm25:k=1,lexical,oracle",
    "--instance",
    FIRST,
    "--explain",
  );
  expect(stdout).toMatch(
    /^1 +tallybook\/invoicing\/subscriptions.py .* listed\n2 +tallybook\/dates\/months.py .* GOLD$/m,
  );
  expect(stdout).toMatch(/^- 1: .* \+\d/m);
  expect(stdout).toContain("oracle *: uses the answer");
});

test("--labels replaces the gold files, keeps to the labelled instances and says so", async () => {
  const labels = jsonlFile([
    { instance_id: FIRST, files: ["./tallybook/dates/months.py", "tallybook/errors.py"] },
    { instance_id: "sample__tallybook-2", files: [] },
    { instance_id: "another__project-1", files: ["a.py"] },
  ]);
  const args = ["--retriever", "oracle", "--labels", labels];
  const [json, table] = await Promise.all([retrieve(...args, "--json"), retrieve(...args)]);
  expect(json.json()).toMatchObject({
    labels,
    arms: [{ n: 1, precision: 1, recall: 0.5, line_recall: null }],
  });
  expect(table.stdout.replaceAll("\n", " ")).toMatch(/not +the +reference +patch's/);
});

test("a failing retriever leaves a stored run incomplete, and the same command finishes it", async () => {
  let broken = true;
  const { url, requests } = await serve(({ body }) =>
    broken && body?.instance_id === FIRST
      ? { status: 400, body: "boom" }
      : { body: { files: ["nowhere.py"] } },
  );
  const runs = tempDir();
  const args = ["--retriever", `http:url=${url}:version=1:checkout=false`, "--name", "mine", "--runs", runs];

  const failed = await retrieve(...args, "--json");
  expect([failed.code, failed.json().arms]).toMatchObject([1, [{ n: 7, errors: 1, missing: 7 }]]);
  expect(unfinishedTrials(readRun(join(runs, "mine")))).toMatchObject([{ instance_id: FIRST }]);

  const emptied = await retrieve(...args, "--json", "--on-retriever-error", "empty");
  expect([emptied.code, emptied.json().arms]).toMatchObject([0, [{ n: 8, flags: { retriever_error: 1 } }]]);

  broken = false;
  requests.length = 0;
  expect((await retrieve(...args)).stdout).toContain("8 paths");
  expect(requests.filter(({ body }) => body?.instance_id)).toHaveLength(1);
  expect(readRun(join(runs, "mine")).run.kind).toBe("retrieval");
});

test.each(["--base-url", "--retriever-base-url"])(
  "a server that is down is blamed on %s, which named it",
  async (flag) => {
    const { url } = await serve(() => ({ status: 503 }));
    const { code, stderr } = await retrieve("--retriever", "codegrep", flag, url);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`or correct ${flag}.`)]);
  },
);

test.each([
  [() => ["--explain"], "--instance ID"],
  [() => ["--labels", jsonlFile([{ instance_id: FIRST }])], '"files" is missing'],
  [() => ["--labels", jsonlFile([{ instance_id: "x", files: ["a"] }])], "no instance of the data set sample"],
])("bad input gets one message and exit code 2 (%#)", async (args, message) => {
  const { code, stdout, stderr } = await retrieve(...args());
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});
