import type { Setup } from "../../../records/run.ts";
import { type Block, section, text } from "../../formats/document.ts";
import { counted } from "../../formats/numbers.ts";
import type { Report } from "../../report.ts";
import { describeInstances } from "./overview.ts";

/** A paragraph for a paper, written from the run's own records. */
export function methods(report: Report): Block[] {
  const { kind, setup, repeats, arms, comparisons, baseline, versions, prices } = report;
  const named = arms.map(({ arm, notes }) => (notes.length > 0 ? `${arm} (${notes.join(", ")})` : arm));
  const tested = comparisons.length > 0;
  const exact = comparisons.every(({ mcnemar_p }) => mcnemar_p !== null);
  return section(
    "Methods",
    text(
      `We ${kind === "imported" ? "reanalysed results made elsewhere for" : "ran"} ${counted(arms.length, "arm")} on ${describeInstances(report)}, ` +
        `${repeats > 1 ? `up to ${repeats} times` : "once"} each, with codegrep-bench ${versions.join(" and ")}: ${named.join(", ")}.`,
      setup && describeAgent(setup),
      arms.some(({ shared }) => shared > 0) &&
        "Arms that gave the agent the same prompt for an instance shared one episode.",
      arms.some(({ retrieval }) => retrieval?.answered) &&
        "Lists were scored against the existing files that the reference patch changes.",
      prices &&
        `Money is counted at ${prices.prompt}, ${prices.completion} and ${prices.cached} per million prompt, completion and cached tokens.`,
      tested &&
        `Each arm is compared with ${baseline} on the instances that both completed, with the instance as the unit.`,
      tested &&
        (kind === "retrieval"
          ? "Changes are tested by sign flips."
          : `Resolve rates are tested ${exact ? "by McNemar's exact test" : "by permutation within instances"}, and costs, as ratios of means, by permutation.`),
      tested &&
        "The p values have Holm's correction across arms, and a verdict needs one under 0.025, since resolve rate and cost share the 5%. Changes in rates have Student's intervals, and those in cost invert the sign-flip test, with Hall's allowance for skew. They are at 95%, or at the corrected level where only that includes no change.",
      comparisons.some(({ doubts }) => doubts.length > 0) &&
        "Each interval spans the best and the worst case of the figures that are missing or in doubt, and a verdict had to hold in both.",
      comparisons.some(({ repeated_looks }) => repeated_looks) &&
        "The run could stop early, so its changes have repeated confidence intervals (Jennison and Turnbull, 1989), which allow for the looks and the arms.",
      report.redone > 0 && `${counted(report.redone, "instance")} had to be redone, in every arm.`,
      !report.complete && "The run is not complete.",
    ),
  );
}

function describeAgent({ agent, model, limits, sandbox, grader }: Setup): string {
  const temperature = model?.sampling.temperature ?? null;
  const sampled = temperature === null ? "the server's default temperature" : `temperature ${temperature}`;
  const driver = model
    ? `${model.name}${model.revision ? ` (${model.revision})` : ""} at ${sampled}, for at most ${limits.max_rounds} rounds`
    : "no model";
  const place = sandbox === "docker" ? "in a container with no network" : "on the host, with no isolation";
  return `The agent was ${agent.name} (version ${agent.version}) with ${driver}, ${place}. The hidden tests graded its patches (grader ${grader}).`;
}
