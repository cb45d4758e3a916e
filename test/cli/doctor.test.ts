import { describe, expect, it } from "vitest";
import { bench } from "../support/cli.ts";
import { describeWithDocker } from "../support/docker.ts";
import { tempDir } from "../support/files.ts";
import { reply, serve } from "../support/server.ts";
import { jsonlFile, toyProject, WRONG_FIX } from "../support/toy.ts";

const toy = toyProject();
const dataset = jsonlFile([toy.row({ image: "swebench/absent" })]);

async function doctor(flags, env = {}) {
  const result = await bench(["doctor", "--json", "--repos", toy.reposDir, ...flags], {
    env: { DOCKER_CONFIG: tempDir(), ...env },
  });
  const { checks, gold } = result.json();
  const found = Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]));
  return { ...result, found, gold };
}

/** An engine that has no images, and knows one password. */
async function mockEngine(info = {}) {
  const usual = {
    ServerVersion: "5.0",
    Architecture: "x86_64",
    DockerRootDir: tempDir(),
    NCPU: 2,
    MemTotal: 8e9,
  };
  const { url } = await serve(({ url, body }) => {
    if (url.startsWith("/info")) return { body: { ...usual, ...info } };
    if (!url.startsWith("/auth")) return { status: 404, body: {} };
    return body.password === "right"
      ? { body: {} }
      : { status: 401, body: { message: "incorrect password" } };
  });
  return url.replace("http", "tcp");
}

describe("on a mock engine", () => {
  it("warns of emulation, missing limits and anonymous pulls, and still exits 0", async () => {
    const info = {
      Architecture: "aarch64",
      BuildahVersion: "1",
      SecurityOptions: ["name=rootless"],
      PidsLimit: false,
    };
    const { found, code } = await doctor(["--dataset", dataset], { DOCKER_HOST: await mockEngine(info) });
    expect(found).toMatchObject({
      engine: expect.stringMatching(/^ok: Podman 5.0, rootless, .*DOCKER_HOST/),
      architecture: expect.stringMatching(/^warn: .*emulation/),
      limits: expect.stringMatching(/^warn: .*processes/),
      images: expect.stringMatching(/0 of 1/),
      registry: expect.stringMatching(/^warn: .*docker login/),
    });
    expect(code).toBe(0);
  });

  it.each([
    ["right", /^ok: Logged in to docker.io as ada/, 0],
    ["expired", /^fail: .*incorrect password/, 1],
  ])("tries a stored login whose password is %s, and never prints it", async (password, expected, exit) => {
    const auths = { "https://index.docker.io/v1/": { auth: btoa(`ada:${password}`) } };
    const env = {
      DOCKER_HOST: await mockEngine(),
      DOCKER_CONFIG: tempDir({ "config.json": JSON.stringify({ auths }) }),
    };
    const { found, code, stdout } = await doctor(["--dataset", dataset], env);
    expect([found.registry, code]).toEqual([expect.stringMatching(expected), exit]);
    expect(stdout).not.toContain(password);
  });
});

it("reports a missing engine with the remedy, and goes on to the model", async () => {
  const { found, code } = await doctor(["--dataset", dataset, "--gold"], {
    DOCKER_HOST: `unix://${tempDir()}/none`,
  });
  expect(found).toMatchObject({
    engine: expect.stringMatching(/^fail: .*Start Docker/),
    model: expect.stringMatching(/^skip/),
    gold: expect.stringMatching(/^skip/),
  });
  expect(code).toBe(1);
});

it.each([
  [{ calls: [["report_ready", {}]] }, /^ok: toy: calls tools/],
  [{ content: "Ready!" }, /^warn: .*without calling/],
  [{ content: '<tool_call>{"name": "report_ready"}</tool_call>' }, /^fail: .*--tool-call-parser/],
])("judges a model that replies %j", async (answer, expected) => {
  const { url } = await serve(({ url }) =>
    url.endsWith("/models") ? { body: { data: [{ id: "toy" }] } } : reply(answer),
  );
  const { found } = await doctor(["--dataset", dataset, "--sandbox", "local", "--base-url", `${url}/v1`]);
  expect(found.model).toMatch(expected);
});

it("names the instances that this machine cannot grade, and why", async () => {
  const rows = [{}, { patch: WRONG_FIX }, { FAIL_TO_PASS: ["tests/lib.py::test_two"] }];
  const file = jsonlFile(
    rows.map((columns, at) => toy.row({ instance_id: `toy__project-${at}`, ...columns })),
  );
  const { gold, code } = await doctor(["--dataset", file, "--gold", "--sandbox", "local"]);
  expect(gold.toSorted((a, b) => a.instance_id.localeCompare(b.instance_id))).toMatchObject([
    { status: "ok" },
    { status: "gold_fails", detail: expect.stringContaining("tests/lib.py::test_three") },
    { status: "passes_unpatched" },
  ]);
  expect(code).toBe(1);
});

describeWithDocker("on a real engine", () => {
  it("passes a sound instance and records its image's digest", async () => {
    const { gold, code } = await doctor(["--dataset", jsonlFile([toy.row()]), "--gold"]);
    expect([gold, code]).toMatchObject([
      [{ status: "ok", image_digest: expect.stringMatching(/^sha256:/) }],
      0,
    ]);
  });

  it("fails a disk that is under the floor when there are images to pull", async () => {
    const { found } = await doctor(["--dataset", dataset, "--min-free-disk", 1e9]);
    // An engine in a VM does not show its disk.
    expect(found.disk).toMatch(/^fail: .*--min-free-disk|^warn: .*in a VM/);
  });
});
