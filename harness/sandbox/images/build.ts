import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { unlessAborted } from "../../../io/abort.ts";
import { hashFolder } from "../../../io/disk/folder.ts";
import { messageOf } from "../../../io/errors.ts";
import type { Engine } from "../docker/engine.ts";
import { SandboxError } from "../sandbox.ts";
import { DiskFullError, failureIn, type PullOptions } from "./pull.ts";

const BUILD_SECONDS = 3600;
const OUTPUT_CHARACTERS = 600;

/** Whether an image is given as the path of a folder with a Dockerfile. No image's name starts with a slash. */
export function isBuildContext(image: string): boolean {
  return isAbsolute(image);
}

/** The name under which the engine keeps an image. A built one is named by its content, so it is built once. */
export async function engineName(image: string): Promise<string> {
  if (!isBuildContext(image)) return image;
  // The list of our images outlives the folders that they were built from.
  const hash = existsSync(image) ? await hashFolder(image) : "gone";
  return `codegrep-bench-task:${hash.slice(0, 24)}`;
}

export async function buildImage(
  { docker }: Engine,
  context: string,
  { notify }: PullOptions,
  signal: AbortSignal,
): Promise<void> {
  notify?.(`Building ${context}`);
  const abortSignal = AbortSignal.any([signal, AbortSignal.timeout(BUILD_SECONDS * 1000)]);
  let output = "";
  const keepEnd = (printed: string): void => {
    output = (output + printed).slice(-OUTPUT_CHARACTERS);
  };
  const options = { t: await engineName(context), forcerm: true, abortSignal };
  const failure = readdir(context)
    .then((src) => docker.buildImage({ context, src }, options))
    .then((stream) => failureIn(stream, keepEnd));
  const problem = await unlessAborted(failure, abortSignal).catch(messageOf);
  signal.throwIfAborted();
  if (problem === undefined) return;
  const failed = `Cannot build ${context}: ${problem.trim()}\n${output.trim()}`.trim();
  throw /no space left/i.test(failed) ? new DiskFullError(failed) : new SandboxError(failed);
}
