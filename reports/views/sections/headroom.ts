import { AFFORDABLE, FEWEST_EPISODES, type Headroom } from "../../figures/headroom.ts";
import { armTable, type Block, section, text } from "../../formats/document.ts";
import { compact, counted, percent, UNKNOWN, wholePercent } from "../../formats/numbers.ts";
import type { Report } from "../../report.ts";

export type HeadroomRow = Headroom & { readonly arm: string; readonly notes: readonly string[] };

export function headroomRows({ arms }: Report): HeadroomRow[] {
  return arms.flatMap(({ arm, notes, headroom }) =>
    headroom
      ? {
          arm,
          notes: headroom.stand_ins ? [...notes, "own edits stand in for gold files"] : notes,
          ...headroom,
        }
      : [],
  );
}

export function headroom(report: Report): Block[] {
  if (headroomRows(report).length === 0) return [];
  const paragraphs = [HEADROOM_METHOD, ...advice(report)].flatMap((each) => text(each));
  return section("Headroom: what finding a gold file sooner could save", [
    ...headroomTable(report),
    ...paragraphs,
  ]);
}

export const HEADROOM_METHOD =
  "The cut removes the rounds before a gold file is first opened, and their text from every later prompt. " +
  "It is an estimate, not a bound.";

export function headroomTable(report: Report): Block[] {
  const when = (share: number, round: number | null): string =>
    `${wholePercent(share)} / ${round ?? UNKNOWN}`;
  return armTable(headroomRows(report), [
    ["named one /\nmedian round", (row) => when(row.named, row.named_round)],
    ["opened one /\nmedian round", (row) => when(row.opened, row.opened_round)],
    ["tokens\nbefore", (row) => percent(row.tokens_before)],
    ["tokens\ncut", (row) => percent(row.tokens_cut)],
    ["money\ncut", (row) => percent(row.money_cut)],
    ["break-even\ncontext", (row) => compact(row.break_even_tokens)],
  ]);
}

/** A paragraph for the baseline or, in a run without one, for each arm. */
export function advice(report: Report): string[] {
  const rows = headroomRows(report);
  const baseline = rows.filter(({ arm }) => arm === report.baseline);
  return (baseline.length ? baseline : rows).map((row) =>
    [
      `${row.arm}:`,
      standIns(row),
      ...(row.opened < 0.5 ? [unmatched(row)] : [recall(row), saving(row), conclusion(row)]),
    ]
      .filter(Boolean)
      .join(" "),
  );
}

function standIns({ stand_ins, episodes }: HeadroomRow): string {
  if (stand_ins === 0) return "";
  const which = stand_ins < episodes ? ` for ${stand_ins} of ${counted(episodes, "episode")}` : "";
  return `There is no reference patch${which}, so the files that the agent itself edited stand in for the gold files.`;
}

/** Agents mostly find the file. If this one seems not to, the figures say more about its logs than about retrieval. */
function unmatched({ opened }: HeadroomRow): string {
  return (
    `A gold file is seen to be opened in only ${wholePercent(opened)} of the episodes, so there is no advice. ` +
    "Either the paths in the logs cannot be matched with the gold files, or the agent seldom finds them."
  );
}

function recall({ episodes, not_in_prompt, named_at_once }: HeadroomRow): string {
  const opening = `In ${not_in_prompt} of ${counted(episodes, "episode")}, the prompt names no gold file.`;
  if (not_in_prompt === 0) return opening;
  const remembered = not_in_prompt >= FEWEST_EPISODES && named_at_once / not_in_prompt > 0.25;
  return `${opening} In ${named_at_once} of those, the first round names one anyway${remembered ? ", so the model may know these repositories by heart" : ""}.`;
}

function saving(row: HeadroomRow): string {
  const { episodes, metered, tokens_cut, money_cut, break_even_tokens, instances_needed, noise } = row;
  if (!instances_needed) return "";
  const source = noise.measured ? "its own repeats" : "a published study's reruns";
  return [
    `Starting at a gold file would save about ${wholePercent(tokens_cut)} of the tokens`,
    money_cut === null ? " (give --prices for the money)" : ` and ${wholePercent(money_cut)} of the money`,
    metered < episodes ? `, going by the ${metered} with tokens for every round.` : ".",
    ` A context of ${compact(break_even_tokens)} tokens would use up the saving in tokens.`,
    ` At the noise of ${source}, it takes about ${counted(instances_needed.all, "instance")} to detect the saving${money_cut === null ? "" : " in money"},`,
    ` and ${instances_needed.half.toLocaleString("en-US")} to detect half of it.`,
  ].join("");
}

function conclusion({ metered, instances_needed: needed }: HeadroomRow): string {
  if (metered === 0)
    return "Its logs do not give the tokens of each round, so the saving cannot be estimated.";
  if (metered < FEWEST_EPISODES)
    return `It takes at least ${FEWEST_EPISODES} episodes to say whether an experiment is worth paying for.`;
  if (!needed || needed.all > AFFORDABLE)
    return `An experiment on cost is not worth paying for: even a perfect retriever would not show on ${AFFORDABLE} instances.`;
  return needed.half > AFFORDABLE
    ? `An experiment on cost is worth paying for only if the retriever nearly always finds a gold file.`
    : `An experiment on cost is worth paying for: a retriever that saves even half of this would show within ${AFFORDABLE} instances.`;
}
