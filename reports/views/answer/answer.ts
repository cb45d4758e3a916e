import { sumBy } from "es-toolkit/math/sumBy";
import { DECISIONS, type Decision } from "../../../stats/decision.ts";
import { type Analysis, type ArmRow, besideComparisons } from "../../comparison/analysis.ts";
import { distinct } from "../../comparison/withheld.ts";
import { type Block, list, type Table, text } from "../../formats/document.ts";
import { compact, counted, money } from "../../formats/numbers.ts";
import { armNotes } from "../sections/overview.ts";
import { HEADLINES, reasonsOf } from "../sentences.ts";
import { nextStep } from "./next-step.ts";
import { answerTable } from "./table.ts";

/** The one answer that ends a run, opens a report and tops the dashboard. All of its text is plain. */
export interface Answer {
  /** Best first, and the controls that use the answer last. */
  readonly arms: readonly ArmAnswer[];
  /** A row for each arm, in the same order, under the baseline's. Null for a run with no results. */
  readonly table: Table | null;
  /** What the figures rest on: the ranges, the money, and what must be known about the arms. */
  readonly notes: readonly string[];
  /** The next step, with its price. */
  readonly next: string | null;
}

export interface ArmAnswer {
  readonly arm: string;
  readonly decision: Decision;
  /** Such as "Try dasein." */
  readonly headline: string;
  readonly sentences: readonly string[];
}

/** With more arms than this, only the first is told in full. */
const MOST_IN_FULL = 2;

export function answerOf(analysis: Analysis): Answer {
  const rows = besideComparisons(analysis).sort(byMerit(analysis));
  const decided = rows.flatMap((row) =>
    row.against?.decision ? { ...row, against: row.against, decision: row.against.decision } : [],
  );
  return {
    arms: decided.map((row, at) => ({
      arm: row.arm,
      decision: row.decision,
      headline: HEADLINES[row.decision](row.uses_answer ? `${row.arm} (a control)` : row.arm),
      sentences: [...unused(row), ...reasonsOf(row.against, at === 0 || decided.length <= MOST_IN_FULL)],
    })),
    table: answerTable(rows, analysis),
    notes: [...rangeNotes(analysis), ...spendingNotes(analysis), ...armNotes(analysis.arms, analysis.kind)],
    next: nextStep(
      analysis,
      decided.filter(({ uses_answer }) => !uses_answer).map(({ against }) => against),
    ),
  };
}

export function answerBlocks(analysis: Analysis): Block[] {
  if (analysis.kind === "retrieval") return [];
  const { arms, table, notes, next } = answerOf(analysis);
  return [
    ...list(arms.map(({ headline, sentences }) => [headline, ...sentences].join(" "))),
    ...(table ? [table] : []),
    ...text(...notes),
    ...text(next),
  ];
}

/** Among arms with one decision, one that fixes more comes first, and then the one that cost less. */
function byMerit({ baseline }: Analysis): (a: ArmRow, b: ArmRow) => number {
  const keysOf = ({ arm, uses_answer, against }: ArmRow): number[] => [
    Number(arm !== baseline),
    Number(uses_answer),
    DECISIONS.indexOf(against?.decision ?? "unclear"),
    against?.verdict?.resolve_rate === "better" ? -(against.resolve_rate?.estimate ?? 0) : 0,
    against?.[against.cost_in]?.estimate ?? Number.MAX_VALUE,
  ];
  return (a, b) =>
    keysOf(a)
      .map((key, at) => key - (keysOf(b)[at] ?? 0))
      .find(Boolean) ?? 0;
}

/** The verdict still stands, since offering it is what was tested, but the reader must know this first. */
function unused({ tool_use, uptake }: ArmRow): string[] {
  const idle = uptake
    .filter(({ reached, used }) => reached !== 0 && used === 0)
    .map(({ change }) => `${change}=`);
  return [
    ...(tool_use?.called === 0 ? ["The agent never called its tools."] : []),
    ...(idle.length > 0 ? [`Its ${idle.join(" and ")} never came into play.`] : []),
  ];
}

function rangeNotes({ arms, baseline, comparisons, redone }: Analysis): string[] {
  const ranged = comparisons.filter(({ resolve_rate, took_effect }) => resolve_rate?.interval && took_effect);
  const doubts = sumBy(distinct(ranged.flatMap((each) => each.doubts)), ({ trials }) => trials);
  const stopped = comparisons.flatMap(({ arm, until_clear }) =>
    until_clear?.stop ? `${arm} after ${until_clear.stop.instances} tasks` : [],
  );
  const widened = [
    ranged.some(({ repeated_looks }) => repeated_looks) && "repeated looks",
    doubts > 0 && `${counted(doubts, "figure")} in doubt`,
  ].filter(Boolean);
  return [
    arms.length === 0 && "It has no trials yet.",
    baseline === null && arms.length > 1 && "No arm is the baseline; name one with bench report --baseline.",
    ranged.length > 0 &&
      `Changes are against the baseline (${baseline}), with 95% ranges${widened.length ? ` widened for ${widened.join(" and for ")}` : ""}.`,
    stopped.length > 0 &&
      `--until-clear stopped ${stopped.join(", ")}; an early stop tends to overstate a change.`,
    redone > 0 && `${counted(redone, "task")} ${redone === 1 ? "was" : "were"} redone.`,
  ].filter((note) => typeof note === "string");
}

/** An imported cost is often an agent's own estimate, which no server billed. */
function billed({ kind }: Analysis): string {
  return kind === "imported" ? "reported" : "billed";
}

/** Where the amounts come from, such as "as billed and at list prices". */
export function describeBases(analysis: Analysis): string {
  const words = { billed: `as ${billed(analysis)}`, list: "at list prices", given: "at the prices given" };
  return analysis.cost_bases.map((basis) => words[basis]).join(" and ");
}

function spendingNotes(analysis: Analysis): string[] {
  const { arms, replaced_bill } = analysis;
  const costs = arms.flatMap(({ cost }) => cost ?? []);
  const abandoned = sumBy(arms, ({ abandoned_tokens }) => abandoned_tokens);
  if (costs.length === 0)
    return abandoned ? [`Abandoned attempts took another ${compact(abandoned)} tokens.`] : [];
  const [known, trials] = [sumBy(costs, (cost) => cost.known), sumBy(arms, ({ ended }) => ended)];
  const lost = sumBy(costs, (cost) => cost.abandoned);
  const parts = [
    known < trials ? `The ${known} of ${trials} trials with a known cost came to` : "The run cost",
    ` ${money(sumBy(costs, ({ total }) => total))} ${describeBases(analysis)}`,
    replaced_bill !== null && `, in place of the ${money(replaced_bill)} that was ${billed(analysis)}`,
    lost > 0 && `, of which ${money(lost)} went on abandoned attempts`,
  ];
  return [`${parts.filter(Boolean).join("")}.`];
}
