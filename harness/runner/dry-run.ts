import { existsSync } from "node:fs";
import { join } from "node:path";
import { sumBy } from "es-toolkit/math/sumBy";
import { environmentOf } from "../../instances/environment.ts";
import type { Inputs } from "../../instances/inputs.ts";
import { mapStopping } from "../../io/attempts.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { InputError } from "../../io/errors.ts";
import { BASELINE, retrieves } from "../../records/arm.ts";
import { mean } from "../../records/averages.ts";
import { refuseMixing } from "../../records/identity.ts";
import { pricingOf, type Spent, spentCost } from "../../records/prices.ts";
import { readRun } from "../../records/read.ts";
import { readSpending } from "../../records/spending.ts";
import { runDirOf } from "../../records/store.ts";
import { keyOf, type Trial, type TrialKey, trialId } from "../../records/trial.ts";
import { FREE_RETRIEVERS } from "../../retrievers/table.ts";
import { connectEngine } from "../sandbox/docker/engine.ts";
import { forecastPulls, warningsOf } from "../sandbox/images/pull-forecast.ts";
import { type Budget, detectableWith, jobsWithin, publishedEpisode } from "./budget.ts";
import type { RunConfig, RunOptions } from "./config.ts";
import { checkCostCap, hasCap } from "./coordinator/caps.ts";
import { reopened, trialsToRedo } from "./coordinator/redo.ts";
import { isDone, remainingJobs, trialsToResume, warnOfPayingAgain } from "./coordinator/resume.ts";
import { batchesOf } from "./coordinator/until-clear.ts";
import { type AgentExperiment, pricingIn } from "./experiment/experiment.ts";
import { retrieve } from "./instance/instance.ts";
import { groupByEpisode } from "./instance/sharing.ts";
import { openTrial } from "./instance/trial.ts";
import { type Job, stopSignals } from "./job.ts";
import { type PlannedJob, planRun, trialsOf } from "./plan.ts";
import { withAgentExperiment } from "./run.ts";

/** What a run would do. Estimates are null where there is nothing to base them on. */
export interface DryRun {
  readonly run: string;
  readonly instances: number;
  readonly arms: readonly {
    readonly arm: string;
    readonly trials: number;
    readonly done: number;
    /** The episodes that it would run itself. Its other trials share another arm's. */
    readonly episodes: number;
    /** For the work still to do, from the mean of the run's earlier ones. */
    readonly likely_tokens: number | null;
    readonly likely_cost: number | null;
  }[];
  /** How many episodes would run in all. Where lists are not free to compute, it is not exact, and the most there can be. */
  readonly episodes: { readonly count: number; readonly exact: boolean };
  /** Null without a cap. */
  readonly budget: Budget | null;
  /** Null when this machine would use no images. */
  readonly images: {
    readonly to_pull: readonly string[];
    /** From the mean size of those that are here. Layers are shared, so this is an upper estimate. */
    readonly likely_bytes: number | null;
    /** For official images, their share of what the whole of Verified is reported to take. */
    readonly published_bytes: number | null;
    readonly free_bytes: number | null;
    /** The least that Docker Hub's limit allows, without a paid account. */
    readonly wait_hours: number;
    readonly warnings: readonly string[];
  } | null;
}

/** Checks the options as a run would, and spends and writes nothing. */
export function dryRun(options: RunOptions): Promise<DryRun> {
  return withAgentExperiment(options, describeRun);
}

