import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import { unlessAborted } from "../../../io/abort.ts";
import { codeOf, InputError, messageOf, OutageError } from "../../../io/errors.ts";
import { sha256 } from "../../../io/hash.ts";
import { SandboxError } from "../sandbox.ts";
import { dockerConfig, dockerConfigDir } from "./docker-config.ts";

/** A container engine that has answered. */
export interface Engine {
  readonly docker: Docker;
  /** Such as `unix:///var/run/docker.sock`, and where we learnt it. */
  readonly address: string;
  readonly foundBy: string;
  readonly version: string;
  readonly architecture: string;
  readonly rootless: boolean;
  readonly podman: boolean;
  readonly capacity: { readonly cpus: number; readonly memoryBytes: number };
  /** Its data folder, if that is on this machine. */
  readonly dataDir: string | null;
  /** Whether containerd keeps its images, as in a new Docker 29. They then lie outside the data folder. */
  readonly containerdStore: boolean;
}

interface Endpoint {
  readonly address: string;
  readonly foundBy: string;
  readonly tls?: Pick<Docker.DockerOptions, "ca" | "cert" | "key">;
}

/** Finds the engine as the docker command would, and then where rootless Docker, Podman and Colima put it. */
export async function connectEngine(notify?: (message: string) => void): Promise<Engine> {
  const endpoint = findEngine();
  const { address, foundBy } = endpoint;
  try {
    const docker = new Docker(optionsOf(endpoint));
    const ask = docker.info as (options: { abortSignal: AbortSignal }) => Promise<EngineInfo>;
    const info = await ask.call(docker, { abortSignal: AbortSignal.timeout(30_000) });
    const local = address.startsWith("unix://") && existsSync(info.DockerRootDir);
    const emulation = emulationWarning({ architecture: info.Architecture });
    if (emulation) notify?.(`warning: ${emulation}`);
    return {
      docker,
      address,
      foundBy,
      version: info.ServerVersion,
      architecture: info.Architecture,
      rootless: info.SecurityOptions?.some((option) => option.includes("rootless")) ?? false,
      podman: info.BuildahVersion !== undefined,
      capacity: { cpus: info.NCPU, memoryBytes: info.MemTotal },
      dataDir: local ? info.DockerRootDir : null,
      containerdStore:
        info.DriverStatus?.some(([, value]) => value === "io.containerd.snapshotter.v1") ?? false,
    };
  } catch (error) {
    const remedy =
      codeOf(error) === "EACCES"
        ? "Add your user to the docker group, or use rootless Docker."
        : "Start Docker, or set DOCKER_HOST to its address.";
    throw new InputError(
      `No Docker engine answers at ${address} (${foundBy}): ${messageOf(error)}. ${remedy}`,
    );
  }
}

const ANSWER_MS = 300_000;

/** The engine's answer to a call. A wedged engine, or a link that has dropped, would never give one. */
export async function answered<T>(call: Promise<T>): Promise<T> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new SandboxError("The engine has stopped answering")), ANSWER_MS);
  return unlessAborted(call, late.signal).finally(() => clearTimeout(timer));
}

const RESTART_MS = 180_000;

/** Waits out a restart of the engine, so that trials do not use up their attempts on it. */
export async function untilEngineAnswers({ docker, address }: Engine, signal: AbortSignal): Promise<void> {
  const started = Date.now();
  for (;;) {
    const problem = await unlessAborted(answered(docker.ping()), signal).then(() => undefined, messageOf);
    if (problem === undefined) return;
    if (Date.now() - started > RESTART_MS)
      throw new OutageError(`The Docker engine at ${address} is down: ${problem}.`);
    await sleep(500, undefined, { signal });
  }
}

/** The official images are for x86-64. Elsewhere they are emulated, which is slow and can change verdicts. */
export function emulationWarning({ architecture }: Pick<Engine, "architecture">): string | undefined {
  if (/^(x86_64|amd64)$/.test(architecture)) return undefined;
  return `The engine is ${architecture}, so the x86-64 images run under emulation: slowly, and some tests may time out.`;
}

interface EngineInfo {
  ServerVersion: string;
  Architecture: string;
  NCPU: number;
  MemTotal: number;
  DockerRootDir: string;
  DriverStatus?: [name: string, value: string][] | null;
  SecurityOptions?: string[] | null;
  BuildahVersion?: string;
}

function findEngine(): Endpoint {
  const { DOCKER_HOST, DOCKER_CONTEXT, XDG_RUNTIME_DIR = "/run" } = process.env;
  if (DOCKER_HOST) return { address: DOCKER_HOST, foundBy: "from DOCKER_HOST" };
  const context = DOCKER_CONTEXT || dockerConfig().currentContext;
  if (context && context !== "default") return contextNamed(context);
  const usual = "/var/run/docker.sock";
  const sockets = [
    usual,
    join(homedir(), ".docker/run/docker.sock"),
    join(XDG_RUNTIME_DIR, "docker.sock"),
    join(XDG_RUNTIME_DIR, "podman/podman.sock"),
    join(homedir(), ".colima/default/docker.sock"),
  ];
  return { address: `unix://${sockets.find(existsSync) ?? usual}`, foundBy: "a default socket" };
}

function contextNamed(name: string): Endpoint {
  const pathOf = (kind: string, file: string): string =>
    join(dockerConfigDir(), "contexts", kind, sha256(name), file);
  const pem = (file: string): Buffer => readFileSync(pathOf("tls", `docker/${file}.pem`));
  try {
    const meta = JSON.parse(readFileSync(pathOf("meta", "meta.json"), "utf8"));
    const secure = existsSync(pathOf("tls", "docker/cert.pem"));
    const tls = secure ? { ca: pem("ca"), cert: pem("cert"), key: pem("key") } : undefined;
    return { address: meta.Endpoints.docker.Host, foundBy: `from the Docker context "${name}"`, tls };
  } catch {
    throw new InputError(
      `Cannot read the Docker context "${name}". Choose another with "docker context use".`,
    );
  }
}

function optionsOf({ address, tls }: Endpoint): Docker.DockerOptions {
  if (/^(unix|npipe):\/\//.test(address)) return { socketPath: address.replace(/^\w+:\/\//, "") };
  // dockerode reads DOCKER_HOST and its certificates by itself.
  if (address === process.env.DOCKER_HOST) return {};
  const { protocol, hostname: host, port, username } = new URL(address);
  const remote = { socketPath: undefined, host, port: port || undefined };
  if (protocol !== "ssh:") return { ...remote, protocol: tls ? "https" : "http", ...tls };
  return { ...remote, protocol: "ssh", username, sshOptions: { agent: process.env.SSH_AUTH_SOCK } };
}
