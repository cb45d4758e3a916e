import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { collect } from "../../../harness/collect/collect.ts";
import { gradePredictions, runRetrieval } from "../../../index.ts";
import { touchedPaths } from "../../../instances/patch.ts";
import { tempDir, tempFile } from "../../support/files.ts";

function repository(first) {
  const dir = join(tempDir(), "my project");
  mkdirSync(dir);
  let day = 0;
  const git = (...args) => {
    const date = `2026-01-${String(day).padStart(2, "0")}T12:00:00Z`;
    const env = { ...process.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    return execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: dir,
      env,
    })
      .toString()
      .trim();
  };
  function commit(message, files) {
    day++;
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text);
    }
    git("add", "-A");
    git("commit", "-qm", message);
    return git("rev-parse", "HEAD");
  }
  git("init", "-qb", "main");
  commit("Start", first);
  const out = join(tempDir(), "out.jsonl");
  async function run(options = {}) {
    rmSync(out, { force: true });
    const result = await collect({ repository: dir, out, ...options });
    const lines = result.out ? readFileSync(out, "utf8").trim().split("\n") : [];
    return { ...result, rows: lines.map((line) => JSON.parse(line)) };
  }
  return { dir, out, git, commit, run };
}

const SOURCES = {
  "café.py": "a = 1\n",
  "b.go": "b\n",
  "c.py": "c\n",
  "d.py": "d\n",
  "made.go": "// Code generated. DO NOT EDIT.\n",
};

test("it keeps fixes and merges, splits off their tests, and counts what it drops", async () => {
  const { dir, out, git, commit, run } = repository(SOURCES);
  commit("Totals are off by one in café.py\n\ncommit 123\n:not a file\n\nSigned-off-by: T <t@example.com>", {
    "café.py": "a = 2\n",
    "tests/test_a.py": "t\n",
  });
  commit("Describe the project at some length", { "README.md": "Hello\n" });
  commit("Rename a word in every module", {
    "café.py": "z = 2\n",
    "b.go": "z\n",
    "c.py": "z\n",
    "d.py": "z\n",
  });
  commit("Generate the bindings once again", { "made.go": "// Code generated. DO NOT EDIT.\nx\n" });
  commit("Run the formatter over the code", { "café.py": "z=2\n" });
  git("revert", "--no-edit", commit("Try a faster way of counting", { "c.py": "fast\n" }));
  git("checkout", "-qb", "topic");
  commit("Stop the crash on empty input", { "b.go": "safe\n" });
  commit("Cover empty input", { "b_test.go": "t\n" });
  git("checkout", "-q", "main");
  git("merge", "-q", "--no-ff", "--no-edit", "topic");

  const { rows, ...summary } = await run({ keepLeaks: true });
  expect(summary).toMatchObject({
    repo: "local/my-project",
    instances: 2,
    changes: 9,
    names_answer: { file: 1, module: 0 },
  });
  expect(Object.keys(summary.dropped).sort()).toEqual([
    "changes generated or vendored code",
    "changes no existing source file",
    "changes only white space",
    "changes too many files",
    "has no parent",
    "is a revert",
    "was reverted later",
  ]);
  expect(rows.map((row) => row.problem_statement)).toEqual([
    "Stop the crash on empty input\n\nCover empty input",
    "Totals are off by one in café.py\n\ncommit 123\n:not a file",
  ]);
  expect([rows[0].patch.includes("b_test.go"), rows[0].test_patch.includes("b_test.go")]).toEqual([
    false,
    true,
  ]);

  const scored = await runRetrieval({ dataset: out, repos: dir, retriever: "oracle" });
  expect(scored.rows.flatMap(({ files }) => files).sort()).toEqual(["b.go", "café.py"]);
  expect(await run()).toMatchObject({ instances: 1, dropped: { "names a changed file": 1 } });
  expect((await run({ keepLeaks: true, since: "2026-01-02", until: "2026-01-02" })).rows).toEqual([rows[1]]);
  expect(git("status", "--porcelain")).toBe("");
});

test("a change is dropped even if it was reverted after --until", async () => {
  const { git, commit, run } = repository(SOURCES);
  const tried = commit("Try a faster way of counting", { "c.py": "fast\n" });
  commit("Sums are wrong for refunds", { "d.py": "1\n" });
  git("revert", "--no-edit", tried);
  expect(await run({ until: "2026-01-02" })).toMatchObject({
    instances: 0,
    dropped: { "was reverted later": 1 },
  });
});

