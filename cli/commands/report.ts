import { type Command, Option } from "commander";
import { InputError } from "../../io/errors.ts";
import type { Pricing } from "../../records/prices.ts";
import type { RenderOptions } from "../../reports/render.ts";
import type { ReportOptions } from "../../reports/report.ts";
import { addMarginFlag, addPriceFlags } from "../flags/shared.ts";
import { notify, print } from "../terminal.ts";

export interface AnalysisFlags extends Pricing {
  readonly runs: string;
  readonly baseline?: string;
  readonly margin: number;
}

interface ReportFlags extends AnalysisFlags, RenderOptions {
  readonly by?: ReportOptions["by"];
  readonly out?: string;
  readonly json?: boolean;
}

export function addReport(program: Command): void {
  const command = program
    .command("report")
    .summary("say which of a run's arms to use, and why")
    .description("Compares a run's arms. Given several runs, shows each arm's effect within each agent.")
    .argument("[run...]", "names under --runs, or folders (default: the latest run)");
  addAnalysisFlags(command)
    .addOption(
      new Option("--format <format>", "what to print")
        .choices(["table", "md", "csv", "latex", "json"])
        .default("table"),
    )
    .option("--all", "print the methods and every table, and not only the answer")
    .addOption(
      new Option("--money", "print where the money went, and the waste that a change could remove").conflicts(
        ["paper", "all", "table"],
      ),
    )
    .addOption(
      new Option("--table <name>", "print one table, such as comparison or methods").conflicts([
        "paper",
        "all",
        "json",
      ]),
    )
    .addOption(
      new Option("--out <dir>", "write every table and figure there, as files for a paper").conflicts([
        "table",
        "json",
      ]),
    )
    .option("--json", "the same as --format json")
    .addOption(
      new Option("--by <field>", "also slice the instances")
        .choices(["repo", "difficulty"])
        .conflicts("paper"),
    )
    .option("--paper", "print the CodeGrep paper's Tables 2 and 3, with this run's figures beside theirs")
    .action(report);
}

export function addAnalysisFlags(command: Command): Command {
  command
    .option("--runs <dir>", "the folder of runs", "runs")
    .option("--baseline <arm>", "the arm to compare the others with (default: none)");
  return addPriceFlags(addMarginFlag(command));
}

async function report(names: string[], flags: ReportFlags): Promise<void> {
  const { chooseRuns } = await import("../../reports/choose.ts");
  const { buildReport } = await import("../../reports/report.ts");
  const { renderReports } = await import("../../reports/render.ts");
  const runs = chooseRuns(names, flags.runs, "latest", notify);
  const format = flags.json ? "json" : flags.format;
  if (flags.by && runs.length > 1 && format !== "csv" && format !== "json") {
    throw new InputError("--by slices one run at a time. Name one, or give --format csv or json.");
  }
  const money = flags.money || flags.all || flags.out !== undefined || flags.table === "breakdown";
  const reports = runs.map((run) => buildReport(run, { ...flags, money, margin: flags.margin / 100 }));
  if (flags.out !== undefined) {
    const files = await (await import("../../reports/files.ts")).writeReportFiles(reports, flags.out, flags);
    return print(`Wrote ${files.length} files to ${flags.out}.`);
  }
  print(renderReports(reports, { ...flags, format }));
  // The other formats carry their warnings.
  if (format === "csv") for (const warning of reports.flatMap((each) => each.warnings)) notify(warning);
}
