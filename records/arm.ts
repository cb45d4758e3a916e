import { basename } from "node:path";
import { memoize } from "es-toolkit/function/memoize";
import { z } from "zod";
import { sha256 } from "../io/hash.ts";
import { Setup } from "./run.ts";

export const BASELINE = "none";

/** A model behind an arm. Every table that shows the arm names it. */
export const ArmModel = z.object({
  role: z.enum(["chat", "embedding"]),
  name: z.string(),
  /** True when it is not the model that the retriever is named after. */
  stand_in: z.boolean(),
});
export type ArmModel = z.infer<typeof ArmModel>;

/** The options by which an arm changes the run's setup. */
export const Change = z.enum([
  "prompt",
  "instructions",
  "skills",
  "copy",
  "mask",
  "mask_step",
  "candidates",
  "verifier",
  "wrapper",
  "model",
  "base_url",
  "agent",
]);
export type Change = z.infer<typeof Change>;

/** A retriever, how its answer is delivered, and changes to the setup. Within a run, a label always means one identity. */
export const ArmIdentity = z.object({
  /** Its name in tables and trends: `label=`, or else the canonical spelling, such as `bm25:k=5`. */
  label: z.string(),
  retriever: z.string(),
  /** Every option that can change a result, defaults included. Among them `inject`, and `budget` for snippets. */
  options: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  revision: z.string(),
  models: z.array(ArmModel),
  /** It reads the reference patch, so it is an experimental control and no real retriever. */
  uses_answer: z.boolean(),
  /** Where an MCP server runs. Only one in the sandbox sees the agent's edits. */
  location: z.enum(["sandbox", "host", "remote"]).optional(),
  /** What it changes in the setup. A file or a folder stands here as the hash of its content, and an address not at all. */
  changes: z.partialRecord(Change, z.union([z.string(), z.number()])).optional(),
  /** The agent and the model that it has in place of the run's. */
  setup: Setup.pick({ agent: true, model: true }).optional(),
});
export type ArmIdentity = z.infer<typeof ArmIdentity>;

/** What a reader must know about an arm beside its label, such as "stand-in: all-MiniLM-L6-v2". */
export function armNotes(arm: ArmIdentity, dataset = ""): string[] {
  const models = arm.models.map((model) => (model.stand_in ? `stand-in: ${model.name}` : model.name));
  const fitted = arm.retriever === "lexical" && HOLDS_TUNING_SET.test(basename(dataset));
  return [
    ...(arm.uses_answer ? ["uses the answer"] : []),
    ...(fitted ? ["fitted to instances of this data set, so it scores higher here"] : []),
    ...(arm.revision.includes(WITHOUT_HISTORY) ? ["no history, since a clone is shallow"] : []),
    ...(arm.location ? [LOCATIONS[arm.location]] : []),
    ...models,
  ];
}

/** In the revision of a retriever that learns from history, before the repositories that have none. */
export const WITHOUT_HISTORY = "without history";

/** The names of those data sets, and of files such as swe-bench_lite.parquet. */
const HOLDS_TUNING_SET = /(?<![a-z])(lite|tuning)(?![a-z])/i;

const LOCATIONS = { sandbox: "server in the sandbox", host: "server on the host", remote: "remote server" };

/** False for the baseline, and for an arm that only changes the setup. */
export function retrieves(arm: ArmIdentity): boolean {
  return arm.retriever !== BASELINE;
}

/** Whether the agent gets the retriever as a tool, in place of a list. */
export function usesTools(arm: ArmIdentity): boolean {
  return arm.options.inject === "tool";
}

export function usesChat(arm: ArmIdentity): boolean {
  return arm.models.some(({ role }) => role === "chat");
}

/** A safe folder name for a label. It is never parsed back. */
export const armFolder = memoize(
  (label: string): string => `${slugOf(label) || "arm"}-${sha256(label).slice(0, 8)}`,
);

export function slugOf(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9.]+/g, "-")
    .slice(0, 48)
    .replace(/^[-.]+|[-.]+$/g, "");
}
