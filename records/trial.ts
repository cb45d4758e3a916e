import { z } from "zod";
import { ArmIdentity, Change } from "./arm.ts";
import { Setup } from "./run.ts";
import { addCounts, Tokens, UNKNOWN_TOKENS } from "./usage.ts";

/** Ids name folders, so they are held to what every file system takes. */
export const InstanceId = z
  .string()
  .regex(/^[A-Za-z0-9][\w.+-]{0,199}$/, "expected an id such as django__django-11099");

const line = z.number().int().positive();

/** A place in the base commit. Lines count from 1 and both ends are included; without them, the whole file. */
export const Hit = z.object({
  path: z.string(),
  start_line: line.optional(),
  end_line: line.optional(),
  score: z.number().optional(),
});
export type Hit = z.infer<typeof Hit>;

export const LineRange = z.object({ path: z.string(), start_line: line, end_line: line });
export type LineRange = z.infer<typeof LineRange>;

/** What tables need to know about an instance. Results imported without a data set have only the id. */
export const InstanceFacts = z.object({
  id: InstanceId,
  repo: z.string(),
  difficulty: z.string().nullable(),
  hash: z.string().nullable(),
  gold_files: z.array(z.string()),
  gold_ranges: z.array(LineRange),
});
export type InstanceFacts = z.infer<typeof InstanceFacts>;

/** One call of the agent to its arm's tools. */
export const RetrieverCall = z.object({
  tool: z.string(),
  /** The round whose reply made the call, from 1. */
  round: z.number(),
  error: z.boolean(),
  /** Why it failed. */
  failure: z.string().optional(),
  seconds: z.number(),
  /** The length of the result that the agent got, and the files that it named. */
  characters: z.number(),
  files: z.array(z.string()),
});
export type RetrieverCall = z.infer<typeof RetrieverCall>;

/** What an arm found for one trial, and what that cost. With `inject=tool`, it sums up the agent's calls. */
export const RetrievalRecord = z.object({
  hits: z.array(Hit),
  /** The distinct paths of `hits`, best first. */
  files: z.array(z.string()),
  /** Those of `files` that the base commit does not have. */
  missing: z.array(z.string()),
  /** The exact block that went into the prompt. Empty for an empty list. */
  context: z.string(),
  /** The retriever's own chat tokens. */
  tokens: Tokens,
  /** Another arm of the run paid for this very search. It counts in the cost of both, and once in what was spent. */
  shared: z.boolean().optional(),
  embedding_tokens: z.number().nullable(),
  turns: z.number().nullable(),
  seconds: z.number(),
  /** How long the snapshot's index took to build, in this trial or an earlier one. It is no part of `seconds`. */
  index_seconds: z.number().optional(),
  /** With `inject=tool`, once the episode is over: the length of the schemas and instructions, and the calls. */
  tools: z.object({ characters: z.number(), calls: z.array(RetrieverCall) }).optional(),
  flags: z.array(z.string()),
});
export type RetrievalRecord = z.infer<typeof RetrievalRecord>;

export const StopReason = z.enum([
  "finished",
  "max_rounds",
  "context_overflow",
  "stuck",
  "format_errors",
  "budget",
  "timeout",
  "refused",
]);
export type StopReason = z.infer<typeof StopReason>;

const Spent = z.object({ rounds: z.number(), tokens: z.number().nullable() });

/** An episode's rounds and tokens, split by what each round did. */
export const Activity = z.object({
  searching: Spent,
  /** Reading a gold file, which is no longer a search. Absent if no round did. */
  reading: Spent.optional(),
  editing: Spent,
  testing: Spent,
  other: Spent,
  /** Spent in the rounds before the one that first opened a gold file. Null if none was opened. */
  before_gold: Spent.nullable(),
});
export type Activity = z.infer<typeof Activity>;

