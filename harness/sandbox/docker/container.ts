import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { mapKeys } from "es-toolkit/object/mapKeys";
import pLimit from "p-limit";
import { resolveVariables } from "../../../instances/environment.ts";
import { thisProcess } from "../../../io/disk/owner.ts";
import type { Backend } from "../backend.ts";
import type { Image } from "../images/images.ts";
import { SandboxError, type SandboxSpec } from "../sandbox.ts";
import { newMarker, Transcript } from "../shell/transcript.ts";
import { answered } from "./engine.ts";
import { demultiplex } from "./frames.ts";
import { attachTerminal } from "./terminal.ts";

/** On every container of ours. Its value names the process that owns it. */
export const OWNER_LABEL = "codegrep-bench.owner";

const SCRATCH = "/var/lib/codegrep-bench";
const ANSWER_SECONDS = 120;

/**
 * The container's first process. It reads from our connection, so when we die, however we die, it ends and
 * the engine removes the container. It also sends signals for us, since the engine cannot kill an exec, and it
 * needs no new process to do so when the agent has used them all up.
 *
 * Its `read` must have no time limit: with one, bash does not reap orphans while it waits. Git is told to trust
 * every folder, because we run as root and an image may give its repository to another user.
 */
const SUPERVISOR = `mkdir -p ${SCRATCH} "$1"
git config --global --add safe.directory '*' 2>/dev/null
[ -e "$1/.git" ]; printf '%sready %d\\0' "$0" $?
while read -r id name targets; do
  [ -z "$targets" ] || kill -s "$name" -- $targets 2>/dev/null
  printf '%sdone %s\\0' "$0" "$id"
done`;

