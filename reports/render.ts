import { armRows, runColumns, toCsv } from "./formats/csv.ts";
import { toLatex } from "./formats/latex.ts";
import { toMarkdown } from "./formats/markdown.ts";
import { toTerminal } from "./formats/terminal.ts";
import { differencesFromPaper } from "./paper/differences.ts";
import { paperRows, paperTables } from "./paper/tables.ts";
import type { Report } from "./report.ts";
import { agentsByRetrievers } from "./views/agents.ts";
import { fullReport } from "./views/full.ts";

export interface RenderOptions {
  readonly format?: "table" | "md" | "csv" | "latex" | "json";
  /** The paper's Tables 2 and 3 instead of our own. */
  readonly paper?: boolean;
}

const WRITERS = { table: toTerminal, md: toMarkdown, latex: toLatex };

/** One report in full, or several as the agent-by-retriever table. */
export function renderReports(
  reports: readonly Report[],
  { format = "table", paper = false }: RenderOptions = {},
): string {
  const several = reports.length > 1;
  if (format === "json") {
    const runs = paper ? reports.map(withPaper) : reports;
    return `${JSON.stringify(several ? { runs } : runs[0], null, 2)}\n`;
  }
  if (format === "csv") {
    const besidePaper = (report: Report): object[] =>
      paperRows(report).map((row) => ({ ...runColumns(report), ...row }));
    return toCsv(reports.flatMap(paper ? besidePaper : armRows));
  }
  if (paper) return WRITERS[format](reports.flatMap(paperTables));
  return WRITERS[format](several ? agentsByRetrievers(reports) : reports.flatMap(fullReport));
}

function withPaper(report: Report): object {
  return { ...report, paper: { rows: paperRows(report), differences: differencesFromPaper(report) } };
}
