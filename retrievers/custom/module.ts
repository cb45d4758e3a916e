import { createRequire } from "node:module";
import { extname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { z } from "zod";
import { InputError, messageOf } from "../../io/errors.ts";
import { environmentFor } from "../programs/environment.ts";
import type { RetrieverKind } from "../retriever.ts";
import { LiveOptions, liveRetriever, OPERATIONAL } from "./live.ts";
import { openPrograms } from "./program.ts";
import { isFile, revisionOf } from "./revision.ts";

const Options = LiveOptions.extend({ path: z.string(), env: z.string().optional() });

// This file is TypeScript in a checkout and JavaScript once built, and so is its neighbour.
const HOST = fileURLToPath(new URL(`module-host${extname(import.meta.url)}`, import.meta.url));
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;

/**
 * A JavaScript or TypeScript module. It runs in a process of its own, where it cannot see our keys, an endless
 * loop can be stopped, and a crash takes nothing with it.
 */
export const userModule: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  operational: OPERATIONAL,
  async open(options, resources, { inject }) {
    const { cache, notify, signal } = resources;
    const { path } = options;
    if (!isFile(path)) throw new InputError(`There is no module at ${resolve(path)}. Check path=.`);
    const revision = await revisionOf(path, [path], options, notify);
    const { ask, close } = openPrograms({
      argv: [process.execPath, "--import", TSX, HOST, resolve(path)],
      env: environmentFor(options.env, cache),
      answersOn: 3,
      log: notify,
    });
    // This checks the other options, so it comes before there is a process to end.
    const retriever = await liveRetriever(ask, revision, options, resources, inject);
    // Node's own start must not use up a short timeout.
    const late = AbortSignal.timeout(Math.ceil(Math.max(options.timeout, 60) * 1000));
    const problem = await ask(null, AbortSignal.any([signal, late])).then(
      (reply) => (reply as { error?: string }).error,
      (error: unknown) => (late.aborted ? "it took too long. Raise timeout=" : `it ${messageOf(error)}`),
    );
    if (problem !== undefined) {
      await close();
      signal.throwIfAborted();
      throw new InputError(`Cannot load the module ${path}: ${problem.replace(/\.$/, "")}.`);
    }
    return { ...retriever, close };
  },
};
