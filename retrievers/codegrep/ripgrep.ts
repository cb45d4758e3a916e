import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { rgPath } from "@vscode/ripgrep";
import pLimit from "p-limit";
import { LIMITS } from "./prompt.ts";

/** A call that the model got wrong. It is told, and the episode goes on. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

/** Up to 64, as in the paper's environment, but one a core: a search must not spend its time limit waiting for one. */
const processes = pLimit(Math.min(64, availableParallelism()));

/** No file of the user's or of the repository's may change what is searched. */
const FIXED = ["--no-config", "--no-ignore", "--hidden", "--null", "--color=never"];

/** What ripgrep prints when run in `dir`, which is nothing when nothing matches. */
export function ripgrep(dir: string, args: readonly string[], signal: AbortSignal): Promise<Buffer> {
  return processes(
    () =>
      new Promise<Buffer>((resolve, reject) => {
        signal.throwIfAborted();
        const child = spawn(rgPath, [...FIXED, ...args], {
          cwd: dir,
          env: {},
          stdio: ["ignore", "pipe", "pipe"],
          timeout: LIMITS.searchSeconds * 1000,
          signal,
        });
        const [output, complaints]: [Buffer[], Buffer[]] = [[], []];
        child.stdout.on("data", (chunk: Buffer) => output.push(chunk));
        child.stderr.on("data", (chunk: Buffer) => complaints.push(chunk));
        child.on("error", (error) => reject(signal.aborted ? signal.reason : error));
        child.on("close", (code, killedBy) => {
          const complaint = Buffer.concat(complaints).toString().replace(/^rg: /, "").trim();
          if (code === 0 || code === 1 || complaint.startsWith("No files were searched")) {
            resolve(Buffer.concat(output));
          } else if (child.killed) {
            reject(new ToolError(`the search took over ${LIMITS.searchSeconds} seconds. Narrow it.`));
          } else if (killedBy || /\(os error \d+\)$/m.test(complaint)) {
            reject(new Error(`ripgrep failed: ${killedBy ?? complaint}`));
          } else reject(new ToolError(complaint));
        });
      }),
  );
}
