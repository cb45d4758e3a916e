import { sum } from "es-toolkit/math/sum";
import { type ArmIdentity, retrieves } from "../../records/arm.ts";
import { mean } from "../../records/averages.ts";
import type { Pricing } from "../../records/prices.ts";
import { flagsOf, hasEnded, isGraded, type Trial } from "../../records/trial.ts";
import { type RetrievalSummary, summariseRetrieval } from "../../retrievers/metrics.ts";
import { type ArmTrials, compareText, groupBy, instanceMeans, pairsOf } from "../../stats/arms.ts";
import { type Interval, meanInterval, rateInterval } from "../../stats/intervals.ts";
import { notesOf } from "./arms.ts";
import { isResolved, MEASURES } from "./measures.ts";
import { type Spending, spendingOf } from "./spending.ts";
import { type ToolUse, toolUseOf } from "./tool-use.ts";
import { type Uptake, uptakeOf } from "./uptake.ts";

/** One arm by itself. Means are per graded trial, and null where nothing is known. */
export interface ArmFigures extends Spending {
  readonly arm: string;
  readonly retriever: string;
  readonly options: ArmIdentity["options"];
  readonly notes: readonly string[];
  /** False for the baseline, and for an arm that only changes the setup. */
  readonly retrieves: boolean;
  /** It is a control that reads the reference patch. */
  readonly uses_answer: boolean;
  /** The trials whose spending is final. */
  readonly ended: number;
  /** Graded trials. Without repeats, that is instances. */
  readonly n: number;
  readonly instances: number;
  readonly resolved: number;
  /** The graded trials that share the episode of another arm. */
  readonly shared: number;
  /** Every instance weighs the same, however many repeats it has. */
  readonly resolve_rate: number | null;
  readonly resolve_interval: Interval | null;
  /** The trials whose verdict carries no doubt. */
  readonly unflagged: { readonly n: number; readonly resolved: number };
  /** The chance that two repeats of an instance get different verdicts. */
  readonly flip_rate: number | null;
  /** The share of rounds whose reply the agent could use. */
  readonly correct_format: number | null;
  /** What the context adds to each round's prompt, as measured against `none`. */
  readonly injected_tokens: number | null;
  readonly retrieval: RetrievalFigures | null;
  /** Null unless the arm has `inject=tool`. */
  readonly tool_use: ToolUse | null;
  readonly uptake: readonly Uptake[];
  readonly stop_reasons: Counts;
  readonly unresolved_reasons: Counts;
  readonly flags: Counts;
  /** Faults of the machinery, by stage. */
  readonly errors: Counts;
}

export interface RetrievalFigures extends RetrievalSummary {
  readonly precision_interval: Interval | null;
  readonly turns: number | null;
  /** Its own chat tokens. */
  readonly tokens: number | null;
  /** What a snapshot's index took to build, for a retriever that has an index step. */
  readonly index_seconds: number | null;
}

export type Counts = Readonly<Record<string, number>>;

export function figuresOf(
  arm: ArmTrials,
  none: ArmTrials | undefined,
  pricing: Pricing,
  dataset?: string,
): ArmFigures {
  const graded = arm.trials.filter(isGraded);
  const rates = [...instanceMeans(arm, MEASURES.resolved).values()];
  const unflagged = graded.filter((trial) => !trial.grading?.flags.length);
  const firstPrompts = none ? pairsOf(arm, none, MEASURES.firstPrompt) : [];
  return {
    arm: arm.identity.label,
    retriever: arm.identity.retriever,
    options: arm.identity.options,
    notes: notesOf(arm, dataset),
    retrieves: retrieves(arm.identity),
    uses_answer: arm.identity.uses_answer,
    ended: arm.trials.filter(hasEnded).length,
    n: graded.length,
    instances: rates.length,
    resolved: graded.filter(isResolved).length,
    shared: graded.filter((trial) => trial.shared_with).length,
    resolve_rate: mean(rates),
    resolve_interval: rates.length ? rateInterval(rates, graded.length) : null,
    unflagged: { n: unflagged.length, resolved: unflagged.filter(isResolved).length },
    flip_rate: mean([...arm.byInstance.values()].map(flipRate)),
    correct_format: correctFormat(graded),
    injected_tokens: mean(firstPrompts.map(([own, bare]) => own - bare)),
    retrieval: retrievalOf(arm),
    tool_use: toolUseOf(arm.trials),
    uptake: uptakeOf(arm.trials),
    ...spendingOf(arm, pricing),
    stop_reasons: tally(graded.flatMap((trial) => trial.episode?.stop_reason ?? [])),
    unresolved_reasons: tally(graded.flatMap((trial) => trial.reason ?? [])),
    flags: tally(arm.trials.flatMap(flagsOf)),
    errors: tally(
      arm.trials.flatMap((trial) => (trial.outcome === "error" ? (trial.error?.stage ?? "agent") : [])),
    ),
  };
}

function retrievalOf(arm: ArmTrials): RetrievalFigures | null {
  const listings = arm.trials.flatMap(({ retrieval, instance }) =>
    retrieval ? { files: retrieval.files, gold: instance.gold_files } : [],
  );
  if (listings.length === 0) return null;
  return {
    ...summariseRetrieval(listings),
    precision_interval: meanInterval([...instanceMeans(arm, MEASURES.precision).values()]),
    turns: mean(arm.trials.map((trial) => trial.retrieval?.turns ?? null)),
    tokens: mean(arm.trials.map(MEASURES.retrieverTokens)),
    index_seconds: mean(arm.trials.map((trial) => trial.retrieval?.index_seconds ?? null)),
  };
}

function flipRate(repeats: readonly Trial[]): number | null {
  const n = repeats.filter(isGraded).length;
  const resolved = repeats.filter(isResolved).length;
  return n < 2 ? null : (2 * resolved * (n - resolved)) / (n * (n - 1));
}

function correctFormat(trials: readonly Trial[]): number | null {
  const known = trials.flatMap(({ episode }) => (episode && episode.format_errors !== null ? episode : []));
  const rounds = sum(known.map((episode) => episode.rounds ?? 0));
  return rounds ? 1 - sum(known.map((episode) => episode.format_errors ?? 0)) / rounds : null;
}

/** The commonest first. */
function tally(names: readonly string[]): Counts {
  const counts = [...groupBy(names, (name) => name)].map(([name, all]) => [name, all.length] as const);
  return Object.fromEntries(counts.sort((a, b) => b[1] - a[1] || compareText(a[0], b[0])));
}
