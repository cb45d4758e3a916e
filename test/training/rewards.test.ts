import { describe, expect, it } from "vitest";
import { groupAdvantages } from "../../training/rewards/advantages.ts";
import { retrievalReward } from "../../training/rewards/retrieval.ts";

describe("CodeGrep's rewards", () => {
  const range = (start_line, end_line, path = "a") => ({ path, start_line, end_line });
  const score = (answer, target, tool_calls = 8, version = undefined) =>
    retrievalReward({ answer, target, tool_calls, turns: 2 }, version);

  it.each([
    ["ax", "abc", 0.4545],
    ["ax", "ab", 0.5],
    ["ax", "a", 0.5556],
    ["a", "abc", 0.7143],
    ["aa", "a", 1],
    ["", "", 1],
    ["", "a", 0],
    ["a", "", 0],
  ])("scores the files %j against %j as %d", (answer, target, expected) => {
    expect(score({ files: [...answer] }, { files: [...target] }).reward).toBeCloseTo(expected, 4);
  });

  it.each([
    ["half of the target", [range(6, 20)], [range(1, 10)], 1],
    ["less than half", [range(7, 20)], [range(1, 10)], 0],
    ["another file", [range(1, 10, "b")], [range(1, 10)], 0],
    ["two targets with one range", [range(1, 99)], [range(1, 2), range(5, 6), range(8, 9)], 0.7143],
    ["one target twice", [range(1, 2), range(1, 2)], [range(1, 2)], 0.5556],
  ])("scores a range that covers %s", (_, answered, targets, expected) => {
    const { range_f05 } = score({ files: [], line_ranges: answered }, { files: [], line_ranges: targets });
    expect(range_f05).toBeCloseTo(expected, 4);
  });

  it.each([
    ["v1", 0, 0.5, 1],
    ["v1", 16, 0.25, 1],
    ["v2", 0, 0, 0],
    ["v2", 2, 0.5, 0.5],
    ["v2", 16, 0.5, 1],
    ["v3", 0, 0, 0],
    ["v3", 2, 1, 0.5],
  ])(
    "%s, with %d calls in two turns, gives %d and scales the advantage by %d",
    (version, calls, ...expected) => {
      const scored = score({ files: ["a"] }, { files: ["a"], line_ranges: [range(1, 2)] }, calls, version);
      expect([scored.reward, scored.advantage_scale]).toEqual(expected);
    },
  );
});

describe("group advantages", () => {
  const rollouts = [
    { task: "t", harness: "strong", reward: 1 },
    { task: "t", harness: "weak", reward: 0 },
    { task: "t", harness: "strong", reward: 1 },
    { task: "t", harness: "weak", reward: 0 },
    { task: "hard", harness: "weak", reward: 0 },
    { task: "hard", harness: "strong", reward: -1 },
  ];

  it("learns nothing within a harness that always passes or always fails", () => {
    expect(groupAdvantages(rollouts, "within")).toEqual({
      advantages: [0, 0, 0, 0, 0, 0],
      groups: 4,
      dead_groups: 4,
      failed_tasks: ["hard"],
    });
  });

  it("credits the stronger harness across them", () => {
    const { advantages, ...rest } = groupAdvantages(rollouts, "cross");
    expect(advantages).toEqual(
      [0.866, -0.866, 0.866, -0.866, Math.SQRT1_2, -Math.SQRT1_2].map((x) => expect.closeTo(x, 3)),
    );
    expect(rest).toEqual({ groups: 2, dead_groups: 0, failed_tasks: ["hard"] });
  });

  it("scales after standardising", () => {
    const { advantages } = groupAdvantages([
      { task: "t", reward: 1, advantage_scale: 0.5 },
      { task: "t", reward: 0 },
    ]);
    expect(advantages).toEqual([expect.closeTo(0.3535, 3), expect.closeTo(-Math.SQRT1_2, 3)]);
  });

  it("gives exactly 0 for equal rewards whose mean is not exact", () => {
    expect(groupAdvantages(Array(3).fill({ task: "t", reward: 0.1 })).advantages).toEqual([0, 0, 0]);
  });
});
