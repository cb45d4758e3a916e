import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { BashArguments } from "./tools.ts";

const MAX_CHARACTERS = 30_000;

/** Runs `execute_bash`, and describes the result as OpenHands does. */
export async function runBash(
  sandbox: Sandbox,
  { command, is_input, timeout }: BashArguments,
  maxSeconds: number,
  signal: AbortSignal,
): Promise<string> {
  if (is_input === "true" || command.trim() === "") {
    return "ERROR: No command is running, so there is nothing to wait for or to send input to.";
  }
  const seconds = Math.min(timeout ?? maxSeconds, maxSeconds);
  const { output, exitCode, cwd, restarted } = await sandbox.shell(command, { seconds, signal });
  return [
    // The shell reads each command as a file, and names that file in its complaints.
    clipMiddle(output.toString().replaceAll("/dev/fd/96", "bash").trimEnd()),
    exitCode === null
      ? `[The command timed out after ${seconds} seconds and was stopped.]`
      : `[The command completed with exit code ${exitCode}.]`,
    restarted && "[The shell exited and a new one was started. Its variables and background jobs are gone.]",
    `[Current working directory: ${cwd}]`,
  ]
    .filter(Boolean)
    .join("\n");
}

function clipMiddle(text: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  const half = MAX_CHARACTERS / 2;
  return `${text.slice(0, half)}\n[... Observation truncated due to length ...]\n${text.slice(-half)}`;
}
