import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { sortBy } from "es-toolkit/array/sortBy";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { streamRows } from "../../io/read/rows.ts";
import { didYouMean } from "../../io/suggest.ts";
import type { ArmIdentity } from "../../records/arm.ts";
import { pricingOf } from "../../records/prices.ts";
import { readRun, trialDir } from "../../records/read.ts";
import { differences } from "../../records/run.ts";
import { rulesInForce, withRules } from "../../records/stopping.ts";
import { openStore, runDirOf } from "../../records/store.ts";
import { flagsOf, hasVerdict, keyOf, type Trial, trialId, UNKNOWN_VERDICT } from "../../records/trial.ts";
import { groupBy } from "../../stats/arms.ts";
import { type Skipped, startsLog } from "../../trajectories/parts.ts";
import { isRunFolder } from "../../trajectories/sources.ts";
import { listSome } from "../formats/numbers.ts";
import { publish, stage, withDraft } from "./draft.ts";
import { fromLogs } from "./from-logs.ts";
import { fromResults } from "./results/from-results.ts";
import { withPatches } from "./results/patches.ts";
import type { ImportRequest, Source } from "./source.ts";
import type { Incoming } from "./trial.ts";

export interface ImportedArm {
  readonly arm: string;
  readonly n: number;
  readonly resolved: number;
  /** How many of the `n` came with each. A column that was not recognised shows here. */
  readonly with_verdicts: number;
  readonly with_rounds: number;
  readonly with_tokens: number;
  readonly with_cost: number;
  /** The instances whose verdict is unknown, and those that are marked as faults. */
  readonly unknown: readonly string[];
  readonly faults: readonly string[];
}

/** Its own counts are over all of `arms`. */
export interface Imported extends ImportedArm {
  /** The run's folder. */
  readonly run: string;
  readonly arms: readonly ImportedArm[];
  readonly skipped: readonly Skipped[];
}

/** Stores results that were made elsewhere as arms of a run with no setup. Importing twice changes nothing. */
export async function importResults(request: ImportRequest): Promise<Imported> {
  // A bad name is refused before the work, not after it.
  runDirOf(request);
  return withDraft(request.runsDir, async (draft) => {
    const { incoming, skipped, ...source } = await readSource(request, draft);
    const byLabel = [...labelled(incoming, request)];
    if (request.predictions !== undefined) {
      const [arm, ...others] = byLabel;
      if (!arm || others.length)
        throw new InputError("--predictions holds the patches of one arm. Choose it with --arm.");
      arm[1] = await withPatches(arm[1], request.predictions, draft, request);
    }
    const arms = byLabel.map(([label, own]) => {
      const arm = identityOf(label, own);
      return own.map(({ trial, folder }) => ({ trial: { ...trial, arm }, folder }));
    });
    const rules = byLabel.flatMap(([label, [first]]) => {
      const rule = source.rules?.[first?.arm ?? ""];
      return rule ? [[label.trim(), rule]] : [];
    });
    await stage(draft, arms.flat(), request.signal);
    const trials = arms.map((own) => own.map(({ trial }) => trial));
    const run = await save(trials.flat(), draft, { ...source, rules: Object.fromEntries(rules) }, request);
    return { run, ...countsOf(trials.flat()), arms: trials.map(countsOf), skipped };
  });
}

async function readSource(request: ImportRequest, draft: string): Promise<Source> {
  const { path, runsDir, verdicts } = request;
  const run = [path, ...(existsSync(path) ? [] : [resolve(runsDir, path)])].find(isRunFolder);
  if (!run && (await holdsLogs(path))) return fromLogs(request, draft);
  const source = run ? fromRun(run) : await fromResults(request);
  if (verdicts)
    throw new InputError(`--verdicts is for trajectories, and ${path} has its own. Leave it out.`);
  return source;
}

/** A pipe can be read only once, so it is taken for a table. */
async function holdsLogs(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return stats?.isDirectory() ?? false;
  let looked = 0;
  for await (const entry of streamRows(path)) {
    if (entry.file !== path || ("value" in entry && startsLog(entry.value))) return true;
    if (++looked === 5) break;
  }
  return false;
}

/** Trials that still wait for a verdict stay behind. */
function fromRun(folder: string): Source {
  const { name, dir, run, plan, pricing, trials } = readRun(folder);
  const incoming = trials
    .filter(({ outcome }) => outcome !== null || run.kind !== "agent")
    .map((trial) => ({
      arm: trial.arm.label,
      identity: trial.arm,
      trial: { origin: { run: name, setup: run.setup }, ...trial, fingerprint: undefined },
      folder: trialDir(dir, keyOf(trial)),
    }));
  if (incoming.length === 0) throw new InputError(`The run "${name}" has no finished trial.`);
  return { dataset: plan?.dataset, incoming, skipped: [], pricing, rules: rulesInForce({ plan, trials }) };
}

