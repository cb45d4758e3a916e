import { expect, test } from "vitest";
import { withConfigFile } from "../../cli/flags/config-file.ts";
import { buildProgram } from "../../cli/program.ts";
import { tempFile } from "../support/files.ts";

test("a config file's values stay as they are typed, bar the JSON of a request", async () => {
  const config = `model-revision: 1.10
name: 007
instance: [1e3, True]
retriever: [{ name: command, version: 2.50, k: 5 }]
extra-body: { top_p: 1.0, echo: False }`;
  const args = await withConfigFile(await buildProgram(), [
    "run",
    "--config",
    tempFile("bench.yaml", config),
  ]);
  expect(args.slice(3)).toEqual([
    "--model-revision=1.10",
    "--name=007",
    "--instance=1e3",
    "--instance=True",
    '--retriever={"name":"command","version":"2.50","k":5}',
    '--extra-body={"top_p":1,"echo":false}',
  ]);
});

const argsOf = async (config, ...typed) =>
  (
    await withConfigFile(await buildProgram(), ["run", "--config", tempFile("bench.yaml", config), ...typed])
  ).slice(3);

test("a list of prices is one value", async () => {
  expect(await argsOf("prices: [2, 12.0]\ninstance: [1, 2]")).toEqual([
    "--prices=2,12.0",
    "--instance=1",
    "--instance=2",
  ]);
});

test.each([
  ["max-cost:", /bench.yaml: "max-cost" is blank/],
  ["max_cost: ' '", /"max_cost" is blank/],
  ["instance:\nn: 5", /"instance" is blank/],
  ["instance: []", /"instance" is blank/],
  ["instance:\n  -\n", /"instance" is blank/],
  ["retriever: &arms [bm25, *arms]", /bench.yaml: \*arms is inside the value that it stands for/],
  [`extra-body: ${"[".repeat(20_000)}`, /bench.yaml is over the limit of 200 levels/],
  ['{"instance_id": "a__b-1"}\n'.repeat(20_000), /bench.yaml is over the limit of 256 KiB/],
  ['{"instance_id": "a__b-1"}\n'.repeat(2), /bench.yaml is not valid YAML/],
])("a config that is blank, circular or no config is refused (%#)", async (config, message) => {
  await expect(argsOf(config)).rejects.toThrow(message);
});

test("the command line can fill a blank", async () => {
  expect(await argsOf("max-cost:", "--max-cost=5")).toEqual(["--max-cost=5"]);
});
