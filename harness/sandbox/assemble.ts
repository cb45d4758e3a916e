import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Repositories } from "../../instances/repositories.ts";
import { shellQuote } from "../../io/shell.ts";
import { runScript } from "./exec.ts";
import type { Machine } from "./machine.ts";
import { type Sandbox, SandboxError, type SandboxSpec, WORKDIR } from "./sandbox.ts";
import { openShell } from "./shell.ts";

/** In the official images only root's .bashrc does this, so a plain shell would get the wrong Python. */
export const ACTIVATE_CONDA =
  "if [ -d /opt/miniconda3/envs/testbed ]; then source /opt/miniconda3/bin/activate && conda activate testbed; fi";

/** Other image sets choose their Python in .bashrc too. Activating takes a second, so it is not done twice. */
const SHELL_PRELUDE = `[ ! -f ~/.bashrc ] || source ~/.bashrc; unalias -a; unset PROMPT_COMMAND
[ "$CONDA_DEFAULT_ENV" = testbed ] || { ${ACTIVATE_CONDA}; }`;

const FILE_SECONDS = 120;
/** Linux allows one argument 128 KiB. */
const MAX_ARGUMENT_BYTES = 100_000;

/** Builds a sandbox on a machine, and gives it the repository if its image brought none. */
export async function assembleSandbox(
  machine: Machine,
  spec: SandboxSpec,
  repositories: Repositories,
  { hasRepository, signal }: { hasRepository: boolean; signal: AbortSignal },
): Promise<Sandbox> {
  const sandbox = sandboxOn(machine);
  try {
    if (!hasRepository && spec.commit)
      await checkOut(sandbox, spec.commit.base_commit, await repositories.pack(spec.commit), signal);
    return sandbox;
  } catch (error) {
    await sandbox.close();
    throw error;
  }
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

/** With the wrong Python an agent cannot import the project, and would be blamed for it. */
export async function checkInterpreter(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  if (sandbox.imageDigest === null) return;
  const env = "/opt/miniconda3/envs/testbed";
  const check = `[ ! -d ${env} ] || [ "$(command -v python)" = ${env}/bin/python ]`;
  if ((await sandbox.shell(check, { seconds: FILE_SECONDS, signal })).exitCode !== 0) {
    throw new SandboxError("The image's conda environment, testbed, does not activate.");
  }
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

function sandboxOn(machine: Machine): Sandbox {
  const shell = openShell(machine, machine.imageDigest === null ? "" : SHELL_PRELUDE);
  const quoted = (path: string): string => shellQuote(machine.inward(path));

  const write: Sandbox["write"] = async (path, bytes, signal) => {
    // The length is given because the end of the input may never arrive. BSD's head refuses a length of 0.
    const copy = bytes.length ? `head -c ${bytes.length}` : ":";
    const script = `mkdir -p -- ${quoted(posix.dirname(path))} && ${copy} > ${quoted(path)}`;
    const result = await runScript(machine, script, { seconds: FILE_SECONDS, signal }, bytes);
    return result.exitCode === 0 ? null : machine.outward(result.output).toString().trim() || "it timed out";
  };

  return {
    imageDigest: machine.imageDigest,
    scratch: machine.scratch,
    async shell(command, limits) {
      const result = await shell.run(machine.inward(command), limits);
      const cwd = machine.outward(Buffer.from(result.cwd)).toString();
      return { ...result, cwd, output: machine.outward(result.output) };
    },
    async exec(text, limits) {
      let script = machine.inward(text);
      if (Buffer.byteLength(script) > MAX_ARGUMENT_BYTES || script.includes("\0")) {
        const path = `${machine.scratch}/${randomUUID()}.sh`;
        const problem = await write(path, Buffer.from(script), limits.signal);
        if (problem) throw new SandboxError(`Could not upload a script: ${problem}`);
        script = `exec bash ${shellQuote(path)}`;
      }
      const result = await runScript(machine, script, limits);
      return { ...result, output: machine.outward(result.output) };
    },
    spawn: (argv) => machine.spawn(argv.map(machine.inward)),
    async read(path, maxBytes, signal) {
      const script = `[ -f ${quoted(path)} ] && head -c ${maxBytes} < ${quoted(path)}`;
      const { exitCode, output } = await runScript(machine, script, {
        seconds: FILE_SECONDS,
        maxBytes,
        signal,
      });
      return exitCode === 0 ? output : null;
    },
    write,
    async killAll() {
      await machine.killAll();
      shell.forget();
    },
    async close() {
      shell.forget();
      await machine.close();
    },
  };
}

async function checkOut(sandbox: Sandbox, commit: string, pack: Buffer, signal: AbortSignal): Promise<void> {
  const path = `${sandbox.scratch}/base.pack`;
  await mustWrite(sandbox, path, pack, signal);
  const script = `mkdir -p ${WORKDIR}; cd ${WORKDIR}; git init --quiet
git index-pack --stdin < ${shellQuote(path)}; rm ${shellQuote(path)}
git rev-parse ${commit} > .git/shallow
git config user.name agent; git config user.email agent@localhost
git checkout --quiet -B main ${commit}`;
  await mustRun(sandbox, "check out the repository", script, signal);
}
