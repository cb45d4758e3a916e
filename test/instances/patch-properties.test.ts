import fc from "fast-check";
import { expect, it } from "vitest";
import { changedRanges, parsePatch, touchedPaths } from "../../instances/patch.ts";
import { PATCH_FRAGMENTS } from "../support/fragments.ts";
import { diffOf } from "../support/toy.ts";

const SEEDED = { seed: 1, numRuns: 500 };

it("reads arbitrary bytes without crashing, and gives only real line ranges", () => {
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 8 }).map((bytes) => Buffer.from(bytes).toString()),
    { arbitrary: fc.constantFrom(...PATCH_FRAGMENTS), weight: 5 },
  );
  const property = fc.property(fc.array(piece, { size: "medium" }), (pieces) => {
    const text = pieces.join("");
    for (const { path, start_line, end_line } of parsePatch(text).flatMap(changedRanges)) {
      expect(touchedPaths(text)).toContain(path);
      expect(start_line).toBeGreaterThan(0);
      expect(end_line).toBeGreaterThanOrEqual(start_line);
    }
  });
  fc.assert(property, SEEDED);
});

it("never takes a file's contents for a header", () => {
  const line = fc.constantFrom(
    "-- a/decoy",
    "++ b/decoy",
    "diff --git a/decoy b/decoy",
    "@@ -1 +1 @@",
    "",
    "x",
  );
  const contents = fc.array(line).map((lines) => lines.map((each) => `${each}\n`).join(""));
  const property = fc.property(contents, contents, (before, after) => {
    expect(touchedPaths(diffOf("one", before, after) + diffOf("two", after, before))).toEqual(["one", "two"]);
  });
  fc.assert(property, SEEDED);
});
