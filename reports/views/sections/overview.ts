import { sumBy } from "es-toolkit/math/sumBy";
import { groupBy } from "../../../stats/arms.ts";
import type { Analysis } from "../../comparison/analysis.ts";
import type { ArmFigures } from "../../figures/figures.ts";
import { armTable, type Block, section, text } from "../../formats/document.ts";
import {
  compact,
  counted,
  hundredths,
  money,
  percent,
  tenths,
  UNKNOWN,
  wholePercent,
} from "../../formats/numbers.ts";

/** What was run, on what. */
export function header(analysis: Analysis): Block[] {
  return [{ kind: "title", text: `Run ${analysis.run}` }, ...text(describeRun(analysis))];
}

export function describeRun(analysis: Analysis): string {
  const { setup, repeats } = analysis;
  const size = describeInstances(analysis) + (repeats > 1 ? `, ${repeats} repeats` : "");
  const control = setup?.agent.uses_answer
    ? " This agent applies the answer, so its results say nothing about retrievers."
    : "";
  return `${describeSetup(analysis)}. ${size}.${control}`;
}

export function describeInstances({ instances, dataset }: Analysis): string {
  return counted(instances, "instance") + (dataset ? ` of ${dataset}` : "");
}

export function describeSetup({ kind, setup }: Pick<Analysis, "kind" | "setup">): string {
  if (!setup) return kind === "imported" ? "Imported results, made elsewhere" : "Retrieval only, no agent";
  const { agent, model, sandbox } = setup;
  const name = agent.name + (agent.uses_answer ? " (uses the answer)" : "");
  const revision = model?.revision ? ` (${model.revision})` : "";
  return `Agent ${name}, ${model ? `model ${model.name}${revision}` : "no model"}, ${sandbox} sandbox`;
}

/** A row per arm, with its own means. */
export function overview({ arms }: Analysis): Block[] {
  const twice = (write: typeof tenths, { all, resolved }: ArmFigures["rounds"]): string =>
    all === null ? UNKNOWN : `${write(all)} / ${write(resolved)}`;
  const shared = sumBy(arms, (arm) => arm.shared);
  return section(
    "Results for each arm",
    armTable(arms, [
      ["precision\n(answered)", precisionCell],
      ["resolved", resolvedCell],
      ["rounds, all\n/ resolved", (row) => twice(tenths, row.rounds)],
      ["tokens, all\n/ resolved", (row) => twice(compact, row.tokens)],
      ["cost\nper task", (row) => money(row.cost?.per_trial)],
    ]),
    shared > 0 && `${counted(shared, "trial")} had the same prompt as another arm's, and took its episode.`,
  );
}

/** Arms with the same notes share a sentence. That all the arms of an import are imported goes without saying. */
export function armNotes(
  arms: readonly Pick<ArmFigures, "arm" | "notes">[],
  kind?: Analysis["kind"],
): string[] {
  const notesOf = ({ notes }: Pick<ArmFigures, "notes">): string =>
    notes.filter((note) => note !== kind).join(", ");
  return [...groupBy(arms.filter(notesOf), notesOf)].map(
    ([notes, group]) => `${group.map(({ arm }) => arm).join(", ")}: ${notes}.`,
  );
}

export function precisionCell({ retrieval, retrieves }: ArmFigures): string {
  return retrieval && (retrieves || retrieval.answered)
    ? `${hundredths(retrieval.precision)} (${wholePercent(retrieval.answered)})`
    : UNKNOWN;
}

export function resolvedCell({
  n,
  resolved,
  resolve_rate,
}: Pick<ArmFigures, "n" | "resolved" | "resolve_rate">): string {
  return n ? `${resolved}/${n} ${percent(resolve_rate).padStart(5)}` : UNKNOWN;
}
