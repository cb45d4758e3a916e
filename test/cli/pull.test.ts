import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { connectEngine } from "../../harness/sandbox/docker/engine.ts";
import { openImages } from "../../harness/sandbox/images/images.ts";
import { openCache } from "../../io/disk/cache.ts";
import { startBench } from "../support/cli.ts";
import { describeWithDocker } from "../support/docker.ts";
import { tempDir } from "../support/files.ts";
import { fixToy, toyDataset } from "../support/queue.ts";
import { serveRegistry, testImageLayers } from "../support/registry.ts";
import { serveModel } from "../support/server.ts";

// A real engine pulls from a loopback registry. Each test has its own cache, so it can evict only its own images.

function setUp({ host }, count = 1) {
  const { dataset, repos } = toyDataset(count, (number) => ({ image: `toy${number}` }));
  const flags = [
    "--dataset",
    dataset,
    "--repos",
    repos,
    "--cache",
    tempDir(),
    "--min-free-disk",
    0,
    "--json",
  ];
  return ([name, ...more], env = {}) => {
    const args = [name, ...flags, "--image-template", `${host}/{image}`, ...more];
    const { child, done } = startBench(args, { env: { DOCKER_CONFIG: tempDir(), ...env } });
    // A run that hangs has to let go of its images before they can be removed.
    onTestFinished(async () => void (child.kill() && (await done)), 120_000);
    return done;
  };
}
const only = (number) => ["--instance", `toy__project-${number}`];

describeWithDocker("bench pull", () => {
  test("uses the login in Docker's settings or from a credential helper, and asks for one otherwise", async () => {
    const password = "p:w?>>~~??";
    const registry = await serveRegistry({ login: `me:${password}` });
    const command = setUp(registry, 2);
    const anonymous = await command(["pull", ...only(1)]);
    expect([anonymous.code, anonymous.stderr]).toEqual([
      1,
      expect.stringContaining(`docker login ${registry.host}`),
    ]);

    const config = (settings) => tempDir({ "config.json": JSON.stringify(settings) });
    const auths = { [registry.host]: { auth: btoa(`me:${password}`) } };
    const fromFile = await command(["pull", ...only(1)], { DOCKER_CONFIG: config({ auths }) });
    expect(fromFile.json().images).toEqual([
      { image: `${registry.host}/toy1`, digest: registry.digestOf("toy1"), error: null },
    ]);

    const secret = JSON.stringify({ Username: "me", Secret: password });
    const bin = tempDir({
      "docker-credential-t": `#!/bin/sh\n[ "$(cat)" = ${registry.host} ] && echo '${secret}'`,
    });
    chmodSync(join(bin, "docker-credential-t"), 0o755);
    const env = { DOCKER_CONFIG: config({ credsStore: "t" }), PATH: `${bin}:${process.env.PATH}` };
    expect((await command(["pull"], env)).code).toBe(0);
    expect(await registry.present()).toEqual(["toy1", "toy2"]);
  });

  test("is forecast by --dry-run, and evicts by --max-disk and by the floor", async () => {
    const registry = await serveRegistry();
    const command = setUp(registry, 3);
    await command(["pull", ...only(1)]);
    const { images } = (await command(["run", "--dry-run", "--agent", "gold"])).json();
    expect(images.to_pull.sort()).toEqual([`${registry.host}/toy2`, `${registry.host}/toy3`]);
    expect(images.likely_bytes / 1e6).toBeCloseTo(2, 1);

    await command(["pull", ...only(2), "--max-disk", 0.0015]);
    expect(await registry.present()).toEqual(["toy2"]);
    if (images.free_bytes === null) return; // The engine's disk is in a VM.
    const { code, stderr } = await command(["pull", ...only(3), "--min-free-disk", 1e9]);
    expect([code, stderr]).toEqual([1, expect.stringContaining("--min-free-disk keeps")]);
    expect(await registry.present()).toEqual([]);
  });

  test("waits out a 429, and names an image that the registry lacks", async () => {
    const notes = [];
    const registry = await serveRegistry({ refuse: () => (notes.length < 2 ? 429 : undefined) });
    const options = { cache: openCache(tempDir()), minFreeDisk: 0, backoffSeconds: [0.01] };
    const images = openImages(await connectEngine(), { ...options, notify: (note) => notes.push(note) });
    const { signal } = new AbortController();
    await images.ensure(`${registry.host}/limited`, signal);
    expect(notes[1]).toContain("limits our pulls");
    await expect(images.ensure(`${registry.host}/missing`, signal)).rejects.toThrow(
      /not found.*Check the name/,
    );
  });
});

describeWithDocker("bench run", { timeout: 400_000 }, () => {
  let base: Buffer[] | undefined;
  function serveRunnable() {
    base ??= testImageLayers();
    return serveRegistry({ base });
  }
  const outcomesOf = ({ json }) => json().trials.map((trial) => trial.outcome);

  test("pulls the next image while a trial runs", async () => {
    const registry = await serveRunnable();
    const { baseUrl } = await serveModel(async (body) => {
      await vi.waitUntil(async () => (await registry.present()).length === 2, {
        timeout: 300_000,
        interval: 200,
      });
      return fixToy(body);
    });
    const result = await setUp(registry, 2)(["run", "--base-url", baseUrl, "--concurrency", 1]);
    expect(outcomesOf(result)).toEqual(["resolved", "resolved"]);
  });

  test("gets through when only one image fits", async () => {
    const registry = await serveRunnable();
    const command = setUp(registry, 2);
    const run = [
      "run",
      "--agent",
      "gold",
      "--runs",
      tempDir(),
      "--max-disk",
      0.0015,
      "--grade-concurrency",
      1,
    ];
    expect(outcomesOf(await command(run))).toEqual(["resolved", "resolved"]);
    expect(await registry.present()).toHaveLength(1);
  });
});
