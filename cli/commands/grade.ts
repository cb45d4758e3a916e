import { type Command, Option } from "commander";
import type { GradePredictionsOptions, GradeResult } from "../../harness/grading/predictions.ts";
import { InputError } from "../../io/errors.ts";
import { printable } from "../../io/read/text.ts";
import { addSandboxFlags, addTestLimitFlags } from "../flags/sandbox.ts";
import { addDatasetFlags, numberFrom, wholeNumber } from "../flags/shared.ts";
import {
  EXIT,
  interruption,
  notify,
  print,
  printJson,
  reportWhenQuiet,
  stopOnInterrupt,
} from "../terminal.ts";

interface GradeFlags extends Partial<GradePredictionsOptions> {
  readonly fromLogs?: string;
  readonly json?: boolean;
}

/** Regrading writes no logs and no summary. */
type Graded = Pick<GradeResult, "rows"> & Partial<GradeResult>;

export function addGrade(program: Command): void {
  const fromLogs = new Option(
    "--from-logs <dir>",
    "judge an official run's logs again; runs and writes nothing",
  );
  const command = program
    .command("grade")
    .description("grade predictions as the official SWE-bench harness does")
    .option("--predictions <file>", 'a JSONL or JSON file of patches, or "gold" for the reference patches')
    .addOption(fromLogs.conflicts("predictions"))
    .option("--run-id <name>", "names the folder under logs/run_evaluation, and the summary", "run")
    .option("--report-dir <dir>", "where the summary goes", ".")
    .option("--concurrency <count>", "instances at once", wholeNumber(1), 4)
    .option("--timeout <seconds>", "for each instance's tests", numberFrom(0.001, 86_400), 1800)
    .option("--fresh", "run the tests even where the cache has a verdict")
    .option("--json", "print one JSON document");
  addSandboxFlags(addDatasetFlags(addTestLimitFlags(command)))
    .addHelpText(
      "after",
      "\nThe official spellings work too: --predictions_path, --dataset_name, --run_id,\n" +
        "--max_workers, --instance_ids, --report_dir, -p, -d, -id, -i and -t.",
    )
    .action(async (flags: GradeFlags) => {
      const datasetGiven = command.getOptionValueSource("dataset") !== "default";
      const graded =
        flags.fromLogs === undefined
          ? await grade(flags)
          : await regrade(flags.fromLogs, flags, datasetGiven);
      if (flags.json) printJson(graded);
      else await show(graded);
      if (graded.rows.some((row) => row.outcome === "error")) process.exitCode = EXIT.incomplete;
    });
}

async function grade(flags: GradeFlags): Promise<Graded> {
  if (flags.predictions === undefined) {
    throw new InputError(
      "There is nothing to grade. Give --predictions FILE, --predictions gold or --from-logs DIR.",
    );
  }
  const signal = stopOnInterrupt();
  reportWhenQuiet();
  const { gradePredictions } = await import("../../harness/grading/predictions.ts");
  return gradePredictions({ ...flags, predictions: flags.predictions, notify, signal });
}

async function regrade(dir: string, flags: GradeFlags, datasetGiven: boolean): Promise<Graded> {
  const { openInputs } = await import("../../instances/inputs.ts");
  const { recordedDataset, regradeLogs } = await import("../../harness/grading/official/regrade.ts");
  const recorded = datasetGiven ? undefined : recordedDataset(dir);
  if (recorded) notify(`Using the data set that the folder's run.json names: ${recorded}`);
  const { dataset, instances } = await openInputs({
    ...flags,
    dataset: recorded ?? flags.dataset,
    notify,
    signal: interruption,
  });
  return { rows: await regradeLogs(dir, dataset, instances) };
}

async function show({ rows, logs, summary }: Graded): Promise<void> {
  const { toTerminal } = await import("../../reports/formats/terminal.ts");
  const { gradingDocument } = await import("../../reports/views/grading.ts");
  print(toTerminal(gradingDocument(rows)));
  if (logs) print(`\nLogs:    ${printable(logs)}\nSummary: ${printable(summary ?? "")}`);
}
