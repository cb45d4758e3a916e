import type { Analysis } from "../../comparison/analysis.ts";
import { CHARACTERS_PER_TOKEN } from "../../figures/tool-use.ts";
import { armTable, type Block, section } from "../../formats/document.ts";
import { compact, hundredths, tenths, wholePercent } from "../../formats/numbers.ts";

/** Whether the agent called the arms that it had as tools, what that cost, and what came back. */
export function toolUse({ arms }: Analysis): Block[] {
  const rows = arms.flatMap((figures) => (figures.tool_use ? { ...figures, use: figures.tool_use } : []));
  const measured = rows.every(({ injected_tokens }) => injected_tokens !== null);
  return section(
    "The retriever as a tool",
    [
      ...armTable(rows, [
        ["episodes\nthat called", ({ use }) => wholePercent(use.called)],
        ["calls", ({ use }) => tenths(use.calls)],
        ["errors", ({ use }) => wholePercent(use.errors)],
        ["schema\ntokens", (row) => compact(measured ? row.injected_tokens : row.use.schema_tokens)],
        ["result\ntokens", ({ use }) => compact(use.result_tokens)],
        ["index\nseconds", ({ retrieval }) => tenths(retrieval?.index_seconds)],
      ]),
      ...armTable(rows, [
        ["precision", ({ retrieval }) => hundredths(retrieval?.precision)],
        ["recall", ({ retrieval }) => hundredths(retrieval?.recall)],
        ["episodes that\ngot a gold file", ({ use }) => wholePercent(use.gold_returned)],
        ["first in round\n(median)", ({ use }) => tenths(use.gold_round)],
      ]),
    ],
    "Calls and tokens are means per episode. Schemas are paid for in every round, and a result in every later round.",
    `${measured ? "Result tokens" : "Tokens"} are estimated at ${CHARACTERS_PER_TOKEN} characters each.`,
    "Verdicts use all of an arm's episodes, whether or not the agent called.",
  );
}
