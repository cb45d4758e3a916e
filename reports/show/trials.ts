import { uniq } from "es-toolkit/array/uniq";
import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import { readJournal } from "../../records/journal.ts";
import { trialCost } from "../../records/prices.ts";
import { allTrials, readArtifact, readTrajectory, type StoredRun } from "../../records/read.ts";
import type { Step } from "../../records/trajectory.ts";
import { flagsOf, keyOf, type Trial, type TrialKey, trialId } from "../../records/trial.ts";
import { type FailedTest, failedTests } from "../figures/failures.ts";

/** One trial, finished or not. It is what `bench show RUN INSTANCE --json` lists. */
export interface TrialDetails extends TrialKey, Pick<Trial, "reason" | "error"> {
  readonly outcome: NonNullable<Trial["outcome"]> | "running" | "pending" | "not graded";
  readonly stop_reason: string | null;
  readonly shared_with: string | null;
  readonly flags: readonly string[];
  readonly files: readonly string[];
  readonly tokens: number | null;
  readonly cost: number | null;
  readonly failed_tests: readonly FailedTest[];
  /** What the agent did in each round, in a line. */
  readonly rounds: readonly string[];
  readonly patch: string | null;
}

export interface Choice {
  readonly arm?: string;
  readonly repeat?: number;
}

/** An instance's trials, in the order of the run's arms. */
export function trialsOf({ name, plan, trials }: StoredRun, id: string, { arm, repeat }: Choice): TrialKey[] {
  const all = allTrials({ plan, trials });
  const own = all.filter((key) => key.instance_id === id);
  if (own.length === 0)
    throw new InputError(
      `The run "${name}" has no instance ${id}.${didYouMean(id, uniq(all.map((key) => key.instance_id)))}`,
    );
  const chosen = own.filter((key) => key.arm === (arm ?? key.arm) && key.repeat === (repeat ?? key.repeat));
  if (chosen.length > 0) return chosen;
  const [arms, repeats] = [uniq(own.map((key) => key.arm)), uniq(own.map((key) => key.repeat))];
  throw new InputError(
    `${id} has no such trial. Its arms are ${arms.join(", ")}, and its repeats ${repeats.join(", ")}.`,
  );
}

export async function detailsOf(run: StoredRun, key: TrialKey): Promise<TrialDetails> {
  const trial = run.trials.find((each) => trialId(keyOf(each)) === trialId(key));
  const journal = trial?.episode ? undefined : readJournal(run.dir, key);
  const [patch, log] = await Promise.all(
    (["patch.diff", "test_output.txt"] as const).map(async (name) =>
      (await readArtifact(run.dir, key, name))?.toString(),
    ),
  );
  const steps = journal?.steps ?? readTrajectory(run.dir, key)?.steps ?? [];
  return {
    ...key,
    outcome: journal?.running ? "running" : (trial?.outcome ?? (trial?.episode ? "not graded" : "pending")),
    reason: trial?.reason ?? null,
    error: journal?.running ? null : (trial?.error ?? null),
    stop_reason: trial?.episode?.stop_reason ?? null,
    shared_with: trial?.shared_with ?? null,
    flags: trial ? flagsOf(trial) : [],
    files: trial?.retrieval?.files ?? [],
    tokens: (trial?.episode ?? journal)?.tokens.total ?? null,
    cost: trial ? trialCost(trial, run.pricing ?? {}) : null,
    failed_tests: trial ? failedTests(trial, log ?? "") : [],
    rounds: steps.filter(({ source }) => source === "agent").map(summaryOf),
    patch: patch ?? null,
  };
}

function summaryOf({ tool_calls = [], message }: Step): string {
  const calls = tool_calls.map(({ function_name, arguments: given }) =>
    [
      `${function_name}:`,
      ...Object.values(given).map((value) => (typeof value === "string" ? value : JSON.stringify(value))),
    ].join(" "),
  );
  // An agent without tools puts its command in a fence, after its thoughts.
  return (calls.join("; ") || (/```\w*\n(.*?)```/s.exec(message)?.[1] ?? message))
    .trim()
    .replace(/\s+/g, " ");
}
