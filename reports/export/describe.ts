import { stringify } from "yaml";
import { printable } from "../../io/text.ts";
import { armNotes } from "../../records/arm.ts";
import { flagsOf } from "../../records/trial.ts";
import type { Entry } from "./choose.ts";

/** Such as "codeact + Qwen3-Coder + bm25". */
export function entryName({ setup, arm }: Entry): string {
  return [setup.agent.name, setup.model?.name, arm.label].filter(Boolean).join(" + ");
}

export function metadata(entry: Entry): string {
  return `${stringify({ name: entryName(entry) })}oss: false # true if the whole system is open source
site: "" # the address of its report or home page
verified: false # for the leaderboard's maintainers to set
`;
}

export function readme(entry: Entry, dataset: string, caveats: readonly string[]): string {
  const { run, setup, arm, repeat, trials } = entry;
  const resolved = trials.filter((trial) => trial.outcome === "resolved");
  const flagged = resolved.filter((trial) => flagsOf(trial).length > 0);
  const facts = {
    "Data set": dataset,
    Resolved: `${resolved.length} of ${trials.length}`,
    Agent: `${setup.agent.name}, version ${setup.agent.version}`,
    Model: setup.model ? [setup.model.name, setup.model.revision].filter(Boolean).join(", ") : "none",
    Sampling: JSON.stringify(setup.model?.sampling ?? null),
    Retriever: [arm.label, ...armNotes(arm)].join(", "),
    Limits: JSON.stringify(setup.limits),
    Grader: setup.grader,
    Run: `${run.name}, repeat ${repeat}, fingerprint ${run.run.fingerprint}`,
  };
  return [
    "# Submission\n",
    `Made with codegrep-bench ${printable(run.run.bench_version)}. Each instance has one attempt. The agent and the`,
    "retriever were given the problem statement and the base commit, and no hints, hidden tests or reference patch.",
    "`trajs/` holds the trajectories in the Agent Trajectory Interchange Format.\n",
    ...block(Object.entries(facts).map(([name, value]) => `${`${name}:`.padEnd(11)}${value}`)),
    ...(caveats.length ? ["## Caveats\n", ...block(caveats)] : []),
    ...(flagged.length ? ["## Resolved with a flag\n"] : []),
    ...block(flagged.map((trial) => `${trial.instance.id}: ${flagsOf(trial).join(", ")}`)),
  ].join("\n");
}

/** An indented block, in which nothing is read as Markdown. */
function block(lines: readonly string[]): string[] {
  return lines.length ? [...lines.map((line) => `    ${printable(line)}`), ""] : [];
}
