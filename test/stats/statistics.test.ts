import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { buildReport } from "../../reports/report.ts";
import { runOf, trialOf } from "../../simulation/runs.ts";
import { normalCdf, normalQuantile, studentQuantile } from "../../stats/distributions.ts";
import { effectOf } from "../../stats/effects.ts";
import { meanInterval, rateInterval, subsetInterval, wilson } from "../../stats/intervals.ts";
import { instancesToDetect, smallestDetectable } from "../../stats/power.ts";
import { holm, mcnemar, permutationTest, signFlip } from "../../stats/significance.ts";
import { weigh } from "../../stats/weigh.ts";

const scipy = JSON.parse(readFileSync(new URL("fixtures/scipy.json", import.meta.url), "utf8"));

const zip = ({ arm, baseline }) => arm.map((value, at) => [value, baseline[at]]);
const closeTo = (values, digits = 9) => values.map((value) => expect.closeTo(value, digits));

/** Both sides resample at random, so their ends agree to a share of the width, not to the digit. */
function expectSameInterval(ours, theirs) {
  const width = theirs[1] - theirs[0];
  for (const end of [0, 1]) expect(Math.abs(ours[end] - theirs[end]) / width).toBeLessThan(0.06);
}

describe("agreement with SciPy and statsmodels", () => {
  it("holds for the distributions", () => {
    for (const [x, p] of scipy.normal) expect([normalCdf(x), normalQuantile(p)]).toEqual(closeTo([p, x]));
    for (const [degrees, t] of scipy.student)
      expect(Math.abs(studentQuantile(0.975, degrees) - t)).toBeLessThan(0.001);
  });

  it("holds for McNemar's test, Wilson's interval and Holm's correction", () => {
    for (const [b, c, p] of scipy.mcnemar) expect(mcnemar(b, c) / p).toBeCloseTo(1, 9);
    for (const [k, n, interval] of scipy.wilson) expect(wilson(k / n, n)).toEqual(closeTo(interval));
    for (const [ps, adjusted] of scipy.holm) expect(holm(ps)).toEqual(closeTo(adjusted));
  });

  it("gives seven right lists the interval of seven successes", () => {
    expect(meanInterval(Array(7).fill(1))).toEqual(wilson(1, 7));
  });

  it.each(scipy.ratios.map((each) => [each.arm.length, each]))(
    "holds for a ratio of means over %i instances",
    (n, each) => {
      const effect = effectOf("ratio", zip(each));
      // SciPy bootstraps, so on a few instances the two methods differ.
      if (n >= 100) expectSameInterval(effect.interval, each.interval);
      expect(effect.typical.interval).toEqual(closeTo(each.typical, 4));
      expect(effect.standard_error / each.log_error).toBeCloseTo(1, 1);
      expect(Math.abs(effect.p - each.p)).toBeLessThan(n <= 16 ? 1e-12 : 0.015);
    },
  );

  it.each(scipy.rates.map((each) => [each.trials / each.arm.length, each]))(
    "holds for rates with %i repeats",
    (_, each) => {
      const [{ effect }] = weigh([{ scale: "difference", pairs: zip(each) }]);
      expectSameInterval(effect.interval, each.interval);
      expect(Math.abs(effect.p - each.p)).toBeLessThan(0.015);
      expect(effect.detectable).toBeCloseTo(each.detectable, 4);
      expect(rateInterval(each.arm, each.trials)).toEqual(closeTo(each.arm_interval));
    },
  );

  it("holds for the test of uneven repeats, whichever side has more", () => {
    for (const { trials, p } of scipy.uneven) {
      const repeats = trials.map(([one, ...three]) => [[one], three]);
      // p is twice a tail, and it is the tail that is sampled.
      expect(Math.abs(permutationTest(repeats) - p) / 2).toBeLessThan(0.015);
      expect(permutationTest(repeats.map((sides) => sides.toReversed()))).toBe(permutationTest(repeats));
    }
  });

  it("holds for the bound on arms that never differed", () => {
    for (const [n, bound] of scipy.unseen) {
      expect(effectOf("difference", Array(n).fill([1, 1])).interval).toEqual(closeTo([-bound, bound]));
    }
  });

  it("holds for the threshold's line and interval", () => {
    const { baseline, hits, tokens, slope, intercept, interval } = scipy.threshold;
    const trials = baseline.flatMap((spent, instance) => [
      trialOf({ instance, tokens: spent }),
      ...hits.map((hit, at) =>
        trialOf({
          instance,
          arm: `dial:${at}`,
          tokens: tokens[at][instance],
          files: [hit[instance] ? "gold.py" : "x.py"],
        }),
      ),
    ]);
    const found = buildReport(runOf(trials)).threshold.net_tokens;
    expect([found.line.slope, found.line.intercept, found.precision]).toEqual(
      closeTo([slope, intercept, (1 - intercept) / slope]),
    );
    expectSameInterval(found.interval, interval);
  });
});

