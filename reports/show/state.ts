import { sortBy } from "es-toolkit/array/sortBy";
import { uniq } from "es-toolkit/array/uniq";
import { sumBy } from "es-toolkit/math/sumBy";
import { readJournal } from "../../records/journal.ts";
import { spentCost } from "../../records/prices.ts";
import { allTrials, type StoredRun, unfinishedTrials } from "../../records/read.ts";
import { readSpending } from "../../records/spending.ts";
import { keyOf, type Trial, type TrialKey } from "../../records/trial.ts";

/** A run as it stands at this moment. It is what `bench show RUN --json` prints. */
export interface RunState {
  readonly run: string;
  readonly complete: boolean;
  readonly arms: readonly ArmState[];
  /** The searches and episodes that are under way. `round` counts the replies so far. */
  readonly running: readonly (TrialKey & { readonly round: number; readonly tokens: number | null })[];
  /** By the whole run, abandoned attempts too. Cost is null if some of it is unknown. */
  readonly spent: { readonly tokens: number; readonly cost: number | null };
  /** The commonest cause first. */
  readonly errors: readonly ErrorCause[];
}

interface ArmState {
  readonly arm: string;
  readonly resolved: number;
  readonly unresolved: number;
  readonly errors: number;
  /** Episodes that are saved, and wait for their verdict. */
  readonly to_grade: number;
  /** All the trials that still need work, apart from the errors. */
  readonly pending: number;
  /** Why it was stopped, if it could not take effect. */
  readonly halted: string | null;
}

interface ErrorCause extends NonNullable<Trial["error"]> {
  readonly trials: readonly TrialKey[];
}

export function stateOf(run: StoredRun): RunState {
  const { dir, plan, trials, pricing = {} } = run;
  const unfinished = unfinishedTrials(run);

  const halted = new Map(Object.entries(plan?.halted ?? {}));
  const parts = readSpending(dir, trials);
  const costs = parts.map((part) => spentCost(part, pricing));
  return {
    run: run.name,
    complete: unfinished.length === 0,
    arms: uniq(allTrials(run).map(({ arm }) => arm)).map((arm) => {
      const own = trials.filter((trial) => trial.arm.label === arm);
      const count = (outcome: Trial["outcome"]): number =>
        own.filter((trial) => trial.outcome === outcome).length;
      return {
        arm,
        resolved: count("resolved"),
        unresolved: count("unresolved"),
        errors: count("error"),
        to_grade: own.filter(({ episode, outcome, source }) => episode && !outcome && source !== "imported")
          .length,
        pending: Math.max(0, unfinished.filter((key) => key.arm === arm).length - count("error")),
        halted: halted.get(arm) ?? null,
      };
    }),
    running: unfinished.flatMap((key) => {
      const journal = readJournal(dir, key);
      const round = journal?.steps.filter(({ source }) => source === "agent").length ?? 0;
      return journal?.running ? [{ ...key, round, tokens: journal.tokens.total }] : [];
    }),
    spent: {
      tokens: sumBy(parts, ({ tokens }) => tokens.total ?? 0),
      cost: costs.includes(null) ? null : sumBy(costs, (cost) => cost ?? 0),
    },
    errors: errorsByCause(trials),
  };
}

/** Messages that differ only in the instance, or in ids and ports, have one cause. */
function errorsByCause(trials: readonly Trial[]): ErrorCause[] {
  const causes = new Map<string, ErrorCause & { trials: TrialKey[] }>();
  for (const trial of trials) {
    if (!trial.error) continue;
    const words = trial.error.message.replaceAll(trial.instance.id, "").replace(/[\w-]*\d[\w-]{3,}/g, "");
    const key = trial.error.stage + words.slice(0, 200);
    const cause = causes.get(key) ?? { ...trial.error, trials: [] };
    cause.trials.push(keyOf(trial));
    causes.set(key, cause);
  }
  return sortBy([...causes.values()], [({ trials }) => -trials.length]);
}
