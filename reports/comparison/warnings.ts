import { dirname, relative } from "node:path";
import { sum } from "es-toolkit/math/sum";
import { sumBy } from "es-toolkit/math/sumBy";
import { median } from "../../records/averages.ts";
import { type StoredRun, unfinishedTrials } from "../../records/read.ts";
import { differences, type Run } from "../../records/run.ts";
import {
  flagsOf,
  isGraded,
  RETRIEVER_ERROR,
  type StopReason,
  wasRefusedAtOnce,
} from "../../records/trial.ts";
import { type ArmTrials, instanceMeans, type Measure, pairsOf } from "../../stats/arms.ts";
import { ALPHA, signFlip } from "../../stats/significance.ts";
import { MEASURES, moneyAt } from "../figures/measures.ts";
import { counted, listSome, percent, wholePercent } from "../formats/numbers.ts";

const HOUR = 3_600_000;

/** Why the run is not finished, or null if it is. */
export function incompleteness(stored: StoredRun): string | null {
  const unfinished = unfinishedTrials(stored).length;
  // Nothing can run an imported fault again. Comparisons name the instances that it leaves out.
  const errors = stored.trials.filter(
    (trial) => trial.outcome === "error" && stored.run.kind !== "imported",
  ).length;
  const damaged = stored.damaged.map(({ path }) => relative(dirname(stored.dir), path));
  const parts = [
    errors > 0 && `${counted(errors, "trial")} ended in an error`,
    unfinished > errors && `${counted(unfinished - errors, "trial")} pending`,
    damaged.length > 0 && `${counted(damaged.length, "trial file")} damaged (${listSome(damaged, 1)})`,
  ].filter(Boolean);
  const halted = Object.keys(stored.plan?.halted ?? {});
  const remedy = halted.length
    ? `It stopped ${listSome(halted)}, which did not take effect`
    : "Repeat its command to finish it";
  return parts.length ? `Incomplete run: ${parts.join(", ")}. ${remedy}.` : null;
}

const FAILURES = { [RETRIEVER_ERROR]: "failed", malformed_retrieval: "gave no readable answer" };

/** Those trials are the baseline under another name, and pull every effect toward none. */
export function failedRetrievals({ identity, trials }: ArmTrials): string[] {
  return Object.entries(FAILURES).flatMap(([flag, what]) => {
    const count = trials.filter((trial) => trial.retrieval?.flags.includes(flag)).length;
    return count
      ? `${identity.label} ${what} in ${count} of ${counted(trials.length, "trial")}, which got an empty list (${flag}).`
      : [];
  });
}

/** A change that befell every arm alike makes no difference between them, but the run is then of two models. */
export function serverWarnings(arms: readonly ArmTrials[]): string[] {
  const own = arms
    .filter(
      ({ identity }) =>
        !identity.changes?.model && !identity.changes?.base_url && !identity.changes?.verifier,
    )
    .flatMap(({ trials }) => trials);
  const models = [
    ...new Set(own.flatMap(({ episode, origin }) => (!origin && episode?.served_models) || [])),
  ];
  const trials = arms.flatMap((arm) => arm.trials);
  const cut = trials.filter((trial) => flagsOf(trial).includes("prompt_truncated")).length;
  const refused = trials.filter((trial) => trial.episode?.stop_reason === "refused");
  const unpaid = refused.filter(wasRefusedAtOnce).length;
  return [
    models.length > 1 && `The model changed during the run: its server answered as ${listSome(models)}.`,
    cut > 0 &&
      `The server dropped a part of the prompt in ${counted(cut, "trial")} (prompt_truncated). Raise its context length.`,
    refused.length > 0 &&
      `The server refused to go on with ${counted(refused.length, "trial")}, and the work so far was graded. See episode.refusal in trial.json.` +
        (unpaid > 0 ? ` Repeat the run's command to try again the ${unpaid} that had no round.` : ""),
  ].filter((warning) => typeof warning === "string");
}

