import { basename } from "node:path";
import type { Command } from "commander";
import { printable } from "../io/text.ts";
import { notify, print, printJson } from "./terminal.ts";

interface ImportFlags {
  readonly arm?: string;
  readonly name: string;
  readonly runs: string;
  readonly dataset?: string;
  readonly submittedOnly?: boolean;
  readonly cache?: string;
  readonly json?: boolean;
}

export function addImport(program: Command): void {
  program
    .command("import")
    .summary("bring in results made elsewhere as an arm")
    .description(
      "Stores results made elsewhere as an arm of a run with no setup, for bench report to compare.",
    )
    .argument(
      "<file>",
      "an official run report, a leaderboard results.json, or a CSV or JSONL with instance_id and resolved",
    )
    .option("--arm <label>", "the arm's label; none is the baseline (default: the file's name)")
    .option("--name <run>", "the run to add it to", "imported")
    .option("--runs <dir>", "the folder of runs", "runs")
    .option(
      "--dataset <name>",
      "the denominator of a report or leaderboard file (default: verified); checks a table's ids",
    )
    .option("--submitted-only", "count only the instances that such a file says were submitted")
    .option("--cache <dir>", "for the data set's download (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .action(runImport);
}

async function runImport(path: string, flags: ImportFlags): Promise<void> {
  const [{ importResults }, { loadDataset }, { openCache }, { percent }] = await Promise.all([
    import("../reports/import/import.ts"),
    import("../instances/dataset.ts"),
    import("../io/cache.ts"),
    import("../reports/numbers.ts"),
  ]);
  const imported = await importResults({
    ...flags,
    path,
    arm:
      flags.arm ?? basename(path).replace(/(?<=.)(\.(report|results|jsonl?|csv|tsv|txt|parquet|gz))+$/i, ""),
    runsDir: flags.runs,
    loadDataset: (name) => loadDataset(name, { cache: openCache(flags.cache), notify }),
    notify,
  });
  if (flags.json) return printJson(imported);
  const { arm, n, resolved, run, with_rounds, with_tokens } = imported;
  print(printable(`Imported ${arm} into ${run}.`));
  print(
    `${resolved} of ${n} resolved (${percent(resolved / n)}). ${with_rounds} have rounds and ${with_tokens} have tokens.`,
  );
}
