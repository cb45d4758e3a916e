import { uniq } from "es-toolkit/array/uniq";
import { sumBy } from "es-toolkit/math/sumBy";
import { AFFORDABLE, FEWEST_EPISODES } from "../figures/headroom.ts";
import { type Block, type Column, section, table, text } from "../formats/document.ts";
import { compact, counted, money, UNKNOWN, wholePercent } from "../formats/numbers.ts";
import type { Report } from "../report.ts";
import { describeBases } from "../views/answer/answer.ts";
import type { Breakdown, Line } from "./breakdown.ts";
import type { WasteKind } from "./episode.ts";
import type { Payer } from "./payers.ts";
import { HUGE_OUTPUT } from "./waste.ts";

export const BREAKDOWN_TITLE = "Where the money went";
const MOST_PAYERS = 6;
const AGENT_AND_MODEL: Column<Payer>[] = [
  ["agent", ({ agent }) => agent],
  ["model", ({ model }) => model ?? UNKNOWN],
];

/** The pieces of the one screen, which the dashboard lays out in its own way. */
export interface BreakdownView {
  readonly total: string;
  readonly tables: readonly Block[];
  readonly notes: readonly Block[];
  readonly advice: string;
}

export function breakdown(report: Report): Block[] {
  const view = breakdownView(report);
  if (!view) return [];
  return section(BREAKDOWN_TITLE, [...text(view.total), ...view.tables, ...view.notes], view.advice);
}

export function breakdownView(report: Report): BreakdownView | null {
  const { money: figures } = report;
  if (!figures) return null;
  const { unit, payers, costliest, activities, waste, metered, understood, known, episodes } = figures;
  const inMoney = unit === "money";
  const amountOf = (payer: Payer): number | null => (inMoney ? payer.cost : payer.tokens);
  const total = sumBy(payers, (payer) => amountOf(payer) ?? 0);
  const write = (amount: number | null): string =>
    inMoney ? money(amount !== null && amount >= 1000 ? Math.round(amount) : amount) : compact(amount);
  const amounts: Column<Pick<Line<unknown>, "amount" | "share"> & { rounds: number | null }>[] = [
    ["rounds", ({ rounds }) => rounds?.toLocaleString("en-US") ?? UNKNOWN],
    [inMoney ? "cost" : "tokens", ({ amount }) => write(amount)],
    ["share", ({ share }) => shareCell(share)],
  ];
  const names = wasteNames(report);
  const spent = inMoney
    ? `${money(total)} ${describeBases(report)}`
    : `${compact(total)} tokens, whose price is unknown,`;
  const which =
    known < episodes
      ? `the ${known} of ${episodes} episodes that say what they spent`
      : counted(episodes, "episode");
  const arms = uniq(costliest.map(({ arm }) => arm));
  return {
    total:
      known > 0
        ? `${spent} went on ${which}.`
        : `The ${counted(episodes, "episode")} do not say what they spent.`,
    tables: [
      ...table(
        fewest(payers),
        payers.some(({ model }) => model) ? AGENT_AND_MODEL : [["arm", ({ agent }) => agent]],
        [
          ["episodes", (payer) => payer.episodes.toLocaleString("en-US")],
          ["tokens", ({ tokens }) => compact(tokens)],
          ["cached", ({ cached }) => wholePercent(cached)],
          ["cost", ({ cost }) => (inMoney ? write(cost) : UNKNOWN)],
          [
            "share",
            (payer) =>
              shareCell(payers.length > 1 ? amountOf(payer) && (amountOf(payer) ?? 0) / total : null),
          ],
        ],
      ),
      ...table(
        activities.filter(({ rounds }) => rounds > 0),
        [["what the round did", ({ kind }) => kind]],
        amounts,
      ),
      ...table(
        episodes > 1 ? costliest : [],
        [
          [
            "costliest episodes",
            ({ instance, repeat }) => (repeat > 1 ? `${instance}, repeat ${repeat}` : instance),
          ],
        ],
        [
          // An import's labels are as long as a line, and say only what the first table does.
          ["arm", ({ arm }) => (report.comparisons.length > 0 || arms.length > 1 ? arm : UNKNOWN), "left"],
          ["outcome", ({ outcome }) => outcome ?? UNKNOWN, "left"],
          ...amounts,
        ],
      ),
      ...table(waste, [["what a change could remove", ({ kind }) => names[kind]]], amounts),
    ],
    notes: text(
      metered > 0 &&
        "The last table's estimates overlap, and count a round's text in every later prompt too.",
      metered > 0 &&
        metered < episodes &&
        `Rounds are from the ${counted(metered, "episode")} with usage for each.`,
      metered === 0 &&
        understood > 0 &&
        understood < episodes &&
        `Rounds are from ${counted(understood, "episode")}.`,
      figures.split_by_tokens && "Where a model has no prices, its cost is split by tokens; give --prices.",
    ),
    advice: adviceOn(figures),
  };
}

function shareCell(share: number | null): string {
  return share && share < 0.005 ? "<1%" : wholePercent(share);
}

/** The smallest payers share one row. */
function fewest(payers: readonly Payer[]): readonly Payer[] {
  if (payers.length <= MOST_PAYERS) return payers;
  const rest = payers.slice(MOST_PAYERS - 1);
  const total = (field: "tokens" | "cost"): number | null =>
    sumBy(rest, (payer) => payer[field] ?? 0) || null;
  const others = { agent: `${rest.length} others`, model: null, cached: null };
  const episodes = sumBy(rest, (payer) => payer.episodes);
  return [
    ...payers.slice(0, MOST_PAYERS - 1),
    { ...others, episodes, tokens: total("tokens"), cost: total("cost") },
  ];
}

function wasteNames({ arms }: Report): Record<WasteKind, string> {
  const standIns = arms.every(({ headroom }) => !headroom || headroom.stand_ins > 0);
  return {
    slow_start: `rounds before opening a file that ${standIns ? "it edited" : "the fix needed"}`,
    rereads: "files read again, unchanged",
    failures: "failed commands, apart from tests",
    huge_outputs: `outputs beyond ${HUGE_OUTPUT.toLocaleString("en-US")} characters`,
  };
}

const REMEDIES: Readonly<Record<WasteKind, string>> = {
  slow_start: "to point the agent at the right file",
  rereads: "telling the agent not to read a file twice",
  failures: "telling the agent how to run things in this repository",
  huge_outputs: "to keep long outputs out of later prompts",
};

function adviceOn({ worth_trying, metered, understood }: Breakdown): string {
  if (understood === 0) return "With no trajectory whose rounds are understood, there is no arm to suggest.";
  if (metered === 0) return "The logs do not give the tokens of each round, so there is no arm to suggest.";
  if (!worth_trying && metered < FEWEST_EPISODES)
    return `No waste stands out, but it takes ${FEWEST_EPISODES} episodes to say that no arm is worth trying.`;
  if (!worth_trying)
    return `No untried arm is worth a run for cost alone: what it could save would not show on ${AFFORDABLE} tasks.`;
  const { arm, waste, share, instances } = worth_trying;
  return (
    `Worth trying: --arm ${arm}, ${REMEDIES[waste]}. If it removed all of that waste it would save about ` +
    `${wholePercent(share)}, which takes about ${counted(Number(instances.toPrecision(2)), "task")} to show.`
  );
}
