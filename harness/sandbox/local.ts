import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import type { Repositories } from "../../instances/git/repositories.ts";
import { livenessOf, thisProcess } from "../../io/disk/owner.ts";
import { InputError } from "../../io/errors.ts";
import { assembleSandboxes } from "./assemble.ts";
import type { Backend } from "./backend.ts";
import { NEEDS_WSL, type Process, type Sandboxes } from "./sandbox.ts";

const PREFIX = "codegrep-bench-sandbox-";

/**
 * Sandboxes that are temporary folders on this machine, with a scrubbed environment. They isolate nothing:
 * commands run as the user, with the network and with no limit but time.
 */
export function localSandboxes(repositories: Repositories): Sandboxes {
  if (process.platform === "win32") throw new InputError(NEEDS_WSL);
  const { open, close } = assembleSandboxes(repositories, ({ workdir }) => localBackend(workdir));
  const swept = sweep();
  return {
    kind: "local",
    digestOf: async () => null,
    reserve: () => () => {},
    open,
    close: () => close().then(() => swept),
  };
}

/** `named` is the working folder as commands and their output spell it. */
async function localBackend(named: string): Promise<Backend> {
  const mention = new RegExp(`(?<![\\w.-])${named.replaceAll(".", "\\.")}(?![\\w-])`, "g");
  const parent = await realpath(tmpdir());
  // The folder's name is put inside commands, where it cannot be quoted.
  if (!/^[\w./+-]+$/.test(parent)) {
    throw new InputError(
      `The local sandbox cannot work under "${parent}". Set TMPDIR to a path with no spaces.`,
    );
  }
  const root = await mkdtemp(join(parent, PREFIX));
  const [workdir, home, scratch] = [join(root, "testbed"), join(root, "home"), join(root, "scratch")];
  await writeFile(join(root, "owner"), thisProcess());
  await Promise.all([workdir, home, scratch].map((dir) => mkdir(dir)));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: home,
    GIT_CONFIG_NOSYSTEM: "1",
    // Python judges its cached bytecode by size and whole seconds, so a quick edit could go unseen.
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const groups = new Set<number>();
  const signal: Backend["signal"] = async (name, targets) => {
    for (const target of targets) send(target, `SIG${name}`);
  };
  const killAll = async (): Promise<void> => {
    await signal("KILL", [...groups]);
    groups.clear();
  };
  return {
    imageDigest: null,
    scratch,
    workdir: named,
    hasRepository: false,
    spawn: (argv) => spawnGroup(argv, { workdir, env }, groups),
    async terminal([program = "", ...args]) {
      const child = spawn(program, args, {
        cwd: workdir,
        env: { ...env, TERM: process.env.TERM },
        stdio: "inherit",
      });
      return (await once(child, "exit"))[0] ?? 1;
    },
    signal,
    killAll,
    async close() {
      await killAll();
      await remove(root);
    },
    mapPaths: (text) => text.replace(mention, workdir),
    unmapPaths: (output) => Buffer.from(output.toString("latin1").replaceAll(workdir, named), "latin1"),
  };
}

async function spawnGroup(
  argv: readonly string[],
  { workdir, env }: { workdir: string; env: NodeJS.ProcessEnv },
  groups: Set<number>,
): Promise<Process> {
  // Node's pipes are sockets, and bash reads ~/.bashrc when its input is one, unless SHLVL says it is nested.
  const child = spawn("bash", ["-c", 'cd "$0" 2>/dev/null; exec "$@"', workdir, ...argv], {
    cwd: tmpdir(),
    env: { ...env, SHLVL: "2" },
    detached: true,
  });
  await once(child, "spawn");
  const group = -Number(child.pid);
  groups.add(group);
  const exited = once(child, "exit").then(([code, name]: unknown[]) => {
    // An empty group's number is free to be given to someone else's process.
    if (!send(group, 0)) groups.delete(group);
    return typeof code === "number" ? code : 128 + constants.signals[name as NodeJS.Signals];
  });
  const { stdin, stdout, stderr } = child;
  stdin.on("error", () => {}); // A process that has gone shows as the end of its output.
  const detach = (): void => {
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
  };
  return { stdin, stdout, stderr, exitCode: () => exited, detach };
}

function send(target: number, signal: string | 0): boolean {
  try {
    return Math.abs(target) > 1 && process.kill(target, signal);
  } catch {
    return false;
  }
}

/** Removes the folders of runs that were killed. */
async function sweep(): Promise<void> {
  const names = await readdir(tmpdir()).catch(() => []);
  for (const dir of names.filter((name) => name.startsWith(PREFIX)).map((name) => join(tmpdir(), name))) {
    const owner = await readFile(join(dir, "owner"), "utf8").catch(() => "");
    if (livenessOf(owner) === "dead") await remove(dir);
  }
}

/** What cannot be removed, such as a folder that the agent made read-only, is no reason to lose a trial. */
async function remove(dir: string): Promise<void> {
  await rm(dir, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
}
