import { countBy } from "es-toolkit/array/countBy";
import { sumBy } from "es-toolkit/math/sumBy";
import { type ArmIdentity, type ArmModel, armNotes } from "../../records/arm.ts";
import { mean } from "../../records/averages.ts";
import type { Hit, RetrievalRecord, Trial } from "../../records/trial.ts";
import {
  accuracyAt,
  hasDocs,
  type Listing,
  precisionCeiling,
  type RetrievalSummary,
  scoreLines,
  summariseRetrieval,
  withoutDocs,
} from "../metrics.ts";
import type { Labels } from "./labels.ts";

export interface Scores {
  /** The file that replaced the gold files, or null for the reference patch's. */
  readonly labels: string | null;
  readonly arms: readonly ArmScores[];
  readonly rows: readonly Row[];
}

export interface ArmScores extends Figures {
  readonly arm: string;
  readonly models: readonly ArmModel[];
  readonly uses_answer: boolean;
  /** What must be said wherever the arm is shown. */
  readonly notes: readonly string[];
  readonly repos: readonly (Figures & { readonly repo: string })[];
}

export interface FileFigures extends RetrievalSummary {
  readonly precision_ceiling: number | null;
  readonly acc_at: Readonly<Record<1 | 3 | 5 | 10, number | null>>;
}

/** Over the trials that have a list. Costs are means per instance. */
export interface Figures extends FileFigures {
  /** With documentation and changelogs taken out of both the gold files and the lists. Null if neither has any. */
  readonly without_docs: FileFigures | null;
  /** Null for an arm that gave no ranges, and with labels, which name no lines. */
  readonly line_precision: number | null;
  readonly line_recall: number | null;
  readonly turns: number | null;
  readonly tokens: number | null;
  readonly embedding_tokens: number | null;
  readonly seconds: number | null;
  readonly index_seconds: number | null;
  /** Listed paths that name no file. */
  readonly missing: number;
  /** The number of trials with each flag. */
  readonly flags: Readonly<Record<string, number>>;
  /** Trials with no list, which are in no other figure. */
  readonly errors: number;
}

export interface Row {
  readonly arm: string;
  readonly instance_id: string;
  readonly files: readonly string[];
  readonly hits: readonly Hit[];
  readonly gold_files: readonly string[];
  readonly missing: readonly string[];
  readonly flags: readonly string[];
  readonly error: string | null;
}

export function scoreTrials(
  arms: readonly ArmIdentity[],
  trials: readonly Trial[],
  dataset: string,
  labels?: Labels,
): Scores {
  const repos = [...new Set(trials.map((trial) => trial.instance.repo))].sort();
  return {
    labels: labels?.path ?? null,
    arms: arms.map((arm) => {
      const own = trials.filter((trial) => trial.arm.label === arm.label);
      const inRepo = (repo: string): Trial[] => own.filter((trial) => trial.instance.repo === repo);
      return {
        arm: arm.label,
        models: arm.models,
        uses_answer: arm.uses_answer,
        notes: [
          ...armNotes(arm, dataset),
          ...(own.some((trial) => trial.source === "replay") ? ["replayed"] : []),
        ],
        ...figuresOf(own, labels),
        repos: repos.map((repo) => ({ repo, ...figuresOf(inRepo(repo), labels) })),
      };
    }),
    rows: inOrder(trials, arms).map((trial) => ({
      arm: trial.arm.label,
      instance_id: trial.instance.id,
      files: trial.retrieval?.files ?? [],
      hits: trial.retrieval?.hits ?? [],
      gold_files: goldOf(trial, labels),
      missing: trial.retrieval?.missing ?? [],
      flags: trial.retrieval?.flags ?? [],
      error: trial.error?.message ?? null,
    })),
  };
}

/** Instance by instance, and within one in the order of the arms. */
function inOrder(trials: readonly Trial[], arms: readonly ArmIdentity[]): Trial[] {
  const firstOf = new Map(trials.map(({ instance }, place) => [instance.id, place] as const).reverse());
  const place = ({ instance, arm }: Trial): number =>
    (firstOf.get(instance.id) ?? 0) + arms.findIndex(({ label }) => label === arm.label);
  return trials.toSorted((a, b) => place(a) - place(b));
}

function goldOf({ instance }: Trial, labels?: Labels): readonly string[] {
  return labels ? (labels.files.get(instance.id) ?? []) : instance.gold_files;
}

function figuresOf(trials: readonly Trial[], labels?: Labels): Figures {
  const listings = trials.flatMap((trial) =>
    trial.retrieval
      ? { ...trial.retrieval, gold: goldOf(trial, labels), lines: trial.instance.gold_ranges }
      : [],
  );
  const hasLines = !labels && listings.some(({ hits }) => hits.some((hit) => hit.start_line));
  const lineScores = hasLines ? listings.map(({ hits, lines }) => scoreLines(hits, lines)) : [];
  const meanOf = (cost: (record: RetrievalRecord) => number | null): number | null =>
    mean(listings.map(cost));
  return {
    ...fileFigures(listings),
    without_docs: listings.some(hasDocs) ? fileFigures(listings.map(withoutDocs)) : null,
    line_precision: mean(lineScores.map((score) => score.precision)),
    line_recall: mean(lineScores.map((score) => score.recall)),
    turns: meanOf((record) => record.turns),
    tokens: meanOf((record) => record.tokens.total),
    embedding_tokens: meanOf((record) => record.embedding_tokens),
    seconds: meanOf((record) => record.seconds),
    index_seconds: meanOf((record) => record.index_seconds ?? null),
    missing: sumBy(listings, ({ missing }) => missing.length),
    flags: countBy(
      listings.flatMap(({ flags }) => flags),
      String,
    ),
    errors: trials.length - listings.length,
  };
}

function fileFigures(listings: readonly Listing[]): FileFigures {
  return {
    ...summariseRetrieval(listings),
    precision_ceiling: precisionCeiling(listings),
    acc_at: {
      1: accuracyAt(1, listings),
      3: accuracyAt(3, listings),
      5: accuracyAt(5, listings),
      10: accuracyAt(10, listings),
    },
  };
}
