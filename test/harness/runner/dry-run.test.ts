import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dryRun } from "../../../harness/runner/dry-run.ts";
import { NO_TOKENS } from "../../../records/usage.ts";
import { jsonlFile } from "../../support/toy.ts";
import { inTurn, REPAIR, toyRun } from "../../support/trials.ts";

async function setUp(count) {
  const toy = await toyRun(inTurn(REPAIR), { count });
  const { dataset, repos, runs, cache, baseUrl } = toy;
  return {
    ...toy,
    plan: (options) => dryRun({ dataset, repos, runs, cache, baseUrl, sandbox: "local", ...options }),
  };
}

test("it counts the episodes that the run then pays for", async () => {
  const { plan, run, chats } = await setUp(2);
  const retriever = "oracle,oracle:label=again";
  expect((await plan({ retriever })).episodes).toEqual({ count: 4, exact: true });
  expect((await plan({ retriever, share: false })).episodes).toEqual({ count: 6, exact: true });
  expect((await plan({ retriever: "codegrep" })).episodes).toEqual({ count: 4, exact: false });
  expect(chats).toEqual([]);

  await run({ retriever: "oracle", n: 1 });
  expect((await plan({ retriever })).episodes).toEqual({ count: 2, exact: true });
});

test("a list that cannot be made is warned of, and counted as an episode of its own", async () => {
  const { plan } = await setUp(1);
  const notices = [];
  const retriever = `file:path=${jsonlFile([{ instance_id: "another", files: [] }])}`;
  const { episodes } = await plan({ retriever, notify: (notice) => notices.push(notice) });
  expect(episodes).toEqual({ count: 2, exact: false });
  expect(notices.join()).toContain("has no row");
});

test("a cap is turned into instances, by published figures at first and then by the run's own", async () => {
  const { plan, run } = await setUp(120);
  const prices = { prompt: 1, completion: 1, cached: 1 };
  const { budget } = await plan({ retriever: "codegrep", maxCost: 100, prices });
  expect(budget).toMatchObject({ instances: 79, episode_size_from: "published", noise_from: "published" });
  // 2.80 standard errors, of 0.67 and of the root of 0.14, over the root of 79.
  expect([budget.detectable_cost, budget.detectable_resolve_rate]).toEqual([
    expect.closeTo(0.235, 3),
    expect.closeTo(0.118, 3),
  ]);

  const { dir } = await run({ n: 1 });
  expect((await plan({ maxTokensTotal: 220 * 10 })).budget).toMatchObject({
    instances: 10,
    episode_size_from: "run",
  });

  // Two more episodes were paid for, and a kill kept them from being stored.
  writeFileSync(join(dir, "spent.json"), JSON.stringify({ ...NO_TOKENS, total: 220 * 3 }));
  expect((await plan({ maxTokensTotal: 220 * 10 })).budget.instances).toBe(8);
});

test("before any trial, a cap is turned into instances at each arm's own prices", async () => {
  const { plan } = await setUp(20);
  const prices = { prompt: 1, completion: 1, cached: 1 };
  const { budget } = await plan({ arm: "mask=5:prices=9,9", maxCost: 64, prices });
  // An instance costs 0.631 in the baseline and nine times that in the arm.
  expect(budget.instances).toBe(10);
});

test("a cap on cost takes the prices that the run remembers, and is refused with none", async () => {
  const { plan, run } = await setUp(2);
  await run({ n: 1 });
  for (const command of [plan, run])
    await expect(command({ maxCost: 100 })).rejects.toThrow("needs the prices");
  await run({ n: 1, prices: { prompt: 1e6, completion: 1e6, cached: 1e6 } });
  expect((await plan({ maxCost: 100 })).budget.instances).toBe(1);
  expect((await run({ maxCost: 100 })).stopped.message).toContain("reached --max-cost 100");
});
