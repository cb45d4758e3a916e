import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runBenchmark } from "../../../harness/runner/run.ts";
import { connectEngine } from "../../../harness/sandbox/docker/engine.ts";
import { openImages } from "../../../harness/sandbox/images/images.ts";
import { localSandboxes } from "../../../harness/sandbox/local.ts";
import { openSandboxes } from "../../../harness/sandbox/open.ts";
import { openInputs } from "../../../instances/inputs.ts";
import { openCache } from "../../../io/disk/cache.ts";
import { trialDir } from "../../../records/read.ts";
import { keyOf } from "../../../records/trial.ts";
import { tempDir } from "../../support/files.ts";
import { serveEngine } from "../../support/mock-engine.ts";
import { toyDataset } from "../../support/queue.ts";

vi.mock("../../../harness/sandbox/open.ts");

/** Local sandboxes that need their images, as containers do. */
async function useImages(options) {
  const images = openImages(await connectEngine(), { cache: openCache(tempDir()), ...options });
  vi.mocked(openSandboxes).mockImplementation(async (_, { repositories }) => {
    const local = localSandboxes(repositories);
    return {
      ...local,
      reserve: (image) => images.hold(image),
      rateLimited: images.rateLimited,
      digestOf: async (image, signal) => (await images.ensure(image, signal)).digest,
      open: (spec, signal) => images.ensure(spec.image, signal).then(() => local.open(spec, signal)),
    };
  });
  return images;
}

test("with room for one image, a saved episode that waits for its image blocks no grading", async () => {
  await serveEngine();
  const images = await useImages({ maxDisk: 1.5 });
  const dataset = toyDataset(2, (number) => ({ image: `toy${number}` }));
  const signal = AbortSignal.timeout(100_000);
  const options = { ...dataset, agent: "gold", runs: tempDir(), gradeConcurrency: 1, signal };
  const { run } = await runBenchmark(options);

  // As after a kill: the first instance has only its image, and the second an episode with no verdict.
  const [first, second] = run.trials.map((trial) => trialDir(run.dir, keyOf(trial)));
  rmSync(first, { recursive: true });
  await images.ensure(`toy${run.trials[0].instance.id.at(-1)}`, signal);
  const file = join(second, "trial.json");
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), outcome: null }));

  const resumed = await runBenchmark(options);
  expect(resumed.run.trials.map((trial) => trial.outcome)).toEqual(["resolved", "resolved"]);
});

test("while a registry limits pulls, the trials whose images are here go on, and then the rest", async () => {
  const ended = [];
  const engine = await serveEngine({
    onPull: () => (ended.length === 0 ? ['{"error":"toomanyrequests"}'] : undefined),
  });
  await useImages({ backoffSeconds: Array(2000).fill(0.05) });
  const options = {
    ...toyDataset(3, (number) => ({ image: `toy${number}` })),
    agent: "gold",
    runs: tempDir(),
  };
  const { instances } = await openInputs(options);
  engine.add(instances.at(-1).evaluation.image);
  const onProgress = (_, trial) => {
    if (trial) ended.push(trial.instance.id);
  };
  const { run } = await runBenchmark({ ...options, onProgress });
  expect(ended[0]).toBe(instances.at(-1).task.instance_id);
  expect(run.trials.map((trial) => trial.outcome)).toEqual(["resolved", "resolved", "resolved"]);
});
