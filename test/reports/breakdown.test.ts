import { readFileSync, rmSync } from "node:fs";
import { sumBy } from "es-toolkit";
import { expect, it } from "vitest";
import { armFolder } from "../../records/arm.ts";
import { NO_TOKENS } from "../../records/usage.ts";
import { writeDashboard } from "../../reports/dashboard/site.ts";
import { roundsOf } from "../../reports/money/rounds.ts";
import { failures, hugeOutputs, rereads } from "../../reports/money/waste.ts";
import { renderReports } from "../../reports/render.ts";
import { buildReport } from "../../reports/report.ts";
import { identityOf, runOf, trialOf } from "../../simulation/runs.ts";
import { dataFile, describeWithData, tempDir } from "../support/files.ts";
import { importing } from "../support/imports.ts";
import { miniTrajectory, SLOW_START } from "../support/trajectories.ts";

/** From each round's command and output. A prompt grows by 1,000 tokens a round, unless it is given. */
function rounds(...each) {
  const steps = each.map(([command, content, prompt], at) => ({
    source: "agent",
    message: "",
    tool_calls: [{ tool_call_id: "1", function_name: "execute_bash", arguments: { command } }],
    observation: { results: [{ source_call_id: "1", content }] },
    metrics: { prompt_tokens: prompt ?? 1000 * (at + 1), completion_tokens: 0 },
  }));
  return roundsOf({ agent: { name: "codeact" }, steps }, []);
}

const FILE = "import os\ndef first():\n    return 1";

it("a file read again costs its round, and its text in later prompts until they are condensed", () => {
  const numbered = FILE.replace(/^/gm, "   1\t");
  const episode = [
    ["cat a.py", FILE],
    ["nl a.py", numbered],
    ["ls", ""],
    ["ls", ""],
    ["ls", "", 500],
  ];
  expect(rereads(rounds(...episode))).toMatchObject({ rounds: 1, tokens: { total: 2000 + 1000 + 1000 } });
});

it.each([
  ["another part of it", [["sed -n 50,60p a.py", "def second():\n    return 2"]]],
  [
    "it after an edit",
    [
      ["sed -i s/x/y/ a.py", ""],
      ["cat a.py", FILE],
    ],
  ],
  ["another file with the same text", [["cat b.py", FILE]]],
])("reading %s is no waste", (_, later) => {
  expect(rereads(rounds(["cat a.py", FILE], ...later)).rounds).toBe(0);
});

it.each([
  ["pip install x", "no network\n[The command completed with exit code 2.]", 1],
  ["pytest | head", "bash: pytest: command not found", 1],
  ["git apply p", "<returncode>128</returncode>", 1],
  ["pytest", "1 failed\n[The command completed with exit code 1.]", 0],
  ["sed -i s/x/y/ a.py && pytest", "Exit code 1\n1 failed, 2 passed", 0],
  ["grep -rn absent .", "<returncode>1</returncode>", 0],
  ["cat log.txt", `${"line\n".repeat(100)}exit code 3\n${"line\n".repeat(100)}`, 0],
])("%s with its output counts as a failed command or not", (command, output, count) => {
  expect(failures(rounds([command, output])).rounds).toBe(count);
});

it("only the excess of a huge output is waste", () => {
  const waste = hugeOutputs(rounds(["cat a.py", "x".repeat(48_000)], ["ls", ""], ["ls", ""]));
  expect(waste).toMatchObject({ rounds: 1, tokens: { total: expect.closeTo(2 * 750, -1) } });
});

it("one's own logs, with no data set, get the breakdown unasked, and it ends in an arm", async () => {
  const logs = [1, 2].map((at) => [
    `${at}.traj.json`,
    JSON.stringify(miniTrajectory(`a__b-${at}`, SLOW_START)),
  ]);
  const report = buildReport((await importing(tempDir(Object.fromEntries(logs)))).stored);
  expect(sumBy(report.money.activities, ({ amount }) => amount)).toBeCloseTo(0.5, 9);
  expect(report.money.waste[0]).toMatchObject({
    kind: "slow_start",
    rounds: 4,
    share: report.arms[0].headroom.tokens_cut,
  });
  expect(renderReports([report]).replace(/\s+/g, " ")).toMatch(
    /Where the money went \$0\.50 as reported went on 2 episodes.*a__b-1.*a file that it edited.*Worth trying: --arm lexical/,
  );
});

it("the dashboard shows one breakdown, whether it writes the instances' pages or keeps them", async () => {
  const logs = { "1.traj.json": JSON.stringify(miniTrajectory("a__b-1", SLOW_START)) };
  const [{ stored }, out] = [await importing(tempDir(logs)), tempDir()];
  const money = async () =>
    /<section id="money">.*?<\/section>/s.exec(readFileSync(await writeDashboard([stored], out), "utf8"))[0];
  const first = await money();
  expect(first).toContain("rounds before opening a file that it edited");
  rmSync(`${out}/pages/${armFolder(stored.name)}/_report.json`);
  expect(await money()).toBe(first);
});

it("the payers add up to the bill, with a verifier, a retriever, a shared episode and an abandoned attempt", () => {
  const billed = (cost) => ({ ...NO_TOKENS, prompt: 100, total: 100, cost });
  const judged = { ...identityOf({ label: "none:judged" }), changes: { verifier: "judge" } };
  const trials = [
    trialOf({ episode: { tokens: billed(1) }, abandoned_tokens: billed(0.5) }),
    trialOf({ arm: judged, episode: { tokens: billed(6), verifier_tokens: billed(4) } }),
    trialOf({
      arm: "codegrep",
      shared_with: "none",
      episode: { tokens: billed(1) },
      retrieval: { tokens: billed(0.25) },
    }),
  ];
  expect(buildReport(runOf(trials)).money).toBeNull();
  const { money, arms } = buildReport(runOf(trials), { money: true });
  expect(money.payers.map(({ agent, cost }) => [agent, cost])).toEqual([
    ["verifier", 4],
    ["simulated", 3.5],
    ["codegrep", 0.25],
  ]);
  expect(sumBy(arms, ({ cost }) => cost.total)).toBe(7.75);
  expect(money.worth_trying).toBeNull();
});

describeWithData("on published logs", () => {
  it("six agents and models fit one screen", async () => {
    const report = buildReport((await importing(dataFile("trajectories.tar.gz"))).stored);
    expect(report.money).toMatchObject({ episodes: 74, known: 43, metered: 42 });
    expect(renderReports([report]).split("\n").length).toBeLessThanOrEqual(48);
  });
});
