import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Repositories } from "../../instances/git/repositories.ts";
import { shellQuote } from "../../io/shell.ts";
import type { Backend } from "./backend.ts";
import { type Sandbox, SandboxError, type Sandboxes, type SandboxSpec } from "./sandbox.ts";
import { runScript } from "./shell/exec.ts";
import { openShell } from "./shell/shell.ts";

const FILE_SECONDS = 120;
/** Linux allows one argument 128 KiB. */
const MAX_ARGUMENT_BYTES = 100_000;

/** Builds a sandbox on each backend that `start` gives, with the repository if its image brought none. */
export function assembleSandboxes(
  repositories: Repositories,
  start: (spec: SandboxSpec, signal: AbortSignal) => Promise<Backend>,
): Pick<Sandboxes, "open" | "close"> {
  const open = new Set<Sandbox>();
  return {
    async open(spec, signal) {
      const backend = await start(spec, signal);
      const sandbox: Sandbox = sandboxOn(backend, spec.activate, () => open.delete(sandbox));
      open.add(sandbox);
      try {
        if (!backend.hasRepository && spec.commit)
          await checkOut(sandbox, spec.commit.base_commit, await repositories.pack(spec.commit), signal);
        return sandbox;
      } catch (error) {
        await sandbox.close();
        throw error;
      }
    },
    async close() {
      await Promise.all([...open].map((sandbox) => sandbox.close()));
    },
  };
}

/** Runs a script of our own that has no reason to fail, and returns its output. */
export async function mustRun(
  sandbox: Sandbox,
  what: string,
  script: string,
  signal: AbortSignal,
): Promise<string> {
  const { exitCode, output } = await sandbox.exec(`set -eo pipefail\n${script}`, { seconds: 900, signal });
  if (exitCode === 0) return output.toString();
  throw new SandboxError(`Could not ${what}: ${output.toString().trim().slice(-500) || "it timed out"}`);
}

/** With the wrong tools an agent cannot run the project, and would be blamed for it. */
export async function checkActivation(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  if (sandbox.imageDigest === null) return;
  const { exitCode } = await sandbox.shell('[ "$_activated" = 0 ]', { seconds: FILE_SECONDS, signal });
  if (exitCode !== 0)
    throw new SandboxError(`The image's environment does not activate with: ${sandbox.activate}`);
}

/** Uploads a file of our own that has no reason to be refused. */
export async function mustWrite(
  sandbox: Sandbox,
  path: string,
  data: string | Uint8Array,
  signal: AbortSignal,
): Promise<void> {
  const problem = await sandbox.write(path, Buffer.from(data), signal);
  if (problem) throw new SandboxError(`Could not upload ${path}: ${problem}`);
}

function sandboxOn(backend: Backend, activate: string, onClose: () => void): Sandbox {
  // Many images choose their tools in root's .bashrc, which a plain shell would not read.
  const prelude = `[ ! -f ~/.bashrc ] || source ~/.bashrc; unalias -a; unset PROMPT_COMMAND
eval ${shellQuote(backend.mapPaths(activate))}; _activated=$?`;
  const shell = openShell(backend, prelude);
  const quoted = (path: string): string => shellQuote(backend.mapPaths(path));

  const sandbox: Sandbox = {
    imageDigest: backend.imageDigest,
    scratch: backend.scratch,
    workdir: backend.workdir,
    activate,
    async shell(command, limits) {
      const result = await shell.run(backend.mapPaths(command), limits);
      const cwd = backend.unmapPaths(Buffer.from(result.cwd)).toString();
      return { ...result, cwd, output: backend.unmapPaths(result.output) };
    },
    async exec(text, limits) {
      let script = backend.mapPaths(text);
      if (Buffer.byteLength(script) > MAX_ARGUMENT_BYTES || script.includes("\0")) {
        const path = `${backend.scratch}/${randomUUID()}.sh`;
        await mustWrite(sandbox, path, script, limits.signal);
        script = `exec bash ${shellQuote(path)}`;
      }
      const result = await runScript(backend, script, limits);
      return { ...result, output: backend.unmapPaths(result.output) };
    },
    spawn: (argv) => backend.spawn(argv.map(backend.mapPaths)),
    terminal: (argv) => backend.terminal(argv.map(backend.mapPaths)),
    async read(path, maxBytes, signal) {
      const script = `[ -f ${quoted(path)} ] && head -c ${maxBytes} < ${quoted(path)}`;
      const limits = { seconds: FILE_SECONDS, maxBytes, signal };
      const { exitCode, output } = await runScript(backend, script, limits);
      return exitCode === 0 ? output : null;
    },
    async write(path, bytes, signal) {
      // The length is given because the end of the input may never arrive. BSD's head refuses a length of 0.
      const copy = bytes.length ? `head -c ${bytes.length}` : ":";
      const script = `mkdir -p -- ${quoted(posix.dirname(path))} && ${copy} > ${quoted(path)}`;
      const { exitCode, output } = await runScript(backend, script, { seconds: FILE_SECONDS, signal }, bytes);
      return exitCode === 0 ? null : backend.unmapPaths(output).toString().trim() || "it timed out";
    },
    connect: backend.connect,
    async killAll() {
      await backend.killAll();
      shell.forget();
    },
    async close() {
      onClose();
      shell.forget();
      await backend.close();
    },
  };
  return sandbox;
}

async function checkOut(sandbox: Sandbox, commit: string, pack: Buffer, signal: AbortSignal): Promise<void> {
  const path = `${sandbox.scratch}/base.pack`;
  await mustWrite(sandbox, path, pack, signal);
  const script = `git init --quiet
git index-pack --stdin < ${shellQuote(path)}; rm ${shellQuote(path)}
git rev-parse ${commit} > .git/shallow
git config user.name agent; git config user.email agent@localhost
git checkout --quiet -B main ${commit}`;
  await mustRun(sandbox, "check out the repository", script, signal);
}
