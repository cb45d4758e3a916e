import { describe, expect, it } from "vitest";
import { NO_TOKENS, UNKNOWN_TOKENS } from "../../records/usage.ts";
import { renderReports } from "../../reports/render.ts";
import { buildReport } from "../../reports/report.ts";
import { answerOf } from "../../reports/views/answer/answer.ts";
import { renderSummary } from "../../reports/views/summary.ts";
import { FAULT, identityOf, instanceOf, runOf, SETUP, trialOf } from "../../simulation/runs.ts";
import { simulateRun } from "../../simulation/simulate.ts";

const same = () => ({});
const armOf = (arm, count, fields = same) =>
  Array.from({ length: count }, (_, instance) =>
    trialOf({ instance, arm, resolved: instance % 2 === 0, ...fields(instance) }),
  );
const paired = (count, none, arm, run) =>
  runOf([...armOf("none", count, none), ...armOf("bm25", count, arm)], run);
const prose = (run, options) => renderReports([buildReport(run, options)], options).replace(/\s+/g, " ");
const costing = (cost, more = {}) => ({
  episode: { tokens: { ...NO_TOKENS, prompt: 1000, total: 1000, cost, ...more } },
});
const planOf = (count, fields) => ({
  dataset: "toy",
  arms: ["none", "bm25"],
  instances: Array.from({ length: count }, (_, at) => instanceOf(at).id),
  repeats: 1,
  ...fields,
});