export async function startContainer(
  docker: Docker,
  image: Image,
  spec: SandboxSpec,
  signal: AbortSignal,
): Promise<Backend> {
  const marker = newMarker();
  const container = await answered(docker.createContainer(containerOptions(image, spec, marker)));
  let connection: Duplex | undefined;
  const close = async (): Promise<void> => {
    connection?.destroy();
    await remove(container);
  };
  try {
    // dockerode must send a body, which may reach the container's stdin. So it is one word, on a line of its own.
    const attach = { stream: true, stdin: true, stdout: true, stderr: true, hijack: true, _body: "hello" };
    connection = (await answered(container.attach(attach))) as Duplex;
    const supervisor = new Transcript(demultiplex(connection), marker);
    await answered(container.start());
    const missing = await supervisor.note("ready ", ANSWER_SECONDS, signal);
    if (missing === undefined)
      throw new SandboxError(`${spec.image} did not start: ${supervisor.take().output}`);

    const tell = supervisorOn(connection, supervisor);
    return {
      imageDigest: image.digest,
      scratch: SCRATCH,
      workdir: spec.workdir,
      hasRepository: missing === "0",
      async spawn(argv) {
        const exec = await createExec(container, spec.workdir, argv);
        const stream = await answered(exec.start({ hijack: true, stdin: true }));
        const exitCode = (): Promise<number> => exitCodeOf(exec, () => tell(""));
        return { stdin: stream, ...demultiplex(stream), exitCode, detach: () => stream.destroy() };
      },
      async terminal(argv) {
        const exec = await createExec(container, spec.workdir, argv, { Tty: true, Env: ["TERM=xterm"] });
        await attachTerminal(exec);
        return exitCodeOf(exec, () => tell(""));
      },
      signal: (name, targets) => tell(`${name} ${targets.join(" ")}`),
      killAll: () => tell("KILL -1"),
      connect: spec.network ? undefined : () => connect(docker, container),
      close,
      mapPaths: (text) => text,
      unmapPaths: (output) => output,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function containerOptions(image: Image, spec: SandboxSpec, marker: string): Docker.ContainerCreateOptions {
  const body = {
    Image: image.id,
    Entrypoint: ["bash", "-c", SUPERVISOR, marker, spec.workdir],
    Cmd: [],
    Env: Object.entries(resolveVariables(spec.env)).map(([name, value]) => `${name}=${value}`),
    User: "root",
    WorkingDir: "/",
    Labels: {
      ...mapKeys(spec.labels ?? {}, (_, name) => `codegrep-bench.${name}`),
      [OWNER_LABEL]: thisProcess(),
    },
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    StopSignal: "SIGKILL",
    HostConfig: {
      AutoRemove: true,
      Init: false,
      LogConfig: { Type: "none", Config: {} },
      ...(!spec.network && { NetworkMode: "none" }),
      ...(spec.network === "host" && { NetworkMode: "host" }),
      Memory: spec.memoryBytes,
      MemorySwap: spec.memoryBytes,
      PidsLimit: spec.maxProcesses,
      Tmpfs: Object.fromEntries(spec.hiddenFolders?.map((path) => [path, "exec"]) ?? []),
      Binds: spec.volumes?.map(({ name, path, writable }) => `${name}:${path}:${writable ? "rw" : "ro"}`),
    },
  };
  // Without `_query` and `_body`, dockerode copies every option into the URL as well.
  return { _query: { platform: image.platform }, _body: body } as Docker.ContainerCreateOptions;
}

/** Moves a container to the default network. An engine that has none leaves all its containers offline. */
async function connect(docker: Docker, { id }: Docker.Container): Promise<void> {
  const networks = await answered(docker.listNetworks());
  const standard = networks.find(({ Name }) => Name === "bridge" || Name === "podman");
  if (!standard) return;
  await answered(docker.getNetwork("none").disconnect({ Container: id }));
  await answered(docker.getNetwork(standard.Id).connect({ Container: id }));
}

/** Sends the supervisor one line at a time. No answer means that the container or the engine is gone. */
function supervisorOn(connection: Duplex, supervisor: Transcript): (line: string) => Promise<void> {
  const inTurn = pLimit(1);
  let sent = 0;
  const never = new AbortController().signal;
  const tell = async (line: string): Promise<void> => {
    connection.write(`\n${++sent} ${line}\n`);
    if ((await supervisor.note(`done ${sent}`, ANSWER_SECONDS, never)) === undefined) {
      throw new SandboxError("The container is gone. Was the engine restarted?");
    }
  };
  return (line) => inTurn(tell, line);
}

function createExec(
  container: Docker.Container,
  workdir: string,
  argv: readonly string[],
  more: Docker.ExecCreateOptions = {},
): Promise<Docker.Exec> {
  return answered(
    container.exec({
      // Not WorkingDir: the engine refuses every exec once the agent has deleted that folder.
      Cmd: ["bash", "-c", 'cd "$0" 2>/dev/null; exec "$@"', workdir, ...argv],
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
      ...more,
    }),
  );
}

/** The code can lag behind the end of the stream, and null does not mean success. */
async function exitCodeOf(exec: Docker.Exec, checkAlive: () => Promise<void>): Promise<number> {
  for (let waitMs = 5; waitMs < 5000; waitMs *= 2) {
    // A container that is killed from outside takes its processes with it, which is no failure of theirs.
    await checkAlive();
    const { Running, ExitCode } = await answered(exec.inspect());
    if (!Running && ExitCode !== null) return ExitCode;
    await sleep(waitMs);
  }
  throw new SandboxError("The engine dropped the connection to a running command.");
}

/** The engine may be removing it already. If the engine is gone, the next run's sweep finishes the job. */
export async function remove(container: Docker.Container): Promise<void> {
  const abortSignal = AbortSignal.timeout(60_000);
  await container
    .remove({ force: true, v: true, abortSignal } as Docker.ContainerRemoveOptions)
    .catch(async (error) => {
      if (error.statusCode === 409)
        await container.wait({ condition: "removed", abortSignal }).catch(() => {});
    });
}