describe("properties", () => {
  const SEEDED = { seed: 1, numRuns: 25 };
  const outcome = fc.record({
    resolved: fc.boolean(),
    rounds: fc.integer({ min: 1, max: 100 }),
    tokens: fc.integer({ min: 1, max: 1e7 }),
  });
  const runs = fc
    .array(fc.array(fc.tuple(outcome, outcome), { minLength: 1, maxLength: 2 }), {
      minLength: 5,
      maxLength: 30,
      size: "max",
    })
    .map((instances) =>
      instances.flatMap((repeats, instance) =>
        repeats.flatMap((pair, at) =>
          pair.map((fields, side) => trialOf({ instance, repeat: at + 1, arm: "ab"[side], ...fields })),
        ),
      ),
    );

  it("mirrors a comparison when the arms are swapped", () => {
    const opposite = { better: "worse", worse: "better", "not distinguishable": "not distinguishable" };
    fc.assert(
      fc.property(runs, (trials) => {
        const [one, other] = ["a", "b"].map(
          (baseline) => buildReport(runOf(trials), { baseline }).comparisons[0],
        );
        const ends = ({ estimate, interval }) => [interval[0], estimate, interval[1]];
        expect([one.both, one.only_arm, one.mcnemar_p]).toEqual([
          other.both,
          other.only_baseline,
          other.mcnemar_p,
        ]);
        expect(ends(one.resolve_rate)).toEqual(
          closeTo(
            ends(other.resolve_rate)
              .reverse()
              .map((end) => -end),
          ),
        );
        expect(ends(one.net_tokens)).toEqual(
          closeTo(
            ends(other.net_tokens)
              .reverse()
              .map((end) => 1 / end),
          ),
        );
        expect([one.resolve_rate.p, one.net_tokens.p]).toEqual([other.resolve_rate.p, other.net_tokens.p]);
        expect(one.verdict.cost).toBe(opposite[other.verdict.cost]);
      }),
      SEEDED,
    );
  });

  it("gives the same report whatever the order of the trials", () => {
    const shuffled = runs.chain((trials) =>
      fc.tuple(fc.constant(trials), fc.shuffledSubarray(trials, { minLength: trials.length })),
    );
    fc.assert(
      fc.property(shuffled, (orders) => {
        const [one, other] = orders.map((trials) => buildReport(runOf(trials), { baseline: "a" }));
        expect(one).toEqual(other);
      }),
      SEEDED,
    );
  });

  it("ends an interval where the sign-flip test begins to reject", () => {
    for (const { arm, baseline } of scipy.ratios.filter((each) => each.arm.length > 5)) {
      const pAt = (ratio) => signFlip(arm.map((value, at) => value - ratio * baseline[at]));
      const [low, high] = subsetInterval(arm, baseline, 0.05);
      const step = (high - low) / 20;
      expect([low - step, low + step, high - step, high + step].map((ratio) => pAt(ratio) < 0.05)).toEqual([
        true,
        false,
        false,
        true,
      ]);
    }
  });

  it.each([
    [{ scale: "ratio", deviation: 0.67, repeats: 1 }, 0.25],
    [{ scale: "difference", deviation: 0.37, repeats: 1 }, 0.05],
    [{ scale: "difference", deviation: 0, repeats: 5 }, 0.05],
  ])("needs the fewest instances that can detect a change, for %j", (noise, change) => {
    const n = instancesToDetect(noise, change, 0.05);
    expect(smallestDetectable(noise, n, 0.05)).toBeLessThanOrEqual(change);
    expect(smallestDetectable(noise, n - 1, 0.05)).toBeGreaterThan(change);
  });

  it("enumerates sign flips to the same p as McNemar's formula", () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 0, max: 7 }), (gains, losses) => {
        // One difference too small to matter keeps the test from taking its shortcut.
        const differences = [...Array(gains).fill(1), ...Array(losses).fill(-1), 1e-14];
        expect(signFlip(differences)).toBeCloseTo(mcnemar(gains, losses), 9);
      }),
      SEEDED,
    );
  });
});
