import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { openCache } from "../../io/disk/cache.ts";
import { InputError } from "../../io/errors.ts";
import { describeLimit, LIMITS } from "../../io/limits.ts";
import { keysIn } from "../../io/secrets.ts";
import { shellQuote } from "../../io/shell.ts";
import { readReply } from "../../retrievers/custom/protocol.ts";
import { git, tempDir, tempFile, toyRepository, writeFiles } from "../support/files.ts";
import { serveEndless } from "../support/mcp.ts";
import { openToyArm } from "../support/retrieval.ts";
import { serve } from "../support/server.ts";

const toy = toyRepository({ "a.py": "old\n", "pkg/b.py": "" }, { "a.py": "fixed\n" });

/** A program that does as the text says, and reports what it saw to a file beside itself. */
const PROGRAM = `
const fs = require("node:fs");
const { spawn, spawnSync } = require("node:child_process");
console.log("[INFO] loading");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  const { checkout, problem_statement: order } = request;
  const helper = order === "hang" ? spawn("sleep", ["100"]).pid : undefined;
  const history = spawnSync("git", ["log"], { cwd: checkout }).status === 0;
  const code = fs.readFileSync(checkout + "/a.py", "utf8");
  fs.writeFileSync(checkout + "/a.py", "spoiled");
  fs.appendFileSync(__dirname + "/seen", JSON.stringify({ request, env: process.env, pid: process.pid, helper, history, code }) + "\\n");
  if (order === "crash") throw "out of GPU memory";
  if (order !== "hang") console.log(order.replace("CHECKOUT", checkout).replace(/ID(-1)?/g, (_, back = 0) => request.request_id + Number(back)));
});`;

