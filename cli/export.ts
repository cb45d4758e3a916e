import { type Command, Option } from "commander";
import { printable } from "../io/text.ts";
import type { StoredRun } from "../records/read.ts";
import { wholeNumber } from "./flags.ts";
import { interruption, notify, print, printJson } from "./terminal.ts";

interface ExportFlags {
  readonly format: keyof typeof FORMATS;
  readonly runs: string;
  readonly arm?: string;
  readonly repeat: number;
  readonly out?: string;
  readonly dataset?: string;
  readonly cache?: string;
  readonly json?: boolean;
}

const FORMATS = { submission: exportSubmission };

export function addExport(program: Command): void {
  program
    .command("export")
    .description("write one arm of a run as a leaderboard submission")
    .argument("[run]", "a run's name or folder (default: the latest)")
    .addOption(
      new Option("--format <name>", "what to write").choices(Object.keys(FORMATS)).default("submission"),
    )
    .option("--runs <dir>", "where runs are kept", "runs")
    .option("--arm <label>", "the arm to submit (default: the only one beside none)")
    .option("--repeat <number>", "the repeat to submit", wholeNumber(1), 1)
    .option("--out <dir>", "a new folder (default: <date>_<agent>_<model>_<arm>)")
    .option("--dataset <name>", "the run's data set, if it has moved")
    .option("--cache <dir>", "for downloads (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .action(async (name: string | undefined, flags: ExportFlags) => {
      const { chooseRuns } = await import("../reports/choose.ts");
      const [run] = chooseRuns(name === undefined ? [] : [name], flags.runs, "latest", notify);
      if (run) await FORMATS[flags.format](run, flags);
    });
}

async function exportSubmission(run: StoredRun, flags: ExportFlags): Promise<void> {
  const [{ chooseEntry }, { writeSubmission }, { storedTrialFiles }, { openInputs }] = await Promise.all([
    import("../reports/export/choose.ts"),
    import("../reports/export/submission.ts"),
    import("../harness/grading/official/stored.ts"),
    import("./inputs.ts"),
  ]);
  const entry = chooseEntry(run, flags.arm, flags.repeat);
  const source = flags.dataset ?? run.plan?.dataset ?? "verified";
  const { dataset } = await openInputs({ dataset: source, cache: flags.cache, seed: 0 }, interruption);
  const exported = await writeSubmission(entry, {
    out: flags.out,
    dataset: { name: dataset.name, size: dataset.instances.length },
    logsOf: (trial, patch, log) => storedTrialFiles(dataset, trial, patch, log),
  });
  for (const warning of exported.warnings) notify(`warning: ${warning}`);
  if (flags.json) return printJson(exported);
  print(printable(`Wrote ${exported.dir}: ${exported.arm} resolved ${exported.resolved} of ${exported.n}.`));
  notify("Fill in oss and site in metadata.yaml before you submit it.");
}
