import { writeFile } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { readRun } from "../../../records/read.ts";
import { stateOf } from "../../../reports/show/state.ts";
import { inTurn, REPAIR, toyRun } from "../../support/trials.ts";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, writeFile: vi.fn(real.writeFile) };
});

/** Gives the function that frees the disk again. */
function fillDisk() {
  const write = vi.mocked(writeFile).getMockImplementation();
  const full = Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" });
  vi.mocked(writeFile).mockImplementation((path, ...rest) =>
    String(path).includes("/trials/") ? Promise.reject(full) : write(path, ...rest),
  );
  return () => vi.mocked(writeFile).mockImplementation(write);
}

test("a full disk is named, and what it kept from being stored still counts toward the cap", async () => {
  const toy = await toyRun(inTurn(REPAIR));
  const freeDisk = fillDisk();
  const first = await toy.run();
  expect(first.stopped.message).toContain(`Cannot write ${first.dir}/trials/`);
  expect([first.trials, toy.chats.length]).toEqual([[], 2]);

  freeDisk();
  const capped = await toy.run({ maxTokensTotal: 220 });
  expect([capped.stopped.message, toy.chats.length]).toEqual([
    expect.stringContaining("--max-tokens-total"),
    2,
  ]);

  const onProgress = vi.fn();
  expect((await toy.run({ onProgress })).trial.outcome).toBe("resolved");
  expect(onProgress.mock.lastCall[0].tokens).toBe(440);
});

test("what an arm spent and no trial holds is priced at that arm's own prices", async () => {
  const toy = await toyRun(inTurn(REPAIR));
  const prices = { prompt: 1, completion: 1, cached: 1 };
  const options = { arm: "mask=5:prices=1000,1000:label=très-cher", baseline: false, prices };
  const freeDisk = fillDisk();
  const { dir, trials } = await toy.run(options);
  freeDisk();
  const spent = () => stateOf(readRun(dir)).spent;
  expect([trials, spent()]).toEqual([[], { tokens: 220, cost: expect.closeTo(0.22, 9) }]);

  const capped = await toy.run({ ...options, maxCost: 0.2 });
  expect([capped.stopped.message, toy.chats.length]).toEqual([expect.stringContaining("--max-cost"), 2]);

  await toy.run(options);
  expect(spent()).toEqual({ tokens: 440, cost: expect.closeTo(0.44, 9) });
});
