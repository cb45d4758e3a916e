import type { Command } from "commander";
import { InputError } from "../io/errors.ts";
import type { ModelSettings } from "../models/connect.ts";
import type { Store } from "../records/store.ts";
import {
  type ArmFlags,
  addArmFlags,
  addDatasetFlags,
  addModelFlags,
  type DatasetFlags,
  wholeNumber,
} from "./flags.ts";
import { EXIT, notify, print, printJson, stopOnInterrupt } from "./terminal.ts";

interface Flags extends DatasetFlags, ArmFlags, ModelSettings {
  readonly labels?: string;
  readonly explain?: boolean;
  readonly concurrency: number;
  readonly name?: string;
  readonly runs: string;
  readonly json?: boolean;
}

const DEFAULT_ARMS = "bm25,lexical";

export function addRetrieve(program: Command): void {
  const command = program
    .command("retrieve")
    .description(`score retrievers against the gold files, with no agent (default: ${DEFAULT_ARMS})`);
  addModelFlags(addDatasetFlags(addArmFlags(command)))
    .option("--labels <file>", "score against these {instance_id, files} rows instead of the gold files")
    .option("--explain", "show each ranking against the gold files; needs --instance or --n")
    .option("--concurrency <count>", "instances at once", wholeNumber(1), 8)
    .option("--name <name>", "store the results as a run, or add to it")
    .option("--runs <dir>", "the folder of runs", "runs")
    .option("--json", "print one JSON document")
    .action(retrieve);
}

async function retrieve(flags: Flags): Promise<void> {
  if (flags.explain && !flags.instance && !flags.n) {
    throw new InputError("--explain shows each instance's ranking. Choose some with --instance ID or --n.");
  }
  const signal = stopOnInterrupt();
  const [{ openInputs, specsOf }, { selectInstances }, { closeArms, openArms }, lab] = await Promise.all([
    import("./inputs.ts"),
    import("../instances/select.ts"),
    import("../retrievers/arm.ts"),
    import("../retrievers/lab/lab.ts"),
  ]);
  const specs = specsOf(flags.retriever ?? [DEFAULT_ARMS]);
  if (specs.length === 0) throw new InputError(`Give --retriever an arm, such as ${DEFAULT_ARMS}.`);
  const labels = flags.labels === undefined ? undefined : await lab.readLabels(flags.labels);
  const inputs = await openInputs(flags, signal);
  const { cache, dataset, repositories } = inputs;
  const { n, instance: ids, seed } = flags;
  const instances = labels
    ? selectInstances(lab.labelledPart(dataset, labels, ids), { n, ids, seed })
    : inputs.instances;

  const replayed = flags.replay !== undefined;
  const resources = {
    cache,
    repositories,
    models: { ...flags, notify },
    seed,
    answers: dataset.instances,
    notify,
    signal,
  };
  const arms = await openArms(specs, resources, flags);
  let store: Store | undefined;
  try {
    await repositories.prepare(instances.map(({ task }) => task));
    if (flags.name !== undefined) {
      const run = { runsDir: flags.runs, name: flags.name, dataset: dataset.name, replayed };
      store = await lab.openRetrievalRun(run, arms, instances);
    }
    const trials = await lab.retrieveAll({
      arms,
      instances,
      concurrency: flags.concurrency,
      replayed,
      store,
      onProgress: progress(),
      signal,
    });
    const scores = lab.scoreTrials(
      arms.map((arm) => arm.identity),
      trials,
      labels,
    );
    const rows = flags.explain ? await lab.explainRows(scores.rows, arms, instances, signal) : scores.rows;
    const result = { dataset: dataset.name, run: store?.stored.dir ?? null, ...scores, rows };
    if (flags.json) printJson(result);
    else print((await import("./retrieve-view.ts")).showRetrieval(result));
    if (scores.arms.some((arm) => arm.errors > 0)) process.exitCode = EXIT.incomplete;
  } finally {
    await Promise.all([closeArms(arms), store?.close()]);
  }
}

/** Silent for a job that is over in a moment. */
function progress(): (done: number, total: number) => void {
  const interval = process.stderr.isTTY ? 200 : 10_000;
  let shownAt = Date.now();
  return (done, total) => {
    if (process.stderr.isTTY && done === total) process.stderr.write("\x1b[K");
    if (done === total || Date.now() - shownAt < interval) return;
    shownAt = Date.now();
    process.stderr.write(`Retrieved for ${done} of ${total} instances${process.stderr.isTTY ? "\r" : "\n"}`);
  };
}
