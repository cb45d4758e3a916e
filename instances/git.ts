import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { codeOf, InputError } from "../io/errors.ts";

// simple-git returns strings and has no stdin, so the plumbing that moves bytes spawns git itself.

/** Runs git on a repository and returns what it printed. */
export async function git(gitDir: string, args: string[], input?: string | Uint8Array): Promise<Buffer> {
  const child = spawnGit(gitDir, args, input);
  const [stdout] = await Promise.all([buffer(child.stdout), exitOf(child, args)]);
  return stdout;
}

/** The contents of the given objects, in order, from one git process. Null for one that the clone lacks. */
export async function* readObjects(gitDir: string, ids: readonly string[]): AsyncGenerator<Buffer | null> {
  if (ids.length === 0) return;
  const args = ["cat-file", "--batch", "--buffer"];
  const child = spawnGit(gitDir, args, `${ids.join("\n")}\n`);
  const exit = exitOf(child, args);
  exit.catch(() => {}); // A reader that stops early kills git, and nobody waits for that.
  let header = "";
  let body: Buffer | undefined;
  let filled = 0;
  try {
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      for (let at = 0; at < chunk.length; ) {
        if (body) {
          const copied = chunk.copy(body, filled, at);
          at += copied;
          filled += copied;
          if (filled < body.length) continue;
          yield body.subarray(0, -1);
          body = undefined;
          continue;
        }
        const end = chunk.indexOf(0x0a, at);
        header += chunk.toString("latin1", at, end < 0 ? undefined : end);
        if (end < 0) break;
        at = end + 1;
        // "<id> <type> <size>" and the contents with a newline after them, or "<id> missing".
        const size = header.split(" ")[2];
        header = "";
        filled = 0;
        if (size === undefined) yield null;
        else body = Buffer.allocUnsafeSlow(Number(size) + 1);
      }
    }
    await exit;
  } finally {
    child.kill();
  }
}

function spawnGit(
  gitDir: string,
  args: string[],
  input?: string | Uint8Array,
): ChildProcessWithoutNullStreams {
  const child = spawn("git", [`--git-dir=${gitDir}`, ...args]);
  child.stdin.on("error", () => {}); // If git leaves early, its exit code says why.
  child.stdin.end(input);
  return child;
}

async function exitOf(child: ChildProcessWithoutNullStreams, args: string[]): Promise<void> {
  const [[code], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]).catch((error) => {
    throw codeOf(error) === "ENOENT" ? new InputError("git is not on the PATH. Install it.") : error;
  });
  if (code !== 0) throw new Error(`git ${args[0]} failed: ${stderr.trim()}`);
}