/** How soon an episode found a gold file. Rounds count from 1, and are null if it never happened. */
export const EpisodeHeadroom = z.object({
  /** Whether the task's prompt already names a gold file. */
  in_prompt: z.boolean(),
  /** There is no reference patch, so the files that the agent edited stand in for the gold files. */
  stand_in: z.boolean().optional(),
  named_round: z.number().nullable(),
  opened_round: z.number().nullable(),
  /** The rounds that stay after the cut. An injected list would be paid for in each. */
  rounds_left: z.number(),
  /** Spent in the rounds before the opening one. Null if the usage of some round is unknown. */
  before: Tokens.nullable(),
  /** Those tokens, and the text of those rounds in every later prompt. */
  cut: Tokens.nullable(),
});
export type EpisodeHeadroom = z.infer<typeof EpisodeHeadroom>;

/** What became of one of an arm's changes in an episode. Null is for what cannot be seen. */
export const ChangeEffect = z.object({
  /** Whether it was in a request to the model. False means that it should have been, and was not. */
  reached: z.boolean().nullable(),
  /** How often it was used: skills opened, results masked, or first samples that the verifier overruled. */
  used: z.number().nullable(),
});
export type ChangeEffect = z.infer<typeof ChangeEffect>;

/** What the agent did. Null stands for what an import did not say, or for an agent that has no model. */
export const EpisodeRecord = z.object({
  stop_reason: StopReason.nullable(),
  rounds: z.number().nullable(),
  /** The rounds whose reply the agent could not use. */
  format_errors: z.number().nullable(),
  tokens: Tokens,
  /** The part of `tokens` that a verifier spent, if its model is another than the agent's. */
  verifier_tokens: Tokens.optional(),
  /** The prompt of the first round. Less the baseline's, it is what the context costs in each round. */
  first_prompt_tokens: z.number().nullable(),
  /** The names that the server gave its model in the replies, in the order in which they first came. */
  served_models: z.array(z.string()).optional(),
  /** What the server said, if it refused a request of this episode. */
  refusal: z.string().optional(),
  effects: z.partialRecord(Change, ChangeEffect).optional(),
  /** Of an imported log: the agent that wrote it, and what each model used. The agent's own model comes first. */
  agent: z.string().optional(),
  models: z.array(z.object({ name: z.string(), tokens: Tokens })).optional(),
  activity: Activity.nullable(),
  /** Absent from trials of version 0.1, for which reports work it out from the trajectory. */
  headroom: EpisodeHeadroom.nullable().optional(),
  model_seconds: z.number().nullable(),
  tool_seconds: z.number().nullable(),
  image_digest: z.string().nullable(),
  /** The hash of patch.diff, by which a damaged patch is told from an empty one. */
  patch_sha256: z.string().nullable(),
  flags: z.array(z.string()),
});
export type EpisodeRecord = z.infer<typeof EpisodeRecord>;

export const UNKNOWN_EPISODE: EpisodeRecord = {
  stop_reason: null,
  rounds: null,
  format_errors: null,
  tokens: UNKNOWN_TOKENS,
  first_prompt_tokens: null,
  activity: null,
  model_seconds: null,
  tool_seconds: null,
  image_digest: null,
  patch_sha256: null,
  flags: [],
};

export const UnresolvedReason = z.enum(["tests_failed", "empty_patch", "patch_rejected", "tests_timed_out"]);
export type UnresolvedReason = z.infer<typeof UnresolvedReason>;

const TestTally = z.object({ passed: z.number(), failed: z.number() });

export const GradingRecord = z.object({
  /** Null when the tests did not run or their log was unusable. */
  tests: z.object({ fail_to_pass: TestTally, pass_to_pass: TestTally }).nullable(),
  /** The first of the expected tests that did not pass, by name. */
  failed_tests: z.array(z.string()).optional(),
  /** What a Harbor task's verifier reported. */
  rewards: z.record(z.string(), z.number()).optional(),
  image_digest: z.string().nullable(),
  seconds: z.number(),
  flags: z.array(z.string()),
});
export type GradingRecord = z.infer<typeof GradingRecord>;

export const Outcome = z.enum(["resolved", "unresolved", "error"]);
export type Outcome = z.infer<typeof Outcome>;

