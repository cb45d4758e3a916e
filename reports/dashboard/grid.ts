import { mean } from "../../records/averages.ts";
import { flagsOf, type InstanceFacts, isGraded, type Trial } from "../../records/trial.ts";
import { type ArmTrials, compareText } from "../arms.ts";
import { isResolved, MEASURES } from "../measures.ts";
import { compact, UNKNOWN } from "../numbers.ts";
import { type Html, html } from "./html.ts";

/** One instance, with each arm's trials of it. */
export interface GridRow {
  readonly instance: InstanceFacts;
  readonly cells: readonly (readonly Trial[])[];
}

type Filter = readonly [title: string, keeps: (row: GridRow) => boolean];

export function gridRows(arms: readonly ArmTrials[]): GridRow[] {
  const instances = new Map(
    arms.flatMap((arm) => arm.trials.map(({ instance }) => [instance.id, instance] as const)),
  );
  return [...instances.values()]
    .sort((a, b) => compareText(a.id, b.id))
    .map((instance) => ({ instance, cells: arms.map((arm) => arm.byInstance.get(instance.id) ?? []) }));
}

/** Instances by arms. Each cell opens that arm's trajectory beside the baseline's. */
export function instanceGrid(arms: readonly ArmTrials[], baseline: string | null, folder: string): Html {
  const rows = gridRows(arms);
  const labels = arms.map((arm) => arm.identity.label);
  const filters = filtersOf(labels, labels.indexOf(baseline ?? "")).filter(([, keeps]) => rows.some(keeps));
  const choices = (field: "repo" | "difficulty", all: string): Html | false => {
    const values = [...new Set(rows.map(({ instance }) => instance[field] || "unknown"))].sort(compareText);
    return (
      values.length > 1 &&
      html`<select name="${field}" aria-label="${field}"><option value="">${all}</option>${values.map((value) => html`<option value="${value}">${value}</option>`)}</select>`
    );
  };
  const body = rows.map((row) => {
    const { id, repo, difficulty } = row.instance;
    const shown = filters.flatMap(([, keeps], at) => (keeps(row) ? at : []));
    const address = `${folder}/${encodeURIComponent(id)}.html`;
    return html`<tr data-repo="${repo || "unknown"}" data-difficulty="${difficulty || "unknown"}" data-shown="${shown.join(" ")}"><th scope="row"><a href="${address}">${id}</a></th>${row.cells.map((trials, at) => cell(trials, `${address}#${at}`))}</tr>`;
  });
  return html`<form id="filters">
      <input name="id" type="search" placeholder="Find an instance" aria-label="Find an instance">
      ${choices("repo", "All repositories")} ${choices("difficulty", "Any difficulty")}
      <select name="shown" aria-label="outcome"><option value="">Any outcome</option>${filters.map(([title], at) => html`<option value="${at}">${title}</option>`)}</select>
      <output class="quiet"></output>
    </form>
    <div class="card grid"><table>
      <thead><tr><th>Instance</th>${labels.map((label) => html`<th>${label}</th>`)}</tr></thead>
      <tbody>${body}</tbody>
    </table></div>
    <p class="quiet">✓ resolved, ✗ unresolved, ! error, … no verdict yet; then net tokens. ● the list held a gold file, ○ it did not. ⚑ flagged.</p>`;
}

function filtersOf(labels: readonly string[], baselineAt: number): Filter[] {
  const rate = (trials: readonly Trial[] = []): number | null => mean(trials.map(MEASURES.resolved));
  const rates = ({ cells }: GridRow): number[] => cells.flatMap((trials) => rate(trials) ?? []);
  const gain = ({ cells }: GridRow, at: number): number =>
    (rate(cells[at]) ?? Number.NaN) - (rate(cells[baselineAt]) ?? Number.NaN);
  return [
    ["Arms disagree", (row) => new Set(rates(row)).size > 1],
    ["Resolved by all", (row) => mean(rates(row)) === 1],
    ["Resolved by no arm", (row) => mean(rates(row)) === 0],
    ["Errors", ({ cells }) => cells.flat().some((trial) => trial.outcome === "error")],
    ["Flagged", ({ cells }) => cells.flat().some((trial) => flagsOf(trial).length > 0)],
    ...labels.flatMap((label, at): Filter[] => [
      [`Gained by ${label}`, (row) => gain(row, at) > 0],
      [`Lost by ${label}`, (row) => gain(row, at) < 0],
      [
        `No gold file from ${label}`,
        ({ cells }) => cells[at]?.some((trial) => MEASURES.precision(trial) === 0) ?? false,
      ],
    ]),
  ];
}

function cell(trials: readonly Trial[], address: string): Html {
  if (trials.length === 0) return html`<td></td>`;
  const precision = mean(trials.map(MEASURES.precision));
  const tokens = compact(mean(trials.map(MEASURES.netTokens)));
  const flags = trials.flatMap(flagsOf);
  const marks = [precision !== null && (precision > 0 ? "●" : "○"), flags.length > 0 && "⚑"].filter(Boolean);
  const { style, sign } = appearance(trials);
  return html`<td><a class="${style}" href="${address}"><b>${sign}</b> ${tokens !== UNKNOWN && tokens} <i>${marks.join(" ")}</i></a></td>`;
}

function appearance(trials: readonly Trial[]): { style: string; sign: string } {
  const [graded, resolved] = [trials.filter(isGraded).length, trials.filter(isResolved).length];
  if (trials.some((trial) => trial.outcome === "error")) return { style: "error", sign: "!" };
  if (graded === 0) return { style: "pending", sign: trials.some((trial) => trial.episode) ? "…" : "" };
  const style = resolved === graded ? "resolved" : resolved ? "mixed" : "unresolved";
  return { style, sign: graded > 1 ? `${resolved}/${graded}` : resolved ? "✓" : "✗" };
}
