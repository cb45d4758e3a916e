import { execFile } from "node:child_process";
import { cpus, loadavg } from "node:os";
import { promisify } from "node:util";
import { packageFile } from "../../io/package.ts";

export const run = promisify(execFile);

const ROOMY = { maxBuffer: 2 ** 28 };

/** Both take the same arguments: the official spellings. */
export async function official(python: string, args: readonly string[], cwd: string): Promise<void> {
  const env = { ...process.env, HF_HUB_OFFLINE: "1", HF_HOME: cwd };
  await run(python, ["-m", "swebench.harness.run_evaluation", ...args], { cwd, env, ...ROOMY });
}

/** The built command, with its verdict cache bypassed. */
export async function ours(args: readonly string[], cwd: string): Promise<void> {
  await run(process.execPath, [packageFile("dist/cli/main.js"), "grade", "--fresh", ...args], {
    cwd,
    ...ROOMY,
  });
}

export function machine(): string {
  return `${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)}`;
}