/** The arms that the request asks for, by their labels in the run. */
function labelled(
  incoming: readonly Incoming[],
  { path, arm, as }: ImportRequest,
): Map<string, readonly Incoming[]> {
  const fileName = basename(resolve(path)).replace(
    /(?<=.)(\.(report|results|traj|jsonl?|[ct]sv|txt|parquet|tar|t?gz))+$/i,
    "",
  );
  const arms = groupBy(incoming, (each) => each.arm ?? fileName);
  const label = as ?? arm;
  if (label === undefined) return arms;
  const chosen = arms.get(arm ?? "") ?? incoming;
  if (new Set(chosen.map(({ trial }) => `${trial.instance.id}/${trial.repeat}`)).size < chosen.length) {
    const hint =
      didYouMean(arm ?? "", arms.keys()) || ` Give --arm one of: ${listSome([...arms.keys()], 10)}.`;
    throw new InputError(`${path} has several arms${arm ? `, and none is "${arm}"` : ""}.${hint}`);
  }
  return new Map([[label, chosen]]);
}

function identityOf(given: string, incoming: readonly Incoming[]): ArmIdentity {
  const label = given.trim();
  if (!label || label.length > 200) throw new InputError("Give --arm a label of 1 to 200 characters.");
  const own = incoming[0]?.identity;
  if (own) return { ...own, label };
  const results = incoming.map(({ trial: { instance, repeat, outcome, reason, episode } }) => ({
    id: instance.id,
    repeat,
    resolved: outcome === "resolved",
    reason,
    rounds: episode?.rounds,
    tokens: episode?.tokens,
  }));
  const revision = hashOf(sortBy(results, ["id", "repeat"])).slice(0, 16);
  return { label, retriever: "imported", options: {}, revision, models: [], uses_answer: false };
}

async function save(
  trials: readonly Trial[],
  draft: string,
  { dataset = "", pricing, rules }: Pick<Source, "dataset" | "pricing" | "rules">,
  { runsDir, name, notify }: ImportRequest,
): Promise<string> {
  const labels = [...new Set(trials.map(({ arm }) => arm.label))];
  const instances = trials.map(({ instance }) => instance);
  const store = await openStore({ runsDir, name, kind: "imported", setup: null, arms: [], instances });
  try {
    const byId = new Map(trials.map((trial) => [trialId(keyOf(trial)), trial]));
    const lost = store.stored.trials.find(
      (stored) => labels.includes(stored.arm.label) && !keeps(stored, byId.get(trialId(keyOf(stored)))),
    );
    if (lost) {
      throw new InputError(
        `The run "${name}" already has other results as "${lost.arm.label}". Choose another label with --as, or another --name.`,
      );
    }
    const firsts = groupBy(
      trials.filter(({ repeat }) => repeat === 1),
      ({ instance }) => instance.id,
    );
    const inAll = [...firsts].filter(([, each]) => each.length === labels.length).map(([id]) => id);
    const others = Object.entries(rulesInForce(store.stored)).filter(([arm]) => !labels.includes(arm));
    const plan = { dataset, arms: labels, instances: inAll, repeats: 1 };
    await store.savePlan(withRules(plan, { ...Object.fromEntries(others), ...rules }));
    // A run has one set of prices, and new ones would change the money of the arms that it already has.
    const kept = await store.savePrices(pricingOf(store.stored.pricing, pricing));
    if (differences(kept, { ...pricingOf(pricing, kept), listPrices: kept.listPrices }).length > 0)
      notify(`warning: The run "${name}" already has other prices, and they apply to this import too.`);
    publish(draft, store.stored.dir);
    return store.stored.dir;
  } finally {
    await store.close();
  }
}

/** An import may add to a stored trial, as with its verdict or its cost, or mark it as a fault. It changes no figure. */
function keeps(stored: Trial, incoming: Trial | undefined): boolean {
  const figuresOf = (trial: Trial): unknown[] => [
    hasVerdict(trial) ? trial.outcome : null,
    trial.episode?.rounds,
    trial.episode?.tokens.total,
    trial.episode?.tokens.cost,
    trial.retrieval?.files.join("\n"),
    trial.origin?.run,
  ];
  if (!incoming || incoming.outcome === "error") return incoming !== undefined;
  const figures = figuresOf(incoming);
  return figuresOf(stored).every((figure, at) => figure == null || figure === figures[at]);
}

function countsOf(trials: readonly Trial[]): ImportedArm {
  const count = (has: (trial: Trial) => boolean): number => trials.filter(has).length;
  const ids = (has: (trial: Trial) => boolean): string[] =>
    trials.filter(has).map(({ instance }) => instance.id);
  return {
    arm: [...new Set(trials.map(({ arm }) => arm.label))].join(", "),
    n: trials.length,
    resolved: count(({ outcome }) => outcome === "resolved"),
    with_verdicts: count(hasVerdict),
    with_rounds: count(({ episode }) => episode?.rounds != null),
    with_tokens: count(({ episode }) => episode?.tokens.total != null),
    with_cost: count(({ episode }) => episode?.tokens.cost != null),
    unknown: ids((trial) => flagsOf(trial).includes(UNKNOWN_VERDICT)),
    faults: ids(({ outcome }) => outcome === "error"),
  };
}