/** How two arms may differ besides their options. No record can tell whether it mattered, so it is no doubt about a trial. */
export function warningsAbout(arm: ArmTrials, baseline: ArmTrials, run: Run): string[] {
  const [own, other] = [arm, baseline].map(({ trials }) => trials[0]?.origin);
  const setups = own && other ? differences(other.setup, own.setup) : [];
  const both = `${arm.identity.label} and ${baseline.identity.label}`;
  const versions = differingVersions([arm, run], [baseline, run]);
  return [
    versions &&
      `${both} were made by different versions of codegrep-bench ${versions}, so a fault that was corrected in between would look like an effect.`,
    setups.length > 0 &&
      `${both} come from runs that differ in setup (${listSome(setups, 3)}), so any of that would look like an effect.`,
    ranApart(arm, baseline) &&
      `${both} ran at different times, so a change in the model server would look like an effect.`,
    ...(["context_overflow", "timeout"] as const).map((reason) => {
      const rates = unevenStops(arm, baseline, reason);
      return (
        rates &&
        `${both} differ in how often they stop at ${reason}: ${rates.map(percent).join(" against ")}.`
      );
    }),
  ].filter((warning) => typeof warning === "string");
}

/** Such as "(0.2.0 against 0.1.0, on 40 instances)". Null if each instance's trials come from the same versions. */
export function differingVersions(...sides: readonly [ArmInRun, ArmInRun]): string | null {
  // Trials from before they recorded it have the version that began their run.
  const versionsOf = (ids: readonly string[]): string[] =>
    sides.map(([{ byInstance }, run]) => {
      const trials = ids
        .flatMap((id) => byInstance.get(id) ?? [])
        .filter(({ source }) => source !== "imported");
      return [...new Set(trials.map((trial) => trial.version ?? run.bench_version))].sort().join(" and ");
    });
  const differing = [...sides[0][0].byInstance.keys()].filter((id) => {
    const [own, other] = versionsOf([id]);
    return own && other && own !== other;
  });
  if (differing.length === 0) return null;
  return `(${versionsOf(differing).join(" against ")}, on ${counted(differing.length, "instance")})`;
}

type ArmInRun = readonly [ArmTrials, Run];

/** With fewer instances, one may well hold half of the cost. */
const FEWEST_FOR_OUTLIER = 10;

/** Such an instance is a runaway episode or a slip in a table, and either way it sets the range. */
export function outliers(arm: ArmTrials): string[] {
  const kinds = [
    ["tokens", MEASURES.netTokens],
    ["cost", moneyAt({})],
  ] as const;
  return kinds
    .flatMap(([kind, measure]) => {
      const means = [...instanceMeans(arm, measure)];
      const total = sumBy(means, ([, amount]) => amount);
      const [id, amount = 0] = means.find(([, each]) => each > total / 2) ?? [];
      return id && means.length >= FEWEST_FOR_OUTLIER
        ? `One instance, ${id}, holds ${wholePercent(amount / total)} of the ${kind} of ${arm.identity.label}.`
        : [];
    })
    .slice(0, 1);
}

/** One arm had finished before the other began, or an instance's trials were typically an hour apart. */
function ranApart(arm: ArmTrials, baseline: ArmTrials): boolean {
  const starts = pairsOf(arm, baseline, timeOf("started_at"));
  const ends = pairsOf(arm, baseline, timeOf("finished_at"));
  const follows = (later: 0 | 1, earlier: 0 | 1): boolean => {
    const lastEnd = ends.reduce((last, pair) => Math.max(last, pair[earlier]), 0);
    return starts.every((pair) => pair[later] > lastEnd);
  };
  if (ends.length > 2 && (follows(0, 1) || follows(1, 0))) return true;
  return (median(starts.map(([own, other]) => Math.abs(own - other))) ?? 0) > HOUR;
}

/** Time matters only where a live model answered. A shared episode ran when another trial did. */
function timeOf(field: "started_at" | "finished_at"): Measure {
  return (trial) =>
    (trial.source === "live" &&
      !trial.shared_with &&
      trial.episode?.rounds &&
      Date.parse(trial[field] ?? "")) ||
    null;
}

/** The two arms' rates, if they are five points apart or more than chance explains. */
function unevenStops(arm: ArmTrials, baseline: ArmTrials, reason: StopReason): number[] | null {
  const stopped: Measure = (trial) =>
    isGraded(trial) && trial.episode?.stop_reason ? Number(trial.episode.stop_reason === reason) : null;
  const pairs = pairsOf(arm, baseline, stopped);
  const changes = pairs.map(([own, other]) => own - other);
  const uneven = Math.abs(sum(changes) / pairs.length) >= 0.05 || signFlip(changes) < ALPHA;
  return uneven ? ([0, 1] as const).map((side) => sum(pairs.map((pair) => pair[side])) / pairs.length) : null;
}
