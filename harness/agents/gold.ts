import { z } from "zod";
import { shellQuote } from "../../io/shell.ts";
import { SandboxError } from "../sandbox/sandbox.ts";
import type { AgentKind } from "./agent.ts";

/** Applies the reference patch. It tests the pipeline, and says nothing about a retriever. */
export const gold: AgentKind = {
  options: z.object({}),
  create: () => ({
    version: "1",
    prompts: null,
    needs: "nothing",
    usesAnswer: true,
    async run({ sandbox, referencePatch = "", commandSeconds }, signal) {
      const path = `${sandbox.scratch}/reference.diff`;
      const problem = await sandbox.write(path, Buffer.from(referencePatch), signal);
      if (problem) throw new SandboxError(`Could not upload the reference patch: ${problem}`);
      const file = shellQuote(path);
      const apply = `git apply ${file} || patch --batch --forward --no-backup-if-mismatch --fuzz=5 -p1 -i ${file}`;
      await sandbox.exec(apply, { seconds: commandSeconds, signal });
      return "finished";
    },
  }),
};