async function openCommand(options = {}, settings = {}) {
  const dir = tempDir({ "my program.cjs": PROGRAM });
  const run = `node "${dir}/my program.cjs"`;
  const seen = () =>
    readFileSync(join(dir, "seen"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { seen, ...(await openToyArm({ name: "command", options: { run, ...options } }, toy, settings)) };
}

/** A zombie is not running. */
const isRunning = (pid) =>
  /^[^Z]/.test(
    spawnSync("ps", ["-o", "stat=", "-p", String(pid)])
      .stdout.toString()
      .trim(),
  );
const openModule = (name, source, options = "") =>
  openToyArm(`module:path=${tempFile(name, source)}${options}`, toy);

afterEach(() => vi.unstubAllEnvs());

describe("command", () => {
  test("one process answers every question, each on a fresh checkout, and its logs are shown", async () => {
    const { ask, seen, notices, close } = await openCommand();
    const found = await Promise.all([
      ask('["a.py"]'),
      ask('["CHECKOUT/pkg/b.py", "é\u2028.py"]'),
      ask("[]", { commit: 2 }),
    ]);
    expect(found.map(({ files }) => files)).toEqual([["a.py"], ["pkg/b.py", "é\u2028.py"], []]);
    expect(seen().map(({ code }) => code)).toEqual(["old\n", "old\n", "fixed\n"]);
    expect(notices).toEqual(["[INFO] loading"]);
    await close();
    expect(isRunning(seen()[0].pid)).toBe(false);
  });

  test.each([
    ["request_id", '{"request_id": ID-1, "files": ["stale.py"]}\n[]\n{"request_id": ID, "files": ["a.py"]}'],
    [
      "instance_id",
      '{"instance_id": "toy__project-1", "files": ["stale.py"]}\n{"instance_id": "toy__project-2", "step": 1}\n' +
        '{"instance_id": "toy__project-2", "files": ["a.py"]}',
    ],
  ])("a reply is matched by its %s, so a late one is not taken for the next", async (field, order) => {
    const { ask } = await openCommand();
    await ask(`{"${field}": ${field === "request_id" ? "ID" : '"toy__project-1"'}, "files": []}`);
    expect((await ask(order, { commit: 2 })).files).toEqual(["a.py"]);
  });

  test.each([
    ["a leftover empty list", '[]\n["a.py"]'],
    ["its reply twice", '{"files": ["a.py"]}\n{"files": ["a.py"]}'],
  ])("with no id, printing %s stops the run", async (_, lines) => {
    // One write, so that both lines come together.
    const run = `while read request; do printf '%s\\n' ${shellQuote(lines)}; done`;
    const { ask } = await openToyArm({ name: "command", options: { run, version: "1" } }, toy);
    const outOfStep = {
      name: "InputError",
      message: expect.stringContaining("more replies than it got requests"),
    };
    await expect(ask("")).rejects.toMatchObject(outOfStep);
    await expect(ask("")).rejects.toMatchObject(outOfStep);
  });

  test("with no id, a late extra reply that passes for the next one is found out at the end", async () => {
    // The extra line comes only once the next request is in, and the true answer outlasts the usual grace.
    const run = `read one; echo '["a.py"]'; read two; echo '["a.py"]'; cat >/dev/null; sleep 3; echo '["pkg/b.py"]'`;
    const { ask, close } = await openToyArm({ name: "command", options: { run, version: "1" } }, toy);
    await ask("");
    await ask("", { commit: 2 });
    await expect(close()).rejects.toThrow("its lists may belong to other instances");
  });

  test("a list of too many files is refused, unless k= asks for its start", async () => {
    const { ask } = await openCommand();
    const reply = JSON.stringify(Array(LIMITS.hits.most + 1).fill("a"));
    await expect(ask(reply)).rejects.toThrow(`over the limit of ${describeLimit("hits")}`);
    expect((await (await openCommand({ k: 1 })).ask(reply)).files).toEqual(["a"]);
  });

  test("so does an extra reply that comes only at the end", async () => {
    const run = `read request; echo '[]'; cat >/dev/null; echo '["a.py"]'`;
    const { ask, close } = await openToyArm({ name: "command", options: { run, version: "1" } }, toy);
    await ask("");
    await expect(close()).rejects.toThrow("more replies than it got requests");
  });

  test("fields that have no effect are named once, and Python's NaN is read", async () => {
    const { ask, notices } = await openCommand();
    const reply = '{"files": [{"path": "a.py", "score": NaN}], "prompt_tokens": 9, "context": "See a.py"}';
    for (const _ of [1, 2]) expect((await ask(reply)).files).toEqual(["a.py"]);
    expect(notices.filter((notice) => notice.startsWith("warning"))).toEqual([
      expect.stringMatching(/not used: prompt_tokens, context\. Tokens count only as "usage".*inject=text/),
    ]);
  });

  test("concurrency=2 starts two processes at most", async () => {
    const { ask, seen } = await openCommand({ concurrency: 2 });
    await Promise.all(Array.from({ length: 6 }, () => ask("[]")));
    expect(new Set(seen().map(({ pid }) => pid)).size).toBe(2);
  });

  test("may give ranges and usage, and k= keeps the first files", async () => {
    const files = [
      { path: "a.py", start_line: 1, end_line: 1, score: 2 },
      { path: "a.py", start_line: null },
      "pkg/b.py",
    ];
    const usage = { prompt_tokens: 7, completion_tokens: 2, embedding_tokens: 5 };
    const found = await (await openCommand({ k: 1 })).ask(JSON.stringify({ files, usage, turns: 3 }));
    expect(found.hits).toEqual([files[0], { path: "a.py" }]);
    expect(found).toMatchObject({ tokens: { total: 9, cached: null }, embedding_tokens: 5, turns: 3 });
  });

  test("is given the task, no history, and only the variables that are allowed or named", async () => {
    const withheld = {
      OPENAI_API_KEY: "sk-1",
      PGPASSWORD: "p",
      GITHUB_PAT: "t",
      DATABASE_URL: "postgres://db/mine",
      https_proxy: "http://me:sesame@127.0.0.1:1",
    };
    const kept = { CUDA_VISIBLE_DEVICES: "1", LC_ALL: "C", http_proxy: "http://127.0.0.1:1", MY_KEY: "mine" };
    for (const [name, value] of Object.entries({ ...withheld, ...kept })) vi.stubEnv(name, value);
    const around = toyRepository({ x: "" }).dir;
    const { ask, seen } = await openCommand({ env: "MY_KEY" }, { cache: openCache(join(around, "cache")) });
    await ask("[]");
    const [{ request, env, history }] = seen();
    expect(Object.keys(request)).toEqual([
      "instance_id",
      "repo",
      "base_commit",
      "problem_statement",
      "checkout",
      "request_id",
    ]);
    expect(env).toMatchObject(kept);
    expect(Object.keys(withheld).filter((name) => name in env)).toEqual([]);
    expect([git(around, "log").length > 0, history]).toEqual([true, false]);
  });

  test.each([
    ["crash", /exited with code 1 before it answered/],
    ["{'files': []}", /something other than JSON/],
    ['{"paths": []}', /has no "files"/],
    ['{"error": "index missing"}', /reported an error: index missing/],
    ['{"instance_id": "other-1", "files": []}', /answered about other-1/],
    ['[{"path": "a.py", "start_line": 0}]', /lines count from 1/],
    ['{"files": [], "usage": {"input_tokens": 3}}', /expected prompt_tokens/],
  ])("%s is an error, and the next question is answered", async (order, message) => {
    const { ask } = await openCommand();
    await expect(ask(order)).rejects.toThrow(message);
    expect((await ask('["a.py"]')).files).toEqual(["a.py"]);
  });

  test("an interrupt kills a hung program with its children", async () => {
    const { ask, seen } = await openCommand();
    const interrupt = new AbortController();
    const asked = ask("hang", { signal: interrupt.signal });
    const [{ pid, helper }] = await vi.waitFor(seen, 60_000);
    interrupt.abort(new Error("Interrupted"));
    await expect(asked).rejects.toThrow("Interrupted");
    await vi.waitFor(() => expect([pid, helper].filter(isRunning)).toEqual([]), 60_000);
  });
});

describe("module", () => {
  test.each([
    ["r.ts", 'enum E { A = "a.py" }\nexport default async (): Promise<string[]> => [E.A];'],
    ["r.mjs", 'export function retrieve() { console.log("[]"); return { files: ["a.py"] }; }'],
    ["r.cjs", 'module.exports = () => [{ path: process.env.OPENAI_API_KEY ?? "a.py" }];'],
  ])("%s loads and answers", async (name, source) => {
    vi.stubEnv("OPENAI_API_KEY", "key");
    expect((await (await openModule(name, source)).ask("x")).files).toEqual(["a.py"]);
  });

  test("a mistake in index= leaves no process running, which would keep the command from ending", async () => {
    const path = tempFile("r.mjs", "export default () => [];");
    await expect(openToyArm(`module:path=${path}:index=no-such-program`, toy)).rejects.toThrow("no program");
    expect(spawnSync("ps", ["-Aww", "-o", "args="]).stdout.toString()).not.toContain(path);
  });

  test("a throw, no answer and an endless loop are each an error", async () => {
    const source = "export default ({ problem_statement }) => eval(problem_statement);";
    const { ask } = await openModule("r.mjs", source);
    await expect(ask('throw new Error("oops")')).rejects.toThrow(/reported an error: oops, at .*r\.mjs:1/);
    await expect(ask("undefined")).rejects.toThrow(/returned undefined/);
    const hasty = await openModule("r.mjs", source, ":timeout=0.1");
    await expect(hasty.ask("for (;;);")).rejects.toThrow(/no answer in 0.1 seconds/);
  });
});

describe("http", () => {
  test("posts the task with its own key, and reads the answer", async () => {
    vi.stubEnv("SEARCH_KEY", "mine");
    const { url, requests } = await serve(({ body }) =>
      body.instance_id === "sample"
        ? { status: 404 }
        : { body: { hits: [{ docid: "a.py", score: readFileSync(join(body.checkout, "a.py")).length }] } },
    );
    const { ask, notices } = await openToyArm(`http:url=${url}/search:key_env=SEARCH_KEY`, toy);
    expect((await ask("x")).hits).toEqual([{ path: "a.py", score: 4 }]);
    expect(requests.at(-1)).toMatchObject({ url: "/search", headers: { authorization: "Bearer mine" } });
    expect(notices).toEqual([expect.stringMatching(/Give it version= or watch=/)]);
  });

  test("the version that a service states is its revision, and a change is refused", async () => {
    let version = "1.0";
    const { url } = await serve(() => ({ body: { files: ["a.py"], version } }));
    const { ask, identity, notices } = await openToyArm(`http:url=${url}`, toy);
    expect([(await ask("x")).files, identity.revision, notices]).toEqual([["a.py"], "1.0", []]);
    version = "2.0";
    await expect(ask("x")).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringContaining("changed from version 1.0 to 2.0"),
    });
    expect((await openToyArm(`http:url=${url}`, toy)).identity.revision).toBe("2.0");
  });

  test.each(["/search?api_key=sesame&top=5", "/v1/0sesame123456789abcdef/search"])(
    "the key in %s is sent, and is in no identity or message",
    async (path) => {
      const { url, requests } = await serve((request) => ({
        status: 404,
        body: `Cannot POST ${request.url}`,
      }));
      const { ask, identity, notices } = await openToyArm(`http:url=${url}${path}`, toy);
      const errors = await Promise.all(
        [ask("x"), openToyArm(`http:url=${url}${path}:k=none`, toy)].map((work) => work.catch(String)),
      );
      expect(requests.at(-1).url).toBe(path);
      expect(errors).toEqual([expect.stringContaining("Cannot POST"), expect.stringContaining("***")]);
      expect(JSON.stringify([identity, notices, errors])).not.toContain("sesame");
    },
  );

  test("an address may take its key from a variable", async () => {
    vi.stubEnv("SEARCH_KEY", "sesame");
    const { url, requests } = await serve(() => ({ body: [] }));
    const { identity } = await openToyArm(`http:url=${url}/?key=\${SEARCH_KEY}`, toy);
    expect([requests[0].url, keysIn(identity.label)]).toEqual(["/?key=sesame", []]);
  });

  test("a reply that never ends is refused", async () => {
    const { ask } = await openToyArm(`http:url=${await serveEndless("application/json")}:version=1`, toy);
    await expect(ask("x")).rejects.toThrow("over the limit of 32 MiB");
  });

  test.each([
    [{ status: 500, body: "boom" }, /answered 500 boom/],
    [{ body: "<html>" }, /something other than JSON/],
    [undefined, /no answer in 0.1 seconds/],
  ])("%j is an error", async (answer, message) => {
    const { url } = await serve(() => answer);
    const { ask } = await openToyArm(`http:url=${url}:checkout=false:timeout=${answer ? 60 : 0.1}`, toy);
    await expect(ask("x")).rejects.toThrow(message);
  });
});

