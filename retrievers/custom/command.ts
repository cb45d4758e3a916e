import { z } from "zod";
import { environmentFor } from "../programs/environment.ts";
import type { RetrieverKind } from "../retriever.ts";
import { LiveOptions, liveRetriever, OPERATIONAL } from "./live.ts";
import { openPrograms } from "./program.ts";
import { revisionOf } from "./revision.ts";
import { scriptsIn } from "./scripts.ts";

const Options = LiveOptions.extend({ run: z.string(), env: z.string().optional() });

/** Any program that answers each line of JSON on its input with one on its output. */
export const command: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  operational: OPERATIONAL,
  async open(options, resources, { inject }) {
    const { cache, notify } = resources;
    const revision = await revisionOf(`"${options.run}"`, scriptsIn(options.run, "command"), options, notify);
    const env = environmentFor(options.env, cache);
    const { ask, confirm, close } = openPrograms({
      argv: ["/bin/sh", "-c", options.run],
      env,
      answersOn: 1,
      log: notify,
    });
    return { ...(await liveRetriever(ask, revision, options, resources, inject)), confirm, close };
  },
};