test("statements can come from the issues that gh writes", async () => {
  const { commit, run } = repository(SOURCES);
  commit("Fixes #7", { "c.py": "1\n" });
  commit("Tidy up (#21)", { "d.py": "1\n" });
  commit("Something that nobody asked for, though it recalls #7", { "d.py": "2\n" });
  const issues = [
    { number: 7, title: "Sums are wrong for refunds", body: "Steps…", closedByPullRequestsReferences: [] },
    {
      number: 8,
      title: "Dates are shown in the wrong order",
      body: "",
      closedByPullRequestsReferences: [{ number: 21 }],
    },
  ];
  const { rows, dropped } = await run({ issues: tempFile("issues.json", JSON.stringify(issues)) });
  expect(rows.map((row) => [row.issue_number, row.problem_statement])).toEqual([
    [8, "Dates are shown in the wrong order"],
    [7, "Sums are wrong for refunds\n\nSteps…"],
  ]);
  expect(dropped["has no issue in the file"]).toBe(1);
});

test("upkeep is no task, and a changelog or a manual is never the answer", async () => {
  const { commit, run } = repository({
    ...SOURCES,
    "about.py": "__version__ = '1.0'\n",
    CHANGELOG: "",
    "docs/conf.py": "",
  });
  commit("Get ready for what comes next", { "about.py": "__version__ = '1.1.dev0'\n" });
  commit("Update version number.", { "c.py": "1\n" });
  commit("Fix a typo in an old comment", { "c.py": "2\n" });
  commit("Replace loops with comprehensions", { "c.py": "3\n" });
  commit("Add the missing tax (fixes #4)", {
    "c.py": "4\n",
    CHANGELOG: "4\n",
    "docs/conf.py": "4\n",
    "a.md": "4\n",
  });
  const { rows, dropped } = await run();
  expect(rows.map(({ patch }) => touchedPaths(patch))).toEqual([["c.py"]]);
  expect(dropped).toMatchObject({ "changes only a version number": 1, "does not look like a fix": 3 });
});

test("a change gets every issue that it closes, however it names them", async () => {
  const { git, commit, run } = repository(SOURCES);
  git("remote", "add", "origin", "git@code.example:shop/cart.git");
  commit("Fix #2\n\nFix #3", { "c.py": "1\n" });
  commit("Fixes shop/cart#12", { "c.py": "2\n" });
  commit("Closes #4, #5 and other/lib#6", { "c.py": "3\n" });
  const merged = commit("Round at the end", { "c.py": "4\n" });
  // An older gh cannot say which pull request closed an issue, so both lists are given, one after the other.
  const issues = [2, 3, 4, 5, 6, 7, 12].map((number) => ({
    number,
    title: `Problem ${number} shows in c.py`,
  }));
  const pulls = [
    { number: 20, title: "Round at the end", body: "Resolves #7", mergeCommit: { oid: merged } },
  ];
  const file = tempFile("issues.json", [issues, pulls, []].map((list) => JSON.stringify(list)).join("\n"));
  const { rows } = await run({ issues: file });
  expect(rows.map((row) => row.issue_numbers)).toEqual([[7], [4, 5], [12], [2, 3]]);
  expect(rows[3].problem_statement).toBe("Problem 2 shows in c.py\n\nProblem 3 shows in c.py");
  expect((await run({ issues: file, dropLeaks: true })).instances).toBe(0);
});

test("an existing file is never overwritten", async () => {
  const out = tempFile("mine.jsonl", "{}");
  await expect(repository(SOURCES).run({ out })).rejects.toThrow("mine.jsonl exists already");
  expect(readFileSync(out, "utf8")).toBe("{}");
});

