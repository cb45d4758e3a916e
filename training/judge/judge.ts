import { type DatasetOptions, loadDataset } from "../../instances/datasets/dataset.ts";
import type { Instance } from "../../instances/instance.ts";
import { selectInstances } from "../../instances/select.ts";
import { type Prices, priceOf } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import type { CompareOptions } from "../../stats/compare.ts";
import { type Answer, type AskOptions, askAbout, checkableTrials } from "./answers.ts";
import { type JudgeSettings, openPatchJudge, type Spent } from "./ask.ts";
import { type Audit, auditJudge, baselineOf } from "./audit.ts";

export interface JudgeOptions
  extends JudgeSettings,
    CompareOptions,
    Omit<AskOptions, "dataset">,
    Pick<DatasetOptions, "cache"> {
  /** If it is not where the run says. */
  readonly dataset?: string;
  /** Only this many of the run's instances, spread over its repositories. */
  readonly n?: number;
  /** Of the judge's model. */
  readonly prices?: Prices;
}

export interface JudgedRun extends Audit {
  readonly run: string;
  /** The model whose answers these are. */
  readonly judge: string;
  readonly instances: number;
  readonly spent: Readonly<Record<"asked" | "stored", Spent & { readonly cost: number | null }>>;
  readonly trials: readonly {
    readonly instance_id: string;
    readonly arm: string;
    readonly repeat: number;
    readonly by_tests: boolean;
    readonly by_judge: Answer;
  }[];
}

/** Asks a model about each of a run's patches, and audits its answers. No stored verdict is changed. */
export async function judgeRun(stored: StoredRun, options: JudgeOptions): Promise<JudgedRun> {
  const { n, prices } = options;
  const checkable = checkableTrials(stored);
  const dataset = await loadDataset(options.dataset ?? stored.plan?.dataset ?? "verified", options);
  const ids = new Set(checkable.map(({ instance }) => instance.id));
  const instances = dataset.instances.filter(({ task }) => ids.has(task.instance_id));
  const sample =
    n !== undefined && n < instances.length && selectInstances({ ...dataset, instances }, { n, seed: 0 });
  const run = sample ? narrowed(stored, sample) : stored;
  // A misspelt baseline is refused before anything is spent.
  baselineOf(run, options.baseline);

  const trials = checkableTrials(run);
  const judge = await openPatchJudge(run.dir, options);
  const answers = await askAbout(run.dir, trials, judge, { ...options, dataset });
  const priced = (spent: Spent): JudgedRun["spent"]["asked"] => ({
    ...spent,
    cost: priceOf(spent.tokens, prices),
  });
  return {
    run: run.name,
    judge: judge.name,
    instances: new Set(trials.map(({ instance }) => instance.id)).size,
    ...auditJudge(run, answers, options),
    spent: { asked: priced(judge.spent.asked), stored: priced(judge.spent.stored) },
    trials: trials.map((trial) => ({
      instance_id: trial.instance.id,
      arm: trial.arm.label,
      repeat: trial.repeat,
      by_tests: trial.outcome === "resolved",
      by_judge: answers.get(trial) ?? "no_patch",
    })),
  };
}

/** Its plan asks for no instance, so that those left out are not taken for missing ones. */
function narrowed(run: StoredRun, instances: readonly Instance[]): StoredRun {
  const chosen = new Set(instances.map(({ task }) => task.instance_id));
  const trials = run.trials.filter(({ instance }) => chosen.has(instance.id));
  return { ...run, trials, plan: run.plan && { ...run.plan, instances: [] } };
}