describe("the answer", () => {
  it("is the same at the end of a run and in a report, with the best arm first and the controls last", () => {
    const arms = [
      { label: "none" },
      { label: "oracle", tokens: 0.2 },
      { label: "dear", tokens: 2 },
      { label: "cheap", tokens: 0.5 },
    ];
    const run = simulateRun(arms, { n: 40 });
    expect(renderReports([buildReport(run)])).toContain(renderSummary(run));
    expect(answerOf(buildReport(run)).arms.map(({ headline }) => headline)).toEqual([
      "Try cheap.",
      "Avoid dear.",
      "Try oracle (a control).",
    ]);
  });

  it("gives a proven loss at half the cost as a trade-off, in money per task", () => {
    const run = paired(
      300,
      () => costing(2),
      (at) => ({ ...costing(1), resolved: at % 2 === 0 && at >= 108 }),
    );
    expect(prose(run)).toMatch(
      /bm25 is a trade-off\. It cost 50% less \(\$1\.00 a task against \$2\.00\)\. It fixed 0 tasks .* missed 54 .* from 14 to 2\d points down\..*\$900 as billed/,
    );
  });

  it("is unclear, with the range, when 83% falls to 33% on 12 instances", () => {
    const run = paired(
      12,
      (at) => ({ resolved: at < 10 }),
      (at) => ({ resolved: at > 6 && at < 11 }),
    );
    expect(prose(run)).toMatch(
      /bm25 is unclear\..* from \d+ points down to \d+ up\..*10\/12.*4\/12 -50 \[-\d+, \+?\d+\]/,
    );
  });

  it("is one true sentence for two instances", () => {
    const { arms, table } = answerOf(buildReport(paired(2, same, () => ({ tokens: 8804 }))));
    expect(arms[0].sentences).toEqual(["2 tasks are too few to tell."]);
    expect(table.rows.flat().join(" ")).not.toContain("780");
  });

  it("stays readable for one row of two billion tokens, and names it", () => {
    const printed = prose(
      paired(
        300,
        () => ({ tokens: 1e6 }),
        (at) => ({ tokens: at === 7 ? 2e9 : 1e6 }),
      ),
      { all: true },
    );
    expect(printed).toContain(`One instance, ${instanceOf(7).id}, holds 87% of the tokens of bm25.`);
    expect(printed).not.toMatch(/\de\+|\d{5}/);
  });

  it("says first that a tool was never called, and still decides", () => {
    const run = paired(300, same, () => ({
      tokens: 1500,
      retrieval: { tools: { characters: 9, calls: [] } },
    }));
    expect(prose(run)).toContain("Avoid bm25. The agent never called its tools. It used 50% more tokens");
  });

  it("shows an arm's changes and how often they took effect, and no word of retrieval", () => {
    const arm = {
      ...identityOf({ label: "lean" }),
      retriever: "none",
      changes: { mask: 10, skills: "0123456789abcdef" },
    };
    const effects = (at) => ({ episode: { effects: { skills: { reached: true, used: Number(at < 5) } } } });
    const run = runOf([...armOf("none", 20), ...armOf(arm, 20, effects)]);
    expect(prose(run)).toMatch(/lean 100% 25% 10\/20.*lean: mask=10, own skills\./);
    expect(prose(run, { all: true })).toContain("lean skills 20 100% 25%");
    expect(prose(run, { all: true })).not.toMatch(/retriev|precision|gold/i);
  });

  it("counts the instances that were redone", () => {
    const redone = (at) => (at < 3 ? { redone: 1 } : {});
    expect(prose(paired(20, redone, redone))).toContain("3 tasks were redone.");
  });

  it("names stand-ins, replays and whatever used the answer", () => {
    const jina = identityOf({
      label: "jina",
      models: [{ role: "embedding", name: "MiniLM", stand_in: true }],
    });
    const printed = prose(runOf([trialOf({ arm: jina, source: "replay" }), trialOf({ arm: "oracle" })]));
    expect(printed).toMatch(
      /Agent simulated, model simulated.*jina: stand-in: MiniLM, replayed\. oracle: uses the answer/,
    );
  });

  it.each([
    ["tuning", true],
    ["data/SWE-bench_Lite.parquet", true],
    ["verified", false],
    ["lite/sqlite.jsonl", false],
  ])("notes whether lexical was fitted to %s", (dataset, fitted) => {
    const run = runOf([trialOf({ arm: "lexical" })], { plan: planOf(0, { dataset }) });
    expect(prose(run).includes("lexical: fitted")).toBe(fitted);
  });

  it("has no tokens for an agent with no model", () => {
    const setup = { ...SETUP, model: null, agent: { ...SETUP.agent, name: "gold", uses_answer: true } };
    const bare = () => ({ episode: { rounds: null, format_errors: null, tokens: UNKNOWN_TOKENS } });
    const printed = prose(paired(6, bare, bare, { setup }));
    expect(printed).toContain("gold (uses the answer), no model");
    expect(printed).not.toMatch(/rounds|tokens/);
  });

  it("says when the arms were made by different versions, but not when both changed together", () => {
    const upgraded = (at) => (at < 2 ? {} : { version: "0.2.0" });
    expect(buildReport(paired(5, upgraded, upgraded)).warnings).toEqual([]);
    expect(prose(paired(5, same, upgraded))).toContain(
      "versions of codegrep-bench (0.2.0 against 0, on 3 instances)",
    );
  });

  it("fits 100 columns and prints no control character, whatever the label", () => {
    const label = `\x1b[2J${"long".repeat(50)}`;
    const summary = renderSummary(
      simulateRun([{ label: "none" }, { label, precision: 0.5, tokens: 3 }], { n: 100 }),
    );
    expect(Math.max(...summary.split("\n").map((line) => line.length))).toBeLessThanOrEqual(100);
    expect(summary).not.toContain("\x1b");
  });
});

describe("a withheld verdict", () => {
  const first = (count, fields) => (at) => (at < count ? fields : {});
  it.each([
    [
      first(3, FAULT),
      '3 trials of bm25 that ended in an error could overturn it. Repeat the "bench run" command.',
    ],
    [first(2, { episode: { stop_reason: "refused" } }), "with --redo toy__alpha-0 toy__beta-1."],
    [first(20, { resolved: true, flags: ["forged_output"] }), '"bench report --table doubts"', 30],
    [(at) => ({ source: "imported", tokens: at < 5 ? 0 : 1000 }), 'repeat "bench import"'],
  ])("names its cause and its remedy (%#)", (arm, words, count = 12) => {
    const printed = prose(paired(count, same, arm));
    expect(printed).toContain("The verdict on bm25 is withheld.");
    expect(printed).toContain(words);
  });

  it("lists every instance to redo in one command", () => {
    const printed = prose(paired(12, same, first(10, { flags: ["forged_output"] })), { table: "doubts" });
    expect(
      printed
        .match(/--redo((?: toy\S+)+)/)[1]
        .trim()
        .split(" "),
    ).toHaveLength(10);
  });

  it("leaves the arm's own rate as a leaderboard counts it", () => {
    const run = paired(300, first(60, { resolved: false, episode: { flags: ["unknown_verdict"] } }), same);
    expect(buildReport(run)).toMatchObject({
      arms: [{ resolve_rate: 0.4 }, { resolve_rate: 0.5 }],
      comparisons: [{ decision: "withheld", verdict: { resolve_rate: null, cheaper_without_loss: false } }],
    });
  });
});

