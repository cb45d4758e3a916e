import type { Command } from "commander";
import type { ImportRequest } from "../../reports/import/source.ts";
import { notify, print, printJson, stopOnInterrupt } from "../terminal.ts";

interface ImportFlags extends Omit<ImportRequest, "path" | "runsDir" | "loadDataset" | "notify"> {
  readonly runs: string;
  readonly cache?: string;
  readonly json?: boolean;
}

export function addImport(program: Command): void {
  program
    .command("import")
    .summary("bring in results or trajectories made elsewhere")
    .description(
      "Stores results or trajectories made elsewhere as arms of a run with no setup, for bench report.",
    )
    .argument(
      "<path>",
      "a table of results, an official or leaderboard report, agents' logs (a file, folder or tar archive), a Harbor job, or a run",
    )
    .option(
      "--arm <label>",
      "the arm to take from a source with several, or else the new arm's label; none is the baseline " +
        "(default: all of the source's arms, an arm for each agent and model, or the file's name)",
    )
    .option("--as <label>", "a new label for the arm that is taken")
    .option(
      "--column <ours=theirs>",
      "the table's name for one of our columns, such as arm=experiment; may be repeated",
      (pair: string, earlier: string[] = []) => [...earlier, pair],
    )
    .option(
      "--verdicts <file>",
      "the verdicts of trajectories: any file of results, or a folder of official logs",
    )
    .option("--predictions <file>", "the patches of a file of results, for bench judge")
    .option("--name <run>", "the run to add it to", "imported")
    .option("--runs <dir>", "the folder of runs", "runs")
    .option(
      "--dataset <name>",
      "supplies the gold files and checks ids; the denominator of a report or leaderboard file (default there: verified)",
    )
    .option("--submitted-only", "count only the instances that such a file says were submitted")
    .option("--cache <dir>", "for the data set's download (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .action(runImport);
}

async function runImport(path: string, flags: ImportFlags): Promise<void> {
  const { importResults } = await import("../../reports/import/import.ts");
  const { loadDataset } = await import("../../instances/datasets/dataset.ts");
  const { openCache } = await import("../../io/disk/cache.ts");
  const { describeImport } = await import("../../reports/import/describe.ts");
  const { openPriceTable } = await import("../../models/prices.ts");
  const imported = await importResults({
    ...flags,
    path,
    runsDir: flags.runs,
    loadDataset: (name) => loadDataset(name, { cache: openCache(flags.cache), notify }),
    listPrices: await openPriceTable(),
    signal: stopOnInterrupt(),
    notify,
  });
  if (flags.json) printJson(imported);
  else print(describeImport(imported));
}
