import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { loadAgent } from "../../../harness/agents/table.ts";
import { openCache } from "../../../io/disk/cache.ts";
import { calling, FIX, OWN_APIS, SHELLS, SOLVERS, sampleRun, say, TASK } from "../../support/agents.ts";
import { fileOptions, READ_SKILL, SAID } from "../../support/changes.ts";
import { describeWithDocker, sandboxesOf, TEST_IMAGE } from "../../support/docker.ts";
import { tempFile } from "../../support/files.ts";

/** Each takes minutes to install, so they run only when they are asked for. */
const PRESETS = (process.env.BENCH_TEST_PRESETS ?? "").split(",").filter(Boolean);
/** A Python that has the `harbor` package. */
const HARBOR = process.env.BENCH_TEST_HARBOR;
const SLOW = 1_800_000;

const trajectories = [];

/** The programs that have a tool for it. */
const OPEN_SKILL = {
  "claude-code": ["Skill", { skill: "calendar" }],
  "qwen-code": ["skill", { skill: "calendar" }],
  openhands: ["invoke_skill", { name: "calendar" }],
};

/** A model that opens the skill, runs the copied script, and commits everything with its fix. */
function usingChanges(agent) {
  const shell = SHELLS[agent];
  if (!shell)
    return (body) =>
      JSON.stringify(body).includes("would you read") ? say("- `calendar`") : SOLVERS[agent](body);
  const commit = `.hooks/greet && ${FIX} && git add -A && git commit -qm fix`;
  return calling(agent, OPEN_SKILL[agent] ?? shell(READ_SKILL), shell(commit));
}

describe.each(["codeact", "agentless"])("%s", (agent) => conforms(agent, "local"));

describeWithDocker.each(PRESETS)("%s", { timeout: SLOW }, (agent) => {
  beforeAll(async () => {
    const sandboxes = await sandboxesOf("docker");
    const resources = {
      cache: openCache(),
      sandboxes,
      image: TEST_IMAGE,
      notify() {},
      signal: AbortSignal.timeout(SLOW),
    };
    await (await loadAgent(agent)).agent.prepare(resources).finally(() => sandboxes.close());
  }, SLOW);
  conforms(agent, "docker");
});

function conforms(agent, sandbox) {
  const run = async (options, script = SOLVERS[agent]) => {
    const result = await sampleRun(script, { agent, sandbox, ...OWN_APIS[agent], ...options });
    expect(result.trials.map((trial) => trial.error)).toEqual(result.trials.map(() => null));
    for (const trial of result.trials) trajectories.push(await result.artifact("trajectory.json", trial));
    return result;
  };

  test("resolves a task in every arm, metered to what the server sent, and the arms differ only in the context", async () => {
    const silent = tempFile("silent.jsonl", JSON.stringify({ instance_id: TASK, files: [] }));
    const { trials, chats, usages, artifact } = await run({
      retriever: `oracle,file:path=${silent}:label=silent`,
      share: false,
    });

    const first = {};
    let seen = 0;
    for (const trial of trials) {
      const { rounds, tokens } = trial.episode;
      const sum = (field) =>
        usages.slice(seen, seen + rounds).reduce((total, usage) => total + usage[field], 0);
      expect(trial).toMatchObject({ outcome: "resolved", episode: { stop_reason: "finished", flags: [] } });
      expect(tokens).toMatchObject({
        prompt: sum("prompt"),
        completion: sum("completion"),
        cached: sum("cached"),
      });
      expect((await artifact("patch.diff", trial)).match(/^diff .*/gm)).toHaveLength(1);
      // Each episode has a key of its own to the server's cache, and Codex always sends one.
      delete chats[seen].prompt_cache_key;
      first[trial.arm.label] = chats[seen];
      seen += rounds;
    }
    expect(seen).toBe(chats.length);
    expect(chats.map(({ model, temperature }) => [model, temperature])).toEqual(
      chats.map(() => [OWN_APIS[agent]?.model ?? "scripted", undefined]),
    );
    if (SHELLS[agent]) expect(JSON.stringify(chats)).toMatch(/python at \/(?!opt\/codegrep-bench)/);
    expect(await artifact("trajectory.json")).toContain(SHELLS[agent] ? "python at /" : "last.replace(day=");

    expect(first.silent).toEqual(first.none);
    if (agent === "agentless") {
      // The list replaces localisation, so the first request is the one that the baseline makes second.
      expect(first.oracle).toEqual(chats[chats.indexOf(first.none) + 1]);
    } else {
      const { context } = trials.find(({ arm }) => arm.label === "oracle").retrieval;
      const [before, after] = JSON.stringify(first.oracle).split(
        JSON.stringify(`\n${context}\n`).slice(1, -1),
      );
      expect(JSON.parse(before + after)).toEqual(first.none);
    }
  });

  test("shows the model an arm's tools and text in its first request, masks old results, and keeps the arm's files from the patch", async () => {
    const { takesTools, skills: takesSkills } = (await loadAgent(agent)).agent;
    const { skills, ...others } = fileOptions();
    const steer = "Search before reading anything";
    const arm = [
      takesTools && `bm25:inject=tool:steer=${steer}`,
      takesSkills && skills,
      SHELLS[agent] && "mask=1",
      ...Object.values(others),
    ];
    const { trial, chats, artifact } = await run(
      { retriever: arm.filter(Boolean).join(":"), baseline: false },
      usingChanges(agent),
    );

    const [first, second, last] = [chats[0], chats[1], chats.at(-1)].map((chat) => JSON.stringify(chat));
    const expected = [
      SAID.prompt,
      SAID.instructions,
      // Codex lists a skill's name and file, and no description.
      takesSkills && (agent === "codex" ? "calendar/SKILL.md" : SAID.description),
      ...(takesTools ? ["search_code", steer] : []),
    ];
    expect(expected.filter((text) => text && !first.includes(text))).toEqual([]);
    expect([first, second].map((chat) => chat.includes(SAID.skill))).toEqual([false, Boolean(takesSkills)]);
    expect(last.includes("[Earlier output left out")).toBe(agent in SHELLS);
    expect(trial.outcome).toBe("resolved");
    expect(trial.episode.effects).toMatchObject({
      prompt: { reached: true },
      instructions: { reached: true },
      ...(takesSkills && { skills: { reached: true, used: 1 } }),
      ...(SHELLS[agent] && { mask: { reached: true, used: 1 } }),
    });
    expect((await artifact("patch.diff")).match(/^diff .*/gm)).toHaveLength(1);
  });

  test.each([
    ["max_rounds", { max_rounds: 1 }],
    ["budget", { max_tokens: 1 }],
  ])("stops with %s before the server is asked again", async (stop_reason, limits) => {
    const { trial, chats } = await run({ retriever: "none", limits });
    expect(trial.episode).toMatchObject({ stop_reason, rounds: 1 });
    expect(chats).toHaveLength(1);
  });
}

test.skipIf(!HARBOR)("all their trajectories pass Harbor's validator, which refuses a damaged one", () => {
  const check = `import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    print(validator.validate(path) or f"refused: {validator.errors}")`;
  const damaged = trajectories[0].replace('"step_id": 2', '"step_id": 7');
  const files = [damaged, ...trajectories].map((text) => tempFile("trajectory.json", text));
  const verdicts = execFileSync(HARBOR, ["-c", check, ...files], { encoding: "utf8" })
    .trim()
    .split("\n");
  expect(verdicts).toEqual([expect.stringMatching(/^refused.*step_id/), ...trajectories.map(() => "True")]);
});