describe("the next step", () => {
  const nextOf = (run) => answerOf(buildReport(run)).next;
  const noisy = (factor) => (at) => costing(factor * (at % 2 ? 1.5 : 0.5));

  it("narrows the ranges by the noise alone, whatever change was seen", () => {
    const [small, none] = [0.95, 1].map(
      (factor) => buildReport(paired(30, () => costing(1), noisy(factor))).comparisons[0].next_size,
    );
    expect(small).toMatchObject({
      instances: 75,
      cost: expect.closeTo(none.cost, 9),
      resolve_rate: none.resolve_rate,
    });
    expect(none.price).toBeCloseTo(45 * 2, 9);
    // At that size, the range is about as wide as it said.
    const [low, high] = buildReport(paired(75, () => costing(1), noisy(1))).comparisons[0].money.interval;
    expect((high - low) / 2 / none.cost).toBeCloseTo(1, 1);
  });

  it.each([
    [50, "on 50 tasks (--n 50), for about $40 more"],
    [30, "on 2 repeats of each task (--repeats 2), for about $60 more"],
  ])("asks for no more than the %i instances that the data set has", (available, words) => {
    expect(nextOf(paired(30, () => costing(1), noisy(1), { plan: planOf(30, { available }) }))).toContain(
      words,
    );
  });

  it("is more tasks, and not more repeats, once a small data set is used up", () => {
    const run = paired(8, () => costing(1), noisy(1), { plan: planOf(8, { available: 8 }) });
    expect(nextOf(run)).toBe(
      "Next: get a data set with more tasks. Repeating only 8 tasks would tell little.",
    );
  });

  it("is to finish a run that is in progress", () => {
    const run = paired(
      30,
      () => costing(1),
      () => costing(1),
      { plan: planOf(40) },
    );
    expect(nextOf(run)).toBe('Next: repeat the "bench run" command to finish 20 trials, for about $20.');
  });
});

describe("money in the answer", () => {
  const prices = { prompt: 1000, completion: 1000, cached: 1000 };

  it("is the sum of the known costs, and says of how many", () => {
    const run = runOf(armOf("none", 72, (at) => costing(at < 42 ? 0.33 : null)));
    expect(buildReport(run).arms[0].cost).toMatchObject({ total: expect.closeTo(13.86, 9), known: 42 });
    expect(prose(run)).toContain("The 42 of 72 trials with a known cost came to $13.86 as billed.");
  });

  it("includes what abandoned attempts were paid", () => {
    const abandoned_tokens = { ...NO_TOKENS, total: 1000, cost: 0.72 };
    const printed = prose(
      paired(
        100,
        () => costing(1),
        () => ({ ...costing(0.71), abandoned_tokens }),
      ),
    );
    expect(printed).toMatch(
      /withheld.*abandoned attempt.*The run cost \$243.* of which \$72.* went on abandoned attempts/,
    );
  });

  it("says whether it is at list prices, and when given prices stand in for a bill", () => {
    expect(prose(runOf(armOf("none", 2, () => costing(undefined, { list_cost: 3 }))))).toContain(
      "$6.00 at list prices",
    );
    expect(prose(runOf(armOf("none", 2, () => costing(3))), { prices })).toContain(
      "$2.00 at the prices given, in place of the $6.00 that was billed",
    );
  });

  it("keeps a bill whose tokens the prices cannot be applied to", () => {
    const run = runOf(armOf("none", 2, () => costing(3, { prompt: null })));
    expect(prose(run, { prices })).toMatch(/\$6\.00 as billed.*The prices are not used/);
  });
});