/** trial.json: one arm on one instance, once. It holds all that a table needs. */
export const Trial = z.object({
  instance: InstanceFacts,
  arm: ArmIdentity,
  /** Counts from 1. */
  repeat: z.number().int().positive(),
  /** Where the model's replies came from. */
  source: z.enum(["live", "replay", "imported"]),
  /** For a trial that was imported from another of our runs, that run. */
  origin: z.object({ run: z.string(), setup: Setup.nullable() }).optional(),
  /** Null while a saved episode waits for its verdict, and in a run of retrieval alone. */
  outcome: Outcome.nullable(),
  reason: UnresolvedReason.nullable(),
  /** The fault of the machinery behind an `error` outcome. */
  error: z.object({ stage: z.enum(["retrieval", "agent", "grading"]), message: z.string() }).nullable(),
  retrieval: RetrievalRecord.nullable(),
  episode: EpisodeRecord.nullable(),
  grading: GradingRecord.nullable(),
  /** The arm whose episode and grading these are, since its first request was the same. They were paid for once. */
  shared_with: z.string().nullish(),
  /** Spent in attempts that a fault cut short. They are paid for, but count in no comparison. */
  abandoned_tokens: Tokens,
  /** The part of them that is known to be a verifier's, if its model is another than the agent's. */
  abandoned_verifier_tokens: Tokens.optional(),
  /** How many times --redo has set an earlier result of this trial aside. */
  redone: z.number().optional(),
  started_at: z.string().nullable(),
  finished_at: z.string().nullable(),
  host: z.string().nullable(),
  /** The version of codegrep-bench that made it. Trials of 0.1.0 and imported ones have none. */
  version: z.string().optional(),
  /** That of the run which stored it, by which a trial is known when it is copied into another. */
  fingerprint: z.string().optional(),
});
export type Trial = z.infer<typeof Trial>;

export const TrialKey = z.object({ arm: z.string(), instance_id: z.string(), repeat: z.number() });
export type TrialKey = Readonly<z.infer<typeof TrialKey>>;

export function keyOf(trial: Trial): TrialKey {
  return { arm: trial.arm.label, instance_id: trial.instance.id, repeat: trial.repeat };
}

/** The key of the trial that ran this one's episode. That is its own, unless it shares another arm's. */
export function episodeKeyOf(trial: Trial): TrialKey {
  return { ...keyOf(trial), arm: trial.shared_with ?? trial.arm.label };
}

/** A key as a string, for maps. */
export function trialId(key: TrialKey): string {
  return `${key.instance_id}/${key.repeat}/${key.arm}`;
}

export function isGraded(trial: Trial): boolean {
  return trial.outcome === "resolved" || trial.outcome === "unresolved";
}

/** Whether its spending is final: it has a verdict, or it was imported without one. */
export function hasEnded(trial: Trial): boolean {
  return isGraded(trial) || (trial.source === "imported" && trial.outcome === null);
}

/** The doubts recorded beside the verdict, from every stage. */
export function flagsOf({ retrieval, episode, grading }: Trial): string[] {
  return [...new Set([...(retrieval?.flags ?? []), ...(episode?.flags ?? []), ...(grading?.flags ?? [])])];
}

/** The agent's tokens plus the retriever's own chat tokens. */
export function netTokens(trial: Trial): number | null {
  return addCounts(trial.episode?.tokens.total ?? null, trial.retrieval ? trial.retrieval.tokens.total : 0);
}

/** The flag of a trial whose retriever failed, and that ran with no context. */
export const RETRIEVER_ERROR = "retriever_error";
/** The flag of a list from a retriever that gave more replies than it got requests. It may be another instance's. */
export const OUT_OF_STEP = "out_of_step";

/** The flag of an imported trial that counts as unresolved because its source has no verdict for it. */
export const UNKNOWN_VERDICT = "unknown_verdict";

/** Whether it is graded, and its verdict is not a blank that was imported. */
export function hasVerdict(trial: Trial): boolean {
  return isGraded(trial) && !trial.episode?.flags.includes(UNKNOWN_VERDICT);
}

/** The server refused its very first request, and named no content filter. The cause may be the account's, and nothing was paid. */
export function wasRefusedAtOnce({ episode, source }: Trial): boolean {
  return (
    source === "live" &&
    episode?.stop_reason === "refused" &&
    episode.rounds === 0 &&
    !episode.flags.includes("moderated")
  );
}
