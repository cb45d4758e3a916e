import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { graderOf } from "../../../harness/grading/graders/table.ts";
import { checkGold } from "../../../harness/health/gold.ts";
import { runBenchmark } from "../../../harness/runner/run.ts";
import { connectEngine } from "../../../harness/sandbox/docker/engine.ts";
import { engineName } from "../../../harness/sandbox/images/build.ts";
import { loadHarborTasks } from "../../../instances/harbor/load.ts";
import { readArtifact } from "../../../records/read.ts";
import { keyOf } from "../../../records/trial.ts";
import { describeWithDocker, sandboxesOf, TEST_IMAGE } from "../../support/docker.ts";
import { tempDir } from "../../support/files.ts";
import { harborTasks, rewardIf } from "../../support/harbor.ts";
import { FIX, toyProject } from "../../support/toy.ts";

const { signal } = new AbortController();
const solution = (script) => ({ "solution/solve.sh": `#!/bin/bash\n${script}\n` });

async function run(dataset, options = {}) {
  const { run, stopped } = await runBenchmark({
    dataset,
    agent: "gold",
    runs: tempDir(),
    cache: tempDir(),
    ...options,
  });
  return { ...run, stopped };
}

it("a Harbor task is refused in the local sandbox, before it writes to this machine", async () => {
  const { stopped } = await run(harborTasks({ one: {} }), { sandbox: "local" });
  expect(stopped.message).toContain("needs Docker");
});

describeWithDocker("a Harbor task", () => {
  let sandboxes;
  beforeAll(async () => {
    sandboxes = await sandboxesOf("docker");
  });
  afterAll(() => sandboxes.close());
  const options = () => ({ sandboxes, timeoutSeconds: 100, concurrency: 1, signal });
  const instanceOf = async (task) => (await loadHarborTasks(harborTasks({ one: task })))[0];

  it("is built if it names no image, and a shared verifier sees the files and processes that the agent left", async () => {
    const dataset = harborTasks({
      one: {
        config: {
          environment: { docker_image: undefined, env: { WORD: "hello" } },
          verifier: { env: { WANTED: "hello" } },
        },
        "environment/Dockerfile": `FROM ${TEST_IMAGE}\nWORKDIR /work\n`,
        ...solution('[ ! -e /tests ] && echo "$WORD $PWD" > /etc/said; sleep 600 & echo $! > /etc/pid'),
        "tests/test.sh": `${rewardIf('grep -x "$WANTED /work" /etc/said >&2 && kill $(cat /etc/pid)')}exit 7\n`,
      },
    });
    const { dir, trials } = await run(dataset);
    const { docker } = await connectEngine();
    await docker.getImage(await engineName(join(dataset, "one/environment"))).remove();
    expect(trials).toMatchObject([{ outcome: "resolved", grading: { rewards: { reward: 1 } } }]);
    expect(String(await readArtifact(dir, keyOf(trials[0]), "test_output.txt"))).toContain("hello /work");
  });

  it("gives a separate verifier the artifacts and nothing else", async () => {
    const instance = await instanceOf({
      config: {
        artifacts: [{ source: "/out", exclude: ["*.tmp"] }, "/absent"],
        verifier: { environment_mode: "separate", collect: [{ command: "ls /out > /logs/artifacts/list" }] },
      },
      "environment/a": "",
      ...solution("mkdir /out; cp a /out; touch /out/b.tmp /private; ln -s /tests/test.sh /out/link"),
      "tests/test.sh": rewardIf(
        '[ "$(ls /out)" = a ] && grep -q b.tmp /logs/artifacts/list && [ ! -e /private ]',
      ),
    });
    expect(await checkGold([instance], options())).toMatchObject([{ status: "ok" }]);
  });

  it("says that a separate verifier ran out of memory", async () => {
    const instance = await instanceOf({
      config: { verifier: { environment_mode: "separate" } },
      "tests/test.sh": rewardIf(`python3 -c 'x = b"x" * 2**29'`),
    });
    const execution = await graderOf(instance).execute(instance, null, { ...options(), testMemory: 0.125 });
    expect(execution.limitsReached).toEqual(["memory_limit"]);
  });

  it("gives a verifier like DeepSWE's the agent's patch, committed or not", async () => {
    const { reposDir, row } = toyProject();
    const { repo, base_commit } = row();
    const dataset = harborTasks({
      one: {
        config: {
          artifacts: ["/logs/artifacts/model.patch"],
          metadata: { repository_url: `https://github.com/${repo}`, base_commit_hash: base_commit },
          environment: { workdir: "/app" },
          verifier: { environment: { docker_image: undefined } },
        },
        "pre_artifacts.sh": "git diff HEAD HEAD > /logs/artifacts/model.patch\n",
        "solution/solution.patch": FIX,
        ...solution("git apply /solution/solution.patch"),
        "tests/test.sh": `#!/bin/sh\necho '{"partial": 0.5, "reward": '$(grep -c '^+ ' /logs/artifacts/model.patch)} > /logs/verifier/reward.json\n`,
      },
    });
    const { trials } = await run(dataset, { repos: reposDir, retriever: "oracle", baseline: false });
    expect(trials).toMatchObject([
      {
        outcome: "resolved",
        retrieval: { files: ["lib.py"] },
        grading: { rewards: { partial: 0.5, reward: 1 } },
      },
    ]);
  });

  it("tries a crashed verifier again on the same work, and does not run the agent again", async () => {
    const task = (crashes) => ({
      "tests/test.sh": `#!/bin/bash\necho >> /tried\n[ $(wc -l < /tried) -gt ${crashes} ] && echo 1 > /logs/verifier/reward.txt\n`,
    });
    let episodes = 0;
    const agent = {
      version: "1",
      prompts: null,
      needs: "nothing",
      async run() {
        episodes++;
        return "finished";
      },
    };
    const { trials, dir } = await run(harborTasks({ flaky: task(2), lost: task(3) }), { agent });
    expect(Object.fromEntries(trials.map((trial) => [trial.instance.id, trial]))).toMatchObject({
      flaky: { outcome: "resolved" },
      lost: { outcome: "error", error: { stage: "grading" }, episode: { stop_reason: "finished" } },
    });
    expect(
      await readArtifact(dir, { arm: "none", instance_id: "lost", repeat: 1 }, "trajectory.json"),
    ).not.toBeNull();
    expect(episodes).toBe(2);
  });

  it("takes a verifier that leaves no usable reward for a fault, not for a zero", async () => {
    const sandbox = await sandboxes.open({ image: TEST_IMAGE, commit: null, network: false }, signal);
    const verify = async (script, config = {}) => {
      const instance = await instanceOf({
        config,
        "tests/test.sh": `#!/bin/bash\ncd /logs/verifier\n${script}\n`,
      });
      return graderOf(instance).inPlace(instance)(sandbox, options());
    };
    await expect(verify("echo -1 > reward.txt")).rejects.toThrow("crashed");
    await expect(verify("echo '{\"reward\": -1}' > reward.json")).rejects.toThrow("crashed");
    await expect(verify("echo '{\"reward\": NaN}' > reward.json")).rejects.toThrow(
      "not an object of numbers",
    );
    await expect(verify("echo boom; exit 2")).rejects.toThrow(/wrote no reward.*exited with 2.*boom/);
    expect((await verify("sleep 600", { verifier: { timeout_sec: 0.2 } })).ending).toBe("tests_timed_out");
  });
});
