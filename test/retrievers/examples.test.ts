import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../io/package.ts";
import { bench } from "../support/cli.ts";

test("each example of a retriever of your own runs on the sample suite, and finds gold files", async () => {
  const service = spawn(process.execPath, [packageFile("docs/examples/retriever-service.mjs"), "0"]);
  onTestFinished(() => void service.kill());
  const url = String(await once(service.stdout, "data")).trim();
  const arms = [
    "module:path=docs/examples/retriever.ts",
    "command:run=python3 docs/examples/retriever.py",
    `http:url=${url}:version=1`,
    "file:path=docs/examples/found-files.jsonl",
  ];
  const args = ["retrieve", "--dataset", "sample", "--retriever", arms.join(","), "--json"];
  const result = await bench(args, { cwd: packageFile(".") });
  expect(result.code, result.stderr).toBe(0);
  expect(result.json().arms.map(({ recall }) => recall > 0)).toEqual([true, true, true, true]);
});
