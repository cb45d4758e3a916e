import { chmodSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { checkEngine } from "../../../harness/health/engine.ts";
import { loginFor, proxyVariables } from "../../../harness/sandbox/docker/docker-config.ts";
import { connectEngine } from "../../../harness/sandbox/docker/engine.ts";
import { fetchImages } from "../../../harness/sandbox/images/fetch-images.ts";
import { GB, openImages } from "../../../harness/sandbox/images/images.ts";
import { backoffFor, DiskFullError } from "../../../harness/sandbox/images/pull.ts";
import { forecastPulls, warningsOf } from "../../../harness/sandbox/images/pull-forecast.ts";
import { withImageTemplate } from "../../../instances/datasets/image-template.ts";
import { openCache } from "../../../io/disk/cache.ts";
import { InputError, OutageError } from "../../../io/errors.ts";
import { sha256 } from "../../../io/hash.ts";
import { tempDir } from "../../support/files.ts";
import { serveEngine } from "../../support/mock-engine.ts";

vi.mock("node:fs/promises", async (original) => ({ ...(await original()), statfs: vi.fn() }));

const { signal } = new AbortController();
const failure = (message) => [JSON.stringify({ errorDetail: { message }, error: message })];
const NO_SPACE = failure("failed to register layer: write /usr/bin/gcc: no space left on device");

async function open(options = {}) {
  const notes = [];
  const context = { cache: openCache(tempDir()), notify: (note) => notes.push(note), signal };
  const images = openImages(await connectEngine(), { ...context, ...options });
  const pull = async (...names) => {
    for (const name of names) await images.ensure(name, signal);
  };
  return { ...images, pull, notes, context };
}

describe("a pull", () => {
  test("names the registry, the tag and the platform, and is shared by those who need it", async () => {
    const engine = await serveEngine();
    const { pull } = await open();
    await Promise.all([pull("swebench/a"), pull("swebench/a")]);
    await pull("swebench/a", "mirror.test:5000/b");
    expect(engine.pulls).toMatchObject([
      { name: "docker.io/swebench/a", tag: "latest", platform: "linux/amd64" },
      { name: "mirror.test:5000/b", tag: "latest" },
    ]);
  });

  test("that stalls is given up, and holds up no other", async () => {
    const engine = await serveEngine({
      onPull: (name) => (name.endsWith("/a") ? new Promise(() => {}) : undefined),
    });
    const { pull } = await open({ stallSeconds: 3 });
    // Time passes only while the first pull hangs, so a slow machine cannot stall the second.
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    const failed = vi.fn();
    const pulls = [pull("x/a").catch(failed), pull("x/b")];
    while (failed.mock.calls.length === 0) {
      if (engine.pulls.some(({ name }) => name.endsWith("/a"))) vi.advanceTimersByTime(3000);
      await new Promise(setImmediate);
    }
    await Promise.all(pulls);
    expect(failed.mock.calls[0][0].message).toMatch(/no progress/);
    expect(engine.names()).toEqual(["b"]);
  });

  test("backs off from a rate limit, and stops the run if it lasts", async () => {
    const limited = failure("toomanyrequests: You have reached your pull rate limit.");
    const engine = await serveEngine({ onPull: () => (engine.pulls.length === 3 ? undefined : limited) });
    const { pull, notes } = await open({ backoffSeconds: [0.01, 0.02] });
    await pull("a");
    expect(notes.join()).toMatch(/Waiting 0.01 s.*docker login docker.io.*Waiting 0.02 s/);
    await expect(pull("b")).rejects.toThrow(OutageError);
    expect(engine.pulls).toHaveLength(6);
  });

  test("outlasts Docker Hub's six hours by default, and says when it is waiting, and until when", async () => {
    const total = (waits) => waits.reduce((sum, each) => sum + each, 0);
    expect(total(backoffFor())).toBe(6.5 * 3600);
    expect([Math.max(...backoffFor(24)), backoffFor(0)]).toEqual([900, []]);
    expect(total(backoffFor(0.001))).toBeCloseTo(3.6);

    const engine = await serveEngine({
      onPull: () => (engine.pulls.length === 1 ? failure("429 Too Many Requests") : undefined),
    });
    const { pull, rateLimited, notes } = await open({ backoffSeconds: [0.01, 7200] });
    await Promise.all([rateLimited(), pull("a")]);
    expect(notes[1]).toMatch(/trying until \w{3} \d\d:\d\d at the latest/);
    expect(await Promise.race([rateLimited(), pull("b").then(() => "over")])).toBe("over");
  });

  test("skips lines that are not JSON, and still finds the error after them", async () => {
    const noise = ["<html>", "null", '{"status":'];
    await serveEngine({
      onPull(name, response) {
        response.write(`${noise.join("\n")}\n`);
        return name.endsWith("bad") ? failure("unexpected EOF") : undefined;
      },
    });
    const { pull } = await open();
    await pull("good");
    await expect(pull("bad")).rejects.toThrow("Cannot pull bad: unexpected EOF. Check");
  });

  test("fails when its stream is cut, and hangs up when it is aborted", async () => {
    const stop = new AbortController();
    const hungUp = vi.fn();
    await serveEngine({
      async onPull(name, response) {
        await new Promise((flushed) => response.write("\n", () => setTimeout(flushed, 50)));
        response.on("close", () => hungUp(name));
        if (name.endsWith("cut")) response.destroy();
        else stop.abort(new Error("Interrupted"));
        return new Promise(() => {});
      },
    });
    const { pull, ensure } = await open();
    await expect(pull("cut")).rejects.toThrow("Cannot pull cut");
    await expect(ensure("slow", stop.signal)).rejects.toThrow("Interrupted");
    await vi.waitFor(() => expect(hungUp).toHaveBeenCalledWith("docker.io/slow"), 10_000);
  });

  test("warns of emulation on an ARM engine", async () => {
    await serveEngine({ info: { Architecture: "aarch64" } });
    const { context, notes } = await open();
    await fetchImages(["a"], {}, context);
    expect(notes[0]).toMatch(/aarch64.*emulation/);
  });
});

describe("making room", () => {
  test("under --max-disk removes our oldest, but not the user's, a held one or one in use", async () => {
    const engine = await serveEngine();
    engine.add("theirs");
    const { pull, hold } = await open({ maxDisk: 4 });
    await pull("theirs", "replaced", "held", "used");
    engine.add("replaced");
    hold("held");
    engine.inUse.add("docker.io/used");
    await pull("old", "young", "next");
    expect(engine.names()).toEqual(["theirs", "replaced", "held", "used", "young", "next"]);
  });

  test("keeps the free-space floor, and stops when only the user's images are left", async () => {
    const engine = await serveEngine({ info: { DockerRootDir: tempDir() } });
    vi.mocked(statfs).mockImplementation(async () => ({ bsize: GB, bavail: 12.5 - engine.images.size }));
    const { pull } = await open();
    await pull("a", "b", "c");
    expect(engine.names()).toEqual(["b", "c"]);
    for (const name of ["x", "y", "z"]) engine.add(name);
    await expect(pull("d")).rejects.toThrow("9.5 GB are free, and --min-free-disk keeps 10 GB");
    expect(engine.names()).toEqual(["x", "y", "z"]);
  });

  test("follows a stream that ends in a full disk, for as long as we have images to remove", async () => {
    const engine = await serveEngine({ onPull: () => (engine.images.size < 2 ? undefined : NO_SPACE) });
    const { pull } = await open();
    await pull("a", "b", "c");
    expect(engine.names()).toEqual(["b", "c"]);
    for (const name of ["x", "y"]) engine.add(name);
    await expect(pull("d")).rejects.toThrow(DiskFullError);
  });

  test("waits for a held image, whenever it is released", async () => {
    const engine = await serveEngine();
    const { pull, hold } = await open({ maxDisk: 1.5 });
    await pull("image0");
    for (let turn = 0; turn < 8; turn++) {
      const release = hold(`image${turn}`);
      const pulling = pull(`image${turn + 1}`);
      await new Promise((later) => setTimeout(later, turn * turn));
      expect(engine.names()).toEqual([`image${turn}`]);
      release();
      await pulling;
    }
    expect(engine.names()).toEqual(["image8"]);
  });

  test("leaves alone an image that we pulled into another engine with the same cache", async () => {
    const first = await serveEngine();
    const { pull, context } = await open();
    await pull("a");
    const second = await serveEngine();
    second.images.set("docker.io/a", first.images.get("docker.io/a"));
    await (await open({ cache: context.cache, maxDisk: 1 })).pull("b");
    expect(second.names()).toEqual(["a", "b"]);
  });

  test("is never done by bench pull at the cost of an image that it was asked for", async () => {
    const engine = await serveEngine();
    engine.add("d");
    const fetched = await fetchImages(["a", "b", "c", "d"], { maxDisk: 1.5 }, (await open()).context);
    const full = expect.stringContaining("--max-disk");
    expect(fetched.map(({ error }) => error)).toEqual([null, full, full, null]);
    expect(engine.names()).toEqual(["d", "a"]);
  });
});

describe("under containerd's store", () => {
  const DriverStatus = [["driver-type", "io.containerd.snapshotter.v1"]];

  test("the floor is kept on containerd's disk too, and an unseen one is unknown", async () => {
    const DockerRootDir = tempDir();
    await serveEngine({ info: { DriverStatus, DockerRootDir } });
    vi.mocked(statfs).mockImplementation(async (dir) => ({
      bsize: GB,
      bavail: dir === DockerRootDir ? 900 : 4,
    }));
    const { pull, context } = await open();
    await expect(pull("a")).rejects.toThrow("4.0 GB are free");
    vi.mocked(statfs).mockImplementation(async (dir) =>
      dir === DockerRootDir ? { bsize: GB, bavail: 900 } : Promise.reject(),
    );
    expect((await forecastPulls(await connectEngine(), ["a"], {}, context.cache)).disk).toBeNull();
  });

  test("--max-disk and the forecast count the unpacked layers", async () => {
    const engine = await serveEngine({ info: { DriverStatus } });
    const { pull, context } = await open({ maxDisk: 7 });
    await pull("a", "b", "c");
    expect(engine.names()).toEqual(["b", "c"]);
    expect((await forecastPulls(await connectEngine(), ["c", "d"], {}, context.cache)).likelyBytes).toBe(
      3 * GB,
    );
  });
});

test("the disk, the time and the smaller image set are given before 500 official images are pulled", async () => {
  await serveEngine({ info: { DockerRootDir: tempDir() } });
  vi.mocked(statfs).mockResolvedValue({ bsize: GB, bavail: 60 });
  const cache = openCache(tempDir());
  const names = Array.from({ length: 500 }, (_, at) => `swebench/sweb.eval.x86_64.a-${at}`);
  const checks = await checkEngine(names, {}, cache);
  expect(
    Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`])),
  ).toMatchObject({
    images: expect.stringContaining("--image-template 'ghcr.io/epoch-research/"),
    disk: expect.stringMatching(/^warn: .*about 215 GB, and there is room for 50 GB/),
    registry: expect.stringMatching(/^warn: .*100 pulls in 6 hours.* at least 24 hours/),
  });
  expect(warningsOf(await forecastPulls(await connectEngine(), names.slice(0, 100), {}, cache))).toEqual([]);
});

describe("Docker's settings", () => {
  const useConfig = (config, files = {}) =>
    vi.stubEnv("DOCKER_CONFIG", tempDir({ "config.json": JSON.stringify(config), ...files }));
  const context = (name, Host) => ({
    [`contexts/meta/${sha256(name)}/meta.json`]: JSON.stringify({ Endpoints: { docker: { Host } } }),
  });

  test("choose the engine: DOCKER_HOST, then DOCKER_CONTEXT, then the current context", async () => {
    const [colima, other, host] = [await serveEngine(), await serveEngine(), await serveEngine()];
    useConfig(
      { currentContext: "colima" },
      { ...context("colima", colima.address), ...context("b", other.address) },
    );
    vi.stubEnv("DOCKER_CONTEXT", "b");
    expect((await connectEngine()).address).toBe(host.address);
    vi.stubEnv("DOCKER_HOST", undefined);
    expect((await connectEngine()).address).toBe(other.address);
    vi.stubEnv("DOCKER_CONTEXT", undefined);
    expect(await connectEngine()).toMatchObject({
      address: colima.address,
      foundBy: expect.stringContaining("colima"),
    });
    vi.stubEnv("DOCKER_CONTEXT", "gone");
    await expect(connectEngine()).rejects.toThrow('Cannot read the Docker context "gone"');
  });

  test("send a login to its own registry only", async () => {
    const engine = await serveEngine();
    useConfig({ credsStore: null, auths: { "https://index.docker.io/v1/": { auth: btoa("me:a:b") } } });
    await (await open()).pull("swebench/a", "mirror.test/a");
    expect(engine.pulls.map(({ auth }) => auth)).toEqual([
      { serveraddress: "https://index.docker.io/v1/", username: "me", password: "a:b" },
      {},
    ]);
  });

  test("may name a helper that has a token, or one that is not installed", async () => {
    await serveEngine();
    const bin = tempDir({ "docker-credential-t": `#!/bin/sh\necho '{"Username":"<token>","Secret":"s"}'` });
    chmodSync(join(bin, "docker-credential-t"), 0o755);
    vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
    useConfig({ credsStore: "not-installed", credHelpers: { "mirror.test": "t" } });
    expect(await loginFor("mirror.test/a")).toEqual({ serveraddress: "mirror.test", identitytoken: "s" });
    expect(await loginFor("a")).toBeUndefined();
  });

  test("give an engine its own proxy, or else the default one", () => {
    useConfig({
      proxies: { default: { httpProxy: "http://a.test" }, "tcp://far.test": { noProxy: "b.test" } },
    });
    expect(proxyVariables("unix:///near")).toEqual({
      http_proxy: "http://a.test",
      HTTP_PROXY: "http://a.test",
    });
    expect(proxyVariables("tcp://far.test")).toEqual({ no_proxy: "b.test", NO_PROXY: "b.test" });
  });

  test("are refused when damaged, without being quoted", async () => {
    await serveEngine();
    useConfig({}, { "config.json": '{"auths": hunter2' });
    const error = await loginFor("a").catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).not.toContain("hunter2");
  });
});

test("--image-template fills in its three fields, and refuses what is no image name", () => {
  const instance = { task: { instance_id: "PyCQA__flake8-1" }, evaluation: { image: "swebench/x:latest" } };
  const imageOf = (template) => withImageTemplate([instance], template)[0].evaluation.image;
  expect(imageOf("mirror.test:5000/{image}")).toBe("mirror.test:5000/swebench/x:latest");
  expect(imageOf("set/{instance_id}:{id_1776}")).toBe("set/pycqa__flake8-1:pycqa_1776_flake8-1");
  for (const bad of ["https://mirror.test/{image}", "set/{id}", "mirror.test//{image}", "{image}:v2", ""]) {
    expect(() => imageOf(bad)).toThrow(InputError);
  }
});
