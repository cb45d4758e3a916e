import { InputError } from "../io/errors.ts";
import { armRows, runColumns, tablesAsCsv, toCsv } from "./formats/csv.ts";
import { toLatex } from "./formats/latex.ts";
import { toMarkdown } from "./formats/markdown.ts";
import { hidePaths } from "./formats/paths.ts";
import { toTerminal } from "./formats/terminal.ts";
import { differencesFromPaper } from "./paper/differences.ts";
import { paperRows, paperTables } from "./paper/tables.ts";
import type { Report } from "./report.ts";
import { agentsByRetrievers } from "./views/agents.ts";
import { fullReport, moneyReport, onePart, shortReport } from "./views/full.ts";

export interface RenderOptions {
  readonly format?: "table" | "md" | "csv" | "latex" | "json";
  /** The paper's Tables 2 and 3 instead of our own. */
  readonly paper?: boolean;
  /** The name of the one table to give. */
  readonly table?: string;
  /** The terminal and Markdown get every table, and not only the answer. */
  readonly all?: boolean;
  /** Only where the money went, of reports that were built with `money`. */
  readonly money?: boolean;
}

const WRITERS = { table: toTerminal, md: toMarkdown, latex: toLatex, csv: tablesAsCsv };

/** One report in full, or several as the agent-by-retriever table. */
export function renderReports(
  reports: readonly Report[],
  { format = "table", paper = false, table, all = false, money = false }: RenderOptions = {},
): string {
  const several = reports.length > 1;
  if (table !== undefined) {
    if (format === "json")
      throw new InputError("JSON holds the whole report. Leave out --table, or give another --format.");
    const part = hidePaths(reports).flatMap((report) => onePart(report, table));
    if (format === "csv" && !part.some(({ kind }) => kind === "table"))
      throw new InputError(`"${table}" is text, so it cannot be CSV. Give --format md or latex.`);
    return WRITERS[format](part);
  }
  if (format === "json") {
    const runs = paper ? reports.map(withPaper) : reports;
    return `${JSON.stringify(several ? { runs } : runs[0], null, 2)}\n`;
  }
  if (money) return WRITERS[format](hidePaths(reports).flatMap(moneyReport));
  if (format === "csv") {
    const besidePaper = (report: Report): object[] =>
      paperRows(report).map((row) => ({ ...runColumns(report), ...row }));
    return toCsv(reports.flatMap(paper ? besidePaper : armRows));
  }
  const shown = hidePaths(reports);
  if (paper) return WRITERS[format](shown.flatMap(paperTables));
  if (several) return WRITERS[format](agentsByRetrievers(shown));
  return WRITERS[format](shown.flatMap(all || format === "latex" ? fullReport : shortReport));
}

function withPaper(report: Report): object {
  return { ...report, paper: { rows: paperRows(report), differences: differencesFromPaper(report) } };
}
