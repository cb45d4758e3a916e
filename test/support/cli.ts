import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { tempDir } from "./files.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Starts the built `bench`. `done` gives its exit code and output. */
export function startBench(args, { cwd = tempDir(), env = {} } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args.map(String)], {
    cwd,
    env: { ...process.env, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const done = once(child, "close").then(([code]) => ({
    code,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  return { child, output, done };
}

export const bench = (args, options = {}) => startBench(args, options).done;