test("with a test command it derives lists without flaky tests, resumes, and gives instances that can be graded", async () => {
  const counter = tempFile("counter", "");
  const runner = `echo >> ${counter}; flaky=$(( $(wc -l < ${counter}) / 3 % 2 ))
case_of() { echo "<testcase name='$1'>$("\${@:2}" || echo '<failure/>')</testcase>"; }
{ echo '<testsuite>'; case_of old true; case_of flaky [ $flaky = 0 ]; . "$1"; echo '</testsuite>'; } > "$JUNIT_XML"`;
  const { dir, out, commit, run } = repository({ "lib.py": "wrong\n", "run.sh": runner });
  commit("Give the right answer at last", {
    "lib.py": "right\n",
    "tests/a.py": "case_of new grep -q right lib.py\n",
  });
  const options = { image: "any", test: "bash run.sh {tests}", sandbox: "local", cache: tempDir() };
  const { rows } = await run(options);
  expect(rows).toMatchObject([{ FAIL_TO_PASS: ["new"], PASS_TO_PASS: ["old"], flaky_tests: ["flaky"] }]);
  expect([(await run(options)).rows, readFileSync(counter, "utf8").length]).toEqual([rows, 4]);

  const home = process.cwd();
  process.chdir(tempDir());
  const graded = await gradePredictions({
    predictions: "gold",
    dataset: out,
    repos: dir,
    sandbox: "local",
  }).finally(() => process.chdir(home));
  expect(graded.rows).toMatchObject([{ resolved: true }]);
});

test("a link closes an issue only if it leads to this project", async () => {
  const { git, commit, run } = repository(SOURCES);
  git("remote", "add", "origin", "https://code.example/shop/cart.git");
  const own = commit("Fixes https://code.example/shop/cart/issues/7", { "c.py": "1\n" });
  commit("Fixes https://code.example/other/lib/issues/7", { "d.py": "1\n" });
  const issues = tempFile(
    "issues.json",
    JSON.stringify([{ number: 7, title: "Sums are wrong for refunds" }]),
  );
  expect((await run({ issues })).rows).toMatchObject([{ fix_commit: own }]);
});

test("--test-files says which files are tests", async () => {
  const { commit, run } = repository({ "shop/test/client.py": "a\n" });
  commit("A session loses its cookies", { "shop/test/client.py": "b\n", "checks/a.py": "t\n" });
  expect((await run({ testFiles: "checks/**" })).rows).toMatchObject([
    { patch: expect.stringContaining("client.py"), test_patch: expect.stringContaining("checks/a.py") },
  ]);
});

test.each([
  ["grep -q right lib.py || kill -9 $$; report '/>'", "has tests that were killed", /^$/],
  [
    "echo No module named shop; report '><error/></testcase>'",
    "has no test that passes with its fix",
    /No module named shop/,
  ],
])("the test command %s drops a change for its own reason", async (command, reason, shown) => {
  const { commit, run } = repository({ "lib.py": "wrong\n" });
  commit("Give the right answer at last", { "lib.py": "right\n", "tests/a.py": "t\n" });
  const report = `report() { echo "<testsuite><testcase name='old'$1</testsuite>" > "$JUNIT_XML"; }`;
  const notices = [];
  const notify = (notice) => notice.includes("JUnit") && notices.push(notice);
  const options = { image: "any", test: `${report}; ${command}`, sandbox: "local", cache: tempDir(), notify };
  expect((await run(options)).dropped).toEqual({ [reason]: 1, "has no parent": 1 });
  expect(notices.join()).toMatch(shown);
});

test("a test command that never writes a report is shown to fail, and stops the search early", async () => {
  const { commit, run } = repository({ "lib.py": "0\n" });
  for (let fix = 1; fix <= 12; fix++)
    commit(`Give the right answer for ${fix}`, { "lib.py": `${fix}\n`, "tests/a.py": `${fix}\n` });
  const notices = [];
  const notify = (notice) => notice.includes("JUnit") && notices.push(notice);
  await expect(
    run({ image: "any", test: "no-such-runner", sandbox: "local", cache: tempDir(), notify }),
  ).rejects.toThrow("wrote no JUnit XML for any of the first 10 changes");
  expect(notices).toEqual([expect.stringMatching(/ended:\n.*\n.*no-such-runner: command not found$/)]);
});

test.each([
  [{ repository: "no-such-folder" }, /is not a git repository/],
  [{ ref: "trunk" }, /has no commit called trunk/],
  [{ since: "01/02/2026" }, /--since: expected a day such as/],
  [{ image: "python" }, /--image and --test together/],
])("%j is refused with the cause", (options, message) =>
  expect(repository(SOURCES).run(options)).rejects.toThrow(message),
);
