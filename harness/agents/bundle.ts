import { once } from "node:events";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { DEFAULT_WORKDIR } from "../../instances/environment.ts";
import { unlessAborted } from "../../io/abort.ts";
import { withLock } from "../../io/disk/lock.ts";
import { InputError } from "../../io/errors.ts";
import { printable } from "../../io/read/text.ts";
import { type Bundle, bundleHash, installBundle, type Machine } from "../../retrievers/programs/install.ts";
import { mustRun, mustWrite } from "../sandbox/assemble.ts";
import { type Sandbox, SandboxError, type SandboxSpec, withSandbox } from "../sandbox/sandbox.ts";
import type { AgentResources } from "./agent.ts";

/** Where an agent's bundle is, both when it is installed and when it runs: its programs have that path built in. */
export const BUNDLE = "/opt/codegrep-bench/bundle";
/** Apart from the agent's, since a trial may need both. */
export const SERVER_BUNDLE = "/opt/codegrep-bench-retriever/bundle";

/** The volume that holds a bundle at `path`. An engine that lacks it gets it from the cache, after one install. */
export async function mountBundle(
  bundle: Bundle,
  { sandboxes, image, cache, notify, signal }: AgentResources,
  path: string = BUNDLE,
): Promise<NonNullable<SandboxSpec["volumes"]>> {
  const spec = { image, workdir: DEFAULT_WORKDIR, activate: "", commit: null, network: false };
  const architecture = await withSandbox(sandboxes, spec, signal, (sandbox) =>
    mustRun(sandbox, "ask the image", "uname -m", signal),
  );
  const id = `${path === BUNDLE ? "agent" : "server"}-${bundleHash(bundle)}-${architecture.trim()}`;
  const volume = { name: `codegrep-bench-${id}`, path: posix.dirname(path) };
  const folder = join(cache.dir, "bundles", id);
  const archive = join(folder, "bundle.tar");

  async function fill(target: Sandbox): Promise<void> {
    if ((await target.exec(`[ -d ${path} ]`, { seconds: 120, signal })).exitCode === 0) return;
    if (!existsSync(archive)) {
      notify(`Installing ${bundle.name} for containers. It takes a few minutes, once.`);
      await withSandbox(sandboxes, { ...spec, network: "host" }, signal, async (installer) => {
        await installBundle(machineIn(installer, bundle.name, signal), withRuntimes(bundle), path);
        await download(installer, path, archive, signal);
      });
    }
    await unpack(target, path, archive, signal);
  }

  await mkdir(folder, { recursive: true });
  const writable = { ...spec, volumes: [{ ...volume, writable: true }] };
  await withLock(join(folder, "lock"), () => withSandbox(sandboxes, writable, signal, fill), signal);
  return [volume];
}

/** Images differ, so a bundle brings its own Node. It always has Python, which the relay runs on. */
function withRuntimes(bundle: Bundle): Bundle {
  const { conda = [], npm } = bundle.install;
  const nameOf = (spec: string): unknown => /^[\w.-]+/.exec(spec)?.[0];
  const runtimes = ["python=3.12", ...(npm.length > 0 ? ["nodejs=22"] : [])];
  return { ...bundle, install: { ...bundle.install, conda: uniqBy([...conda, ...runtimes], nameOf) } };
}

function machineIn(sandbox: Sandbox, name: string, signal: AbortSignal): Machine {
  return {
    work: `${sandbox.scratch}/install`,
    write: (path, content) => mustWrite(sandbox, path, content, signal),
    async run(command, seconds) {
      const { exitCode, output } = await sandbox.exec(command, { seconds, signal });
      if (exitCode === 0) return;
      throw new InputError(
        `The install of ${name} ${exitCode === null ? "timed out" : "failed"}:\n${lastLines(output)}\n` +
          "Check its packages. Behind a proxy, set HTTPS_PROXY, and SSL_CERT_FILE to its certificate.",
      );
    },
  };
}

/** The end of a program's output, fit for a message. */
export function lastLines(output: Buffer): string {
  const lines = output
    .toString()
    .match(/[^\r\n]+/g)
    ?.filter((line) => line.trim()) ?? ["(no output)"];
  return lines
    .slice(-12)
    .map((line) => `  ${printable(line).slice(0, 300)}`)
    .join("\n");
}

async function download(
  installer: Sandbox,
  bundle: string,
  archive: string,
  signal: AbortSignal,
): Promise<void> {
  const draft = `${archive}.tmp`;
  const tar = await installer.spawn(["tar", "-cC", bundle, "."]);
  try {
    const [errorOutput] = await Promise.all([
      buffer(tar.stderr),
      pipeline(tar.stdout, createWriteStream(draft), { signal }),
    ]);
    if ((await tar.exitCode()) !== 0)
      throw new SandboxError(`Could not pack the bundle:\n${lastLines(errorOutput)}`);
    await rename(draft, archive);
  } finally {
    tar.detach();
    await rm(draft, { force: true });
  }
}

/** The bundle appears in one rename, so a volume that has it has all of it. Of two racing uploads, one wins. */
const UNPACK = `set -eo pipefail; exec 2>&1
draft=$(mktemp -d "$(dirname "$2")"/draft.XXXXXX); trap 'rm -rf "$draft"' EXIT
echo ready
head -c "$1" | tar -xC "$draft" --no-same-owner
mv -T "$draft" "$2" || [ -d "$2" ]`;

async function unpack(target: Sandbox, bundle: string, archive: string, signal: AbortSignal): Promise<void> {
  const tar = await target.spawn(["bash", "-c", UNPACK, "bash", String((await stat(archive)).size), bundle]);
  const source = createReadStream(archive, { highWaterMark: 2 ** 20 });
  try {
    tar.stderr.resume();
    // Bytes that are sent before the process runs can be lost in the engine's hand-over of the connection.
    await once(tar.stdout, "readable", { signal });
    source.on("error", () => tar.detach()).pipe(tar.stdin, { end: false });
    const output = await unlessAborted(buffer(tar.stdout), signal);
    if ((await tar.exitCode()) === 0) return;
    throw new InputError(
      `Could not unpack the bundle:\n${lastLines(output)}\nFree some of Docker's disk, or delete ${archive}.`,
    );
  } finally {
    source.destroy();
    tar.detach();
  }
}