test.each([
  [
    { models: [{ role: "chat", name: "m", stand_in: false }] },
    { tokens: { total: null }, embedding_tokens: 0 },
  ],
  [
    { models: [{ role: "embedding", name: "m", stand_in: false }] },
    { tokens: { total: 0 }, embedding_tokens: null },
  ],
  [{}, { tokens: { total: 0 }, embedding_tokens: 0 }],
])("an object with %j that reports no usage has spent %j", async (fields, spent) => {
  const retriever = { ...fields, retrieve: async () => ({ hits: [] }) };
  expect(await (await openToyArm({ label: "mine", version: "1", retriever }, toy)).ask("")).toMatchObject(
    spent,
  );
});

test.each([
  [{ model: "m" }, null],
  [{ turns: 2 }, null],
  [{}, undefined],
])("a reply with %j and no usage has the tokens %s", (fields, total) => {
  expect(readReply({ files: [], ...fields }, "id").tokens?.total).toBe(total);
});

describe("the revision", () => {
  test("covers the settings that env= names, and not its keys", async () => {
    async function revision(MODE, MY_KEY) {
      for (const entry of Object.entries({ MODE, MY_KEY })) vi.stubEnv(...entry);
      return (await openToyArm("command:run=cat:env=MODE+MY_KEY", toy)).identity.revision;
    }
    const first = await revision("fast", "old");
    expect(
      [await revision("fast", "new"), await revision("slow", "old")].map((each) => each === first),
    ).toEqual([true, false]);
  });

  const FILES = {
    "main.py": "import os, helper\nfrom pkg import (\n    deep,\n)\n",
    "helper.py": "",
    "pkg/__init__.py": "",
    "pkg/deep.py": "from . import deeper\n",
    "pkg/deeper.py": "",
    "main.ts": 'import { a } from "./lib.js";\n',
    "lib.ts": "",
    "data/weights.bin": "",
    "out.log": "",
  };

  test.each([
    ["python3 DIR/main.py", "", "main.py", true],
    ["python3 DIR/main.py", "", "helper.py", true],
    ["cd DIR && python3 -m main", "", "pkg/deeper.py", true],
    ["node DIR/main.ts", "", "lib.ts", true],
    ["python3 DIR/main.py 2>DIR/out.log", "", "out.log", false],
    ["python3 DIR/main.py", ":watch=DIR/**/*.bin", "data/weights.bin", true],
    ["python3 DIR/main.py", ":version=3", "main.py", false],
  ])("of %s%s changes with %s: %s", async (run, options, edited, changes) => {
    const dir = tempDir(FILES);
    const identity = async () =>
      (await openToyArm(`command:run=${run}${options}`.replaceAll("DIR", dir), toy)).identity;
    const before = await identity();
    writeFiles(dir, { [edited]: `${FILES[edited]}\n` });
    const after = await identity();
    expect([after.label, after.revision !== before.revision]).toEqual([before.label, changes]);
  });
});

test.each([
  ["command", /"run" is missing/],
  ["command:run=no-such-program x", /no program "no-such-program"/],
  ["command:run=node missing.js", /no missing.js/],
  ["command:run=cat:env=UNSET_KEY", /UNSET_KEY, which is not set/],
  [`command:run=cat:watch=${tempDir()}/*.py`, /matches no file/],
  ["module:path=missing.ts", /no module at/],
  [`module:path=${tempFile("r.mjs", "export const x = 1;")}`, /must export a function/],
  [`module:path=${tempFile("r.ts", "export default (")}`, /Cannot load the module/],
  ["http:url=localhost/search", /must be an address/],
  ["http:url=http://me:secret@127.0.0.1/", /no password/],
])("a mistake is found on opening: %$", async (spec, message) => {
  const error = await openToyArm(spec, toy).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test("a path that was saved with decomposed accents names its file", async () => {
  const retriever = { retrieve: async () => ({ hits: [{ path: "e\u0301.py" }] }) };
  const { ask } = await openToyArm(
    { label: "mine", version: "1", retriever },
    toyRepository({ "\u00e9.py": "" }),
  );
  expect(await ask("")).toMatchObject({ files: ["\u00e9.py"], missing: [] });
});
