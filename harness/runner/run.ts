import { existsSync } from "node:fs";
import { type Inputs, openInputs } from "../../instances/inputs.ts";
import { InputError } from "../../io/errors.ts";
import type { StoredRun } from "../../records/read.ts";
import { openStore, runDirOf, type Store } from "../../records/store.ts";
import type { Trial } from "../../records/trial.ts";
import { closeArms } from "../../retrievers/arm/arm.ts";
import { corpusWarnings } from "../../retrievers/evaluate/coverage.ts";
import { checkGradable } from "../grading/grade.ts";
import { type RunConfig, type RunOptions, runConfig } from "./config.ts";
import { checkCostCap } from "./coordinator/caps.ts";
import { coordinate } from "./coordinator/coordinator.ts";
import { confirmLists } from "./coordinator/out-of-step.ts";
import { warnOfPayingAgain } from "./coordinator/resume.ts";
import {
  type AgentExperiment,
  type Experiment,
  openAgentExperiment,
  pricingIn,
  readsRepositories,
} from "./experiment/experiment.ts";
import { openRuntime } from "./experiment/runtime.ts";
import type { Scheduler } from "./job.ts";
import { planRun } from "./plan.ts";
import { queueScheduler } from "./queue/scheduler.ts";
import { localScheduler } from "./scheduler.ts";

export interface RunResult {
  /** The run folder, narrowed to the trials that were asked for. */
  readonly run: StoredRun;
  /** Why it stopped before its end, if it did: an interruption, a cap, an outage or a wrong key. */
  readonly stopped: Error | null;
}

/** Runs, or resumes, every arm on every selected instance. It checks all that it can before it spends anything. */
export async function runBenchmark(options: RunOptions = {}): Promise<RunResult> {
  const { run, stopped } = await withAgentExperiment(options, runExperiment);
  if (!run) throw new Error("An agent's run is always stored.");
  return { run, stopped };
}

/** Checks the options and opens what they name, for as long as `use` takes. */
export async function withAgentExperiment<T>(
  options: RunOptions,
  use: (experiment: AgentExperiment, inputs: Inputs, config: RunConfig) => Promise<T>,
): Promise<T> {
  const config = runConfig(options);
  const inputs = await openInputs(config);
  checkGradable(inputs.instances);
  const experiment = await openAgentExperiment(config, inputs.dataset.instances, inputs);
  return use(experiment, inputs, config).finally(() => closeArms(experiment.arms));
}

/** Plans the trials, opens their folder and a scheduler, and has the trials done. `run` is null if they have no folder. */
export async function runExperiment(
  experiment: Experiment,
  inputs: Inputs,
  config: RunConfig,
): Promise<{ run: StoredRun | null; trials: readonly Trial[]; stopped: Error | null }> {
  const planned = planRun(experiment, inputs, config);
  const { jobs, runRequest } = planned;
  const instances = [jobs[0].instance, ...jobs.slice(1).map(({ instance }) => instance)] as const;
  const given = pricingIn(experiment, config);
  let scheduler: Scheduler | undefined;
  let store: Store | null = null;

  async function warnOfCorpora(): Promise<void> {
    for (const warning of await corpusWarnings(experiment.arms, instances)) config.notify(warning);
  }

  async function newScheduler(): Promise<Scheduler> {
    if (config.queue !== undefined) return queueScheduler(config.queue, experiment, planned, inputs, config);
    if (readsRepositories(experiment)) await inputs.repositories.prepare(instances.map(({ task }) => task));
    if (experiment.setup) await warnOfCorpora();
    return localScheduler(await openRuntime(experiment, config, instances, inputs), config);
  }
  // A finished run needs none, and so neither Docker nor its models' tools.
  async function openScheduler(): Promise<Scheduler> {
    scheduler ??= await newScheduler();
    return scheduler;
  }

  try {
    // A new folder is made only once the checks have passed.
    if (runRequest && !existsSync(runDirOf(runRequest))) {
      if (config.redo)
        throw new InputError(
          `--redo: there is no run "${runRequest.name}". Give the flags with which yours was made.`,
        );
      checkCostCap(config, experiment, given);
      warnOfPayingAgain(runRequest, config.notify);
      await openScheduler();
    }
    store = runRequest && (await openStore(runRequest));
    const pricing = (await store?.savePrices(given)) ?? given;
    // An existing folder may remember the prices that a cap needs, so its check comes only now.
    checkCostCap(config, experiment, pricing);
    const { plan, trials, stopped } = await coordinate(
      planned,
      store,
      { ...config, ...pricing },
      openScheduler,
    ).finally(() => confirmLists(experiment.arms, store));
    // With no agent to pay for, the warning can wait until the searches have read the snapshots anyway.
    if (!experiment.setup && scheduler && !stopped) await warnOfCorpora();
    const ids = instances.map(({ task }) => task.instance_id);
    const run = store && { ...store.stored, plan: { ...plan, instances: ids }, pricing, trials, damaged: [] };
    return { run, trials, stopped };
  } finally {
    await Promise.all([store?.close(), scheduler?.close?.()]);
  }
}
