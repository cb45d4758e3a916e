import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "es-toolkit/math/sum";
import { z } from "zod";
import { unlessAborted } from "../../../io/abort.ts";
import { InputError, messageOf, OutageError } from "../../../io/errors.ts";
import { tryJson } from "../../../io/read/json.ts";
import { linesOf } from "../../../io/read/lines.ts";
import { type Login, loginFor, qualified, registryOf } from "../docker/docker-config.ts";
import type { Engine } from "../docker/engine.ts";
import { SandboxError } from "../sandbox.ts";

/** There is no room for an image. No later one would fit either, so the run stops. */
export class DiskFullError extends InputError {}

export interface PullOptions {
  readonly notify?: (message: string) => void;
  /** In hours: how long a pull waits out a registry's rate limit. */
  readonly maxPullWait?: number;
  /** The waits that fill that time, one for each further attempt. */
  readonly backoffSeconds?: readonly number[];
  readonly onRateLimit?: () => void;
  /** How long a pull may report no progress. Later pulls wait behind it. */
  readonly stallSeconds?: number;
}

/** Docker Hub counts pulls over six hours. */
const MAX_WAIT_HOURS = 6.5;

/** Waits that add up to `hours`. By default they grow from 15 seconds to 15 minutes; a shorter time shrinks them all. */
export function backoffFor(hours: number = MAX_WAIT_HOURS): number[] {
  const scale = Math.min(1, hours / MAX_WAIT_HOURS);
  const waits: number[] = [];
  for (let left = hours * 3600, next = 15; left > 0; next = Math.min(next * 4, 900)) {
    waits.push(Math.min(next * scale, left));
    left -= next * scale;
  }
  return waits;
}

export async function pullImage(
  engine: Engine,
  image: string,
  options: PullOptions,
  signal: AbortSignal,
): Promise<void> {
  const { notify, backoffSeconds = backoffFor(options.maxPullWait), stallSeconds = 900 } = options;
  const authconfig = await loginFor(image);
  notify?.(`Pulling ${image}`);
  for (let attempt = 0; ; attempt++) {
    const problem = await pullOnce(engine, image, authconfig, stallSeconds, signal).catch(messageOf);
    signal.throwIfAborted();
    if (problem === undefined) return;
    const failed = `Cannot pull ${image}: ${problem.trim().replace(/\.$/, "")}.`;
    if (/no space left/i.test(problem)) {
      throw new DiskFullError(`${failed} Free some of the engine's disk, or set --max-disk.`);
    }
    const login = `Run "docker login ${registryOf(image)}", or point --image-template at a mirror.`;
    if (!/toomanyrequests|too many requests|rate limit/i.test(problem)) {
      const remedy = /denied|unauthorized|auth/i.test(problem) ? login : "Check the name and the network.";
      throw new SandboxError(`${failed} ${remedy}`);
    }
    const seconds = backoffSeconds[attempt];
    if (seconds === undefined) throw new OutageError(`${failed} ${login} Or raise --max-pull-wait.`);
    const left = sum(backoffSeconds.slice(attempt));
    notify?.(
      `${registryOf(image)} limits our pulls. Waiting ${Number(seconds.toPrecision(3))} s, and trying until ` +
        `${timeIn(left)} at the latest.${attempt === 0 ? ` ${login}` : ""}`,
    );
    options.onRateLimit?.();
    await sleep(seconds * 1000, undefined, { signal });
  }
}

/** Local time, such as "Fri 20:15". */
function timeIn(seconds: number): string {
  const time = new Date(Date.now() + seconds * 1000);
  return time.toLocaleString("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit" });
}

async function pullOnce(
  { docker }: Engine,
  image: string,
  authconfig: Login | undefined,
  stallSeconds: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const stalled = new AbortController();
  const timer = setTimeout(
    () => stalled.abort(new Error(`it made no progress for ${stallSeconds} s`)),
    stallSeconds * 1000,
  );
  const abortSignal = AbortSignal.any([signal, stalled.signal]);
  const started = docker.pull(qualified(image), { platform: "linux/amd64", authconfig, abortSignal });
  const failure = started.then((stream) => failureIn(stream, () => timer.refresh()));
  return unlessAborted(failure, abortSignal).finally(() => clearTimeout(timer));
}

const Progress = z
  .object({
    stream: z.string(),
    error: z.string(),
    errorDetail: z.object({ message: z.string().optional() }),
  })
  .partial();

/** The engine answers 200 as soon as a pull or a build starts, and reports a failure as a record in the stream. */
export async function failureIn(
  stream: NodeJS.ReadableStream,
  onProgress: (output: string) => void,
): Promise<string | undefined> {
  let problem: string | undefined;
  for await (const line of linesOf(stream, 2 ** 20)) {
    const record = tryJson(Progress, line);
    problem ??= record?.error ?? record?.errorDetail?.message;
    onProgress(record?.stream ?? "");
  }
  return problem;
}