async function describeRun(experiment: AgentExperiment, inputs: Inputs, config: RunConfig): Promise<DryRun> {
  const planned = planRun(experiment, inputs, config);
  const { plan, runRequest } = planned;
  if (!runRequest) throw new Error("An agent's run is always stored.");
  const dir = runDirOf(runRequest);
  const stored = existsSync(join(dir, "run.json")) ? readRun(dir) : undefined;
  if (stored) refuseMixing(stored, runRequest);
  else warnOfPayingAgain(runRequest, config.notify);
  const pricing = pricingOf(pricingIn(experiment, config), stored?.pricing);
  checkCostCap(config, experiment, pricing);
  const toRedo = trialsToRedo(config.redo ?? [], stored?.trials ?? [], planned.jobs);
  const trials = trialsToResume([...(stored?.trials ?? []), ...toRedo.map(reopened)]);
  // The looks of --until-clear depend on the stored trials alone, so these batches end where the run's would.
  const batches = batchesOf(planned, stored?.plan, trials, { ...config, ...pricing, notify() {} });
  const jobs = [...batches].flatMap((batch) => batch.jobs);
  const remains = (key: TrialKey): boolean => !isDone(trials.get(trialId(key)));
  const toDo: Job[] = [];
  for await (const job of remainingJobs(jobs, trials, stored, config)) toDo.push(job);
  const { episodes, exact } = await episodesToRun(experiment, toDo, inputs);

  const inTokens: Unit = ({ tokens }) => tokens.total;
  const inMoney: Unit = (spent) => spentCost(spent, pricing);
  /** What each of an arm's trials is likely to add. Null if the run has no episode to go by. */
  function estimate(
    arm: string,
    unit: Unit,
    orElse: number | null = null,
  ): ((key: TrialKey) => number) | null {
    const sizes = typicalSizes([...trials.values()], arm, unit);
    const [episode, search] = [sizes.episode ?? orElse, sizes.search ?? 0];
    if (episode === null) return null;
    return (key) =>
      (episodes.has(trialId(key)) ? episode : 0) + (trials.get(trialId(key))?.episode ? 0 : search);
  }

  const arms = plan.arms.map((arm) => {
    const own = jobs.flatMap(({ keys }) => keys.filter((key) => key.arm === arm));
    const [tokens, money] = [estimate(arm, inTokens), estimate(arm, inMoney)];
    return {
      arm,
      trials: own.length,
      done: own.filter((key) => !remains(key)).length,
      episodes: own.filter((key) => episodes.has(trialId(key))).length,
      likely_tokens: tokens && sumBy(own, tokens),
      likely_cost: money && sumBy(own, money),
    };
  });

  function budget(): Budget {
    const within = (unit: Unit, cap: number | undefined): number => {
      if (cap === undefined) return jobs.length;
      const spent = sumBy(readSpending(dir, stored?.trials ?? []), (part) => unit(part) ?? 0);
      const likely = new Map(
        experiment.arms.map((arm) => {
          const { label } = arm.identity;
          return [label, estimate(label, unit, unit(publishedEpisode(arm)) ?? 0)];
        }),
      );
      const costs = jobs.map(({ keys }) => sumBy(keys, (key) => likely.get(key.arm)?.(key) ?? 0));
      return jobsWithin(costs, cap - spent);
    };
    const instances = Math.min(within(inTokens, config.maxTokensTotal), within(inMoney, config.maxCost));
    return {
      instances,
      episode_size_from: arms.some(({ likely_tokens }) => likely_tokens === null) ? "published" : "run",
      ...detectableWith(instances, trialsOf(jobs, trials), plan, pricing),
    };
  }

  const remaining = jobs.filter(({ keys }) => keys.some(remains));
  const usesImages = config.sandbox !== "local" && config.queue === undefined;
  return {
    run: dir,
    instances: jobs.length,
    arms,
    episodes: { count: episodes.size, exact },
    budget: hasCap(config) ? budget() : null,
    images: usesImages ? await imagesFor(jobs, remaining, config, inputs.cache) : null,
  };
}

/** The first two steps of each instance, with the lists that cost nothing. Without a list, a trial counts as an episode. */
async function episodesToRun(
  experiment: AgentExperiment,
  jobs: readonly Job[],
  { repositories, notify, signal }: Inputs,
): Promise<{ episodes: Set<string>; exact: boolean }> {
  const tasks = jobs.map(({ instance }) => instance.task);
  // A dry run downloads no repository.
  let free = tasks.every(repositories.isLocal) && jobs[0]?.graded ? FREE_RETRIEVERS : [BASELINE];
  if (experiment.arms.some(({ identity }) => retrieves(identity) && free.includes(identity.retriever)))
    await repositories.prepare(tasks).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      notify(`warning: ${error.message}`);
      free = [BASELINE];
    });

  const episodes = new Set<string>();
  let exact = true;
  await mapStopping(jobs, { concurrency: 8, signal }, async (job, stop) => {
    const trials = job.trials.map((remaining) => openTrial(experiment, job, remaining, async () => {}));
    for (const trial of trials) {
      const { arm } = trial.record;
      if (free.includes(arm.retriever)) await retrieve(trial, experiment, stopSignals(stop));
      if (trial.record.error)
        notify(`warning: ${arm.label} failed on ${trial.record.instance.id}: ${trial.record.error.message}`);
    }
    const unlisted = trials.filter(({ record }) => !record.retrieval);
    const leaders = (await groupByEpisode(experiment, trials, job.graded)).flatMap(
      ({ leader }) => leader ?? [],
    );
    for (const { record } of [...leaders, ...unlisted])
      if (!record.episode) episodes.add(trialId(keyOf(record)));
    exact &&= unlisted.length === 0 || !job.graded;
  });
  return { episodes, exact };
}

/** Tokens or money. */
type Unit = (spent: Spent) => number | null;

/** The mean size of an arm's episode and of its search. An arm with no episode yet gets the mean of all. */
function typicalSizes(
  trials: readonly Trial[],
  arm: string,
  unit: Unit,
): Record<"episode" | "search", number | null> {
  const own = trials.filter((trial) => trial.arm.label === arm);
  const episodeOf = ({ arm, episode }: Trial): number | null =>
    episode && unit({ arm, tokens: episode.tokens });
  return {
    episode: mean(own.map(episodeOf)) ?? mean(trials.filter((trial) => !trial.shared_with).map(episodeOf)),
    search: mean(
      own.map(({ arm, retrieval }) => retrieval && unit({ arm, tokens: retrieval.tokens, by: "retriever" })),
    ),
  };
}

async function imagesFor(
  jobs: readonly PlannedJob[],
  remaining: readonly PlannedJob[],
  config: RunConfig,
  cache: Cache,
): Promise<DryRun["images"]> {
  const imageOf = ({ instance }: PlannedJob): string => environmentOf(instance).image;
  const needed = remaining.map(imageOf);
  const forecast = await forecastPulls(await connectEngine(), needed, config, cache, jobs.map(imageOf));
  return {
    to_pull: forecast.missing,
    likely_bytes: forecast.likelyBytes,
    published_bytes: forecast.publishedBytes,
    free_bytes: forecast.disk?.freeBytes ?? null,
    wait_hours: forecast.waitHours,
    warnings: warningsOf(forecast),
  };
}
