import { expect, it } from "vitest";
import { bench } from "../support/cli.ts";
import { dataFile, describeWithData, tempFile } from "../support/files.ts";

const score = (...args) => bench(["score", "--dataset", "sample", "--predictions", ...args]);

it("gives the reference patches 1, and no patch 0", async () => {
  expect((await score("gold")).stdout).toContain("1.0000  mean of 8");
  const file = tempFile("p.jsonl", '{"instance_id": "sample__tallybook-1", "model_patch": null}');
  expect((await score(file, "--json")).json().rows).toEqual([
    { instance_id: "sample__tallybook-1", similarity: 0 },
  ]);
});

it("refuses an instance that has no prediction", async () => {
  const { code, stderr } = await score("gold", "--instance", "sample__tallybook-9");
  expect([code, stderr]).toEqual([2, expect.stringContaining("no prediction")]);
});

describeWithData("on 500 real patches", () => {
  it("has the mean that Python's difflib gives", async () => {
    const files = [
      "--dataset",
      dataFile("datasets/verified.parquet"),
      "--predictions",
      dataFile("predictions/gemini-3-pro.json"),
    ];
    const { rows, mean_similarity } = (await bench(["score", ...files, "--json"])).json();
    expect(rows).toHaveLength(500);
    // From benchmarks/similarity_peer.py. benchmarks/similarity.ts compares them one by one.
    expect(mean_similarity).toBeCloseTo(0.47149007818145483, 14);
  });
});
