import type { StoredRun } from "../../records/read.ts";
import type { Block } from "../formats/document.ts";
import { counted } from "../formats/numbers.ts";
import { BREAKDOWN_TITLE, breakdownView } from "../money/view.ts";
import type { Coloured } from "../plots/plot.ts";
import type { Report } from "../report.ts";
import { hasAnswer, partsOf, RETRIEVAL_PARTS } from "../views/full.ts";
import { armNotes, describeRun } from "../views/sections/overview.ts";
import { INDEX } from "./folder.ts";
import { type Html, html } from "./html.ts";
import { breakable, dateOf, documentHtml, page } from "./page.ts";
import { answerSection } from "./parts/answer.ts";
import { headroomSection } from "./parts/headroom.ts";
import { thresholdSection } from "./parts/threshold.ts";

/** The parts of a run's page that no other run bears on. They are plain JSON, and are kept from one site to the next. */
export interface ReportParts {
  readonly setup: string;
  readonly warnings: Html | null;
  readonly answer: Html | null;
  readonly money: Html | null;
  readonly threshold: Html | null;
  readonly headroom: Html | null;
  readonly figures: Html;
}

export async function reportParts(report: Report, coloured: Coloured): Promise<ReportParts> {
  const parts = partsOf(report);
  const listing = report.kind === "retrieval" ? RETRIEVAL_PARTS : [];
  const answer = listing.length
    ? html`<div class="card figures">${documentHtml(listing.flatMap((name) => parts.get(name) ?? []))}</div>
      <p class="quiet">${armNotes(report.arms).join(" ")}</p>`
    : answerSection(report);
  // Where a run tests other changes alone, what a retriever could save is one more table.
  const aboutRetrieval =
    report.comparisons.length === 0 ||
    report.arms.some(({ retrieval, tool_use }) => retrieval?.answered || tool_use);
  const headroom = aboutRetrieval ? await headroomSection(report, coloured) : null;
  for (const name of ["answer", "breakdown", "warnings", headroom && "headroom", ...listing])
    parts.delete(name ?? "");
  const warnings = documentHtml([{ kind: "list", items: report.warnings }]);
  return {
    setup: describeRun(report),
    warnings: report.warnings.length > 0 ? html`<div class="notice">${warnings}</div>` : null,
    answer: hasAnswer(report) ? answer : null,
    money: moneySection(report),
    threshold: await thresholdSection(report, coloured),
    headroom,
    figures: html`<div class="card">${[...parts].map(([name, blocks]) => folded(name, blocks))}</div>`,
  };
}

function moneySection(report: Report): Html | null {
  const view = breakdownView(report);
  if (!view) return null;
  return html`<p>${view.total}</p>
    <div class="tables">${view.tables.map((table) => html`<div class="card figures">${documentHtml([table])}</div>`)}</div>
    ${documentHtml(view.notes)}<p class="next">${view.advice}</p>`;
}

function folded(name: string, blocks: readonly Block[]): Html {
  const [first] = blocks;
  const [title, body] = first?.kind === "heading" ? [first.text, blocks.slice(1)] : [name, blocks];
  return html`<details id="figures/${name}"><summary>${title}</summary><div class="figures">${documentHtml(body)}</div></details>`;
}

export interface RunPage extends ReportParts {
  readonly stored: StoredRun;
  /** Its own regressions from the run before. */
  readonly regressions: readonly Html[];
  readonly trends: Html | null;
  readonly grid: Html;
  /** Every run of the site. */
  readonly runs: readonly StoredRun[];
  /** Only the front page lists them all, or else a site would grow with the square of its runs. */
  readonly inFront: boolean;
  readonly addressOf: (run: string) => string;
}

const NEIGHBOURS = 5;

export function runPage({ stored, regressions, runs, inFront, addressOf, ...parts }: RunPage): string {
  const sections = [
    { id: "answer", link: "Answer", body: parts.answer },
    { id: "threshold", link: "Threshold", title: "Precision against cost", body: parts.threshold },
    { id: "money", link: "Money", title: BREAKDOWN_TITLE, body: parts.money },
    {
      id: "headroom",
      link: "Headroom",
      title: "What finding a gold file sooner could save",
      body: parts.headroom,
    },
    { id: "trends", link: "Trends", title: "Trends", body: parts.trends },
    { id: "instances", link: "Instances", title: "Instances", body: parts.grid },
    { id: "figures", link: "Tables", title: "Methods and all tables", body: parts.figures },
  ].filter(({ body }) => body);
  const place = runs.indexOf(stored);
  const listed = inFront ? runs : runs.slice(Math.max(0, place - NEIGHBOURS), place + NEIGHBOURS + 1);
  // Links, where a select would load a run at the first arrow key and name the wrong one after Back.
  const links = listed.map(
    (run) =>
      html`<li><a href="${addressOf(run.name)}" data-run="${run.name}" ${run === stored && html`aria-current="page"`}><span>${run.name}</span> <small>${dateOf(run)}</small></a></li>`,
  );
  const all =
    listed.length < runs.length &&
    html`<li><a href="../${INDEX}#runs">All ${counted(runs.length, "run")}</a></li>`;
  const bar = html`<nav aria-label="Sections">${sections.map(({ id, link }) => html`<a href="#${id}">${link}</a>`)}</nav>
    <details class="runs" ${runs.length < 2 && "hidden"}><summary aria-label="Run: ${stored.name}">${stored.name}</summary><ul class="card">${links}${all}</ul></details>`;
  const body = html`<div class="title"><h1>Results of ${breakable(stored.name)}</h1> <span class="quiet">${parts.setup} ${stored.run.kind === "imported" ? "Stored" : "Begun"} on ${dateOf(stored)}. An arm is one setup under test.</span></div>
    ${regressions.length > 0 && html`<div class="notice worse" id="regressed"><p>This run has regressed from the one before.</p><ul>${regressions}</ul></div>`}
    ${parts.warnings}
    ${sections.map(({ id, title, body }) => html`<section id="${id}">${title && html`<h2>${title}</h2>`}${body}</section>`)}`;
  return page("run", stored.name, bar, body);
}
