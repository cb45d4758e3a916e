import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSpec, parseSpecs } from "../../io/spec.ts";

test("commas part specs and colons part options, but a URL needs no quotes", () => {
  expect(parseSpecs(` none, bm25:k=5 ,http:url=http://localhost:8000/a?b=c:label="x, y",`)).toEqual([
    { name: "none", options: {} },
    { name: "bm25", options: { k: "5" } },
    { name: "http", options: { url: "http://localhost:8000/a?b=c", label: "x, y" } },
  ]);
});

test.each(["bm25:5", "bm25:k", 'bm25:label="open', "bm25 jina", ":k=1"])(
  "refuses %s, and says how to write it",
  (text) => {
    expect(() => parseSpecs(text)).toThrow(/name:option=value/);
  },
);

test("refuses an option that is given twice", () => {
  expect(() => parseSpecs("bm25:k=1:k=2")).toThrow(/twice/);
});

test("reads back what it writes", () => {
  const value = fc.string({ unit: fc.constantFrom(..."ab:=, /'1"), minLength: 1 });
  const roundTrip = fc.property(fc.dictionary(fc.constantFrom("k", "url", "a_b"), value), (options) => {
    expect(parseSpecs(formatSpec({ name: "x", options }))).toEqual([{ name: "x", options: { ...options } }]);
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 500 });
});
