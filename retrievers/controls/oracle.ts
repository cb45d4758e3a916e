import { z } from "zod";
import { factsOf } from "../../instances/instance.ts";
import { hitsOf } from "../arm/paths.ts";
import type { RetrieverKind } from "../retriever.ts";

/** The ceiling: the gold files, at the lines that the reference patch changes. */
export const oracle: RetrieverKind = {
  options: z.object({}),
  usesAnswer: true,
  ignoresQuery: true,
  async open(_, { answers }) {
    const byId = new Map(answers.map((instance) => [instance.task.instance_id, instance]));
    return {
      revision: "1",
      exactPaths: true,
      async retrieve({ task }) {
        const instance = byId.get(task.instance_id);
        if (!instance) throw new Error(`oracle was not given the answer to ${task.instance_id}.`);
        const { gold_files, gold_ranges } = factsOf(instance);
        return { hits: hitsOf(gold_files, gold_ranges) };
      },
    };
  },
};
