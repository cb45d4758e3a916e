import { type Command, Option } from "commander";
import { InputError } from "../../io/errors.ts";
import { printable } from "../../io/read/text.ts";
import type { StoredRun } from "../../records/read.ts";
import { GROUPINGS } from "../../training/rewards/advantages.ts";
import type { RolloutExport, RolloutOptions } from "../../training/rollouts.ts";
import type { TokenExport } from "../../training/tokens.ts";
import { wholeNumber } from "../flags/shared.ts";
import { interruption, notify, print, printJson } from "../terminal.ts";

interface ExportFlags extends Omit<RolloutOptions, "out" | "cache"> {
  readonly format: "submission" | "rollouts" | "tokens";
  readonly runs: string;
  readonly repeat: number;
  readonly out?: string;
  readonly cache?: string;
  readonly json?: boolean;
}

export function addExport(program: Command): void {
  program
    .command("export")
    .description(
      "write one arm of a run as a leaderboard submission, or runs as rollouts or tokens for training",
    )
    .argument("[runs...]", "a run's name or folder (default: the latest); for training, one or more")
    .addOption(
      new Option("--format <name>", "what to write")
        .choices(["submission", "rollouts", "tokens"])
        .default("submission"),
    )
    .option("--runs <dir>", "where runs are kept", "runs")
    .option("--arm <label>", "the arm to take (default: the only one beside none; for training, all)")
    .option("--with-answers", "for training, also take the arms that use the answer, such as oracle")
    .option("--repeat <number>", "the repeat to submit", wholeNumber(1), 1)
    .addOption(
      new Option("--reward <kind>", "a rollout's reward")
        .choices(["resolved", "similarity"])
        .default("resolved"),
    )
    .addOption(
      new Option("--grouping <kind>", "compare rollouts within a harness, or across them")
        .choices(GROUPINGS)
        .default("within"),
    )
    .addOption(
      new Option("--credit <kind>", "with subtasks, each round of a rollout gets its own advantage too")
        .choices(["episode", "subtasks"])
        .default("episode"),
    )
    .option(
      "--out <path>",
      "a new folder (default: <date>_<agent>_<model>_<arm>), or a file (<format>.jsonl)",
    )
    .option("--dataset <name>", "the run's data set, if it has moved")
    .option("--cache <dir>", "for downloads (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .action(async (names: string[], flags: ExportFlags) => {
      if (flags.credit === "subtasks" && flags.format !== "rollouts")
        throw new InputError("--credit subtasks needs --format rollouts.");
      const { chooseRuns } = await import("../../reports/choose.ts");
      const runs = chooseRuns(names, flags.runs, "latest", notify);
      await (flags.format === "submission" ? exportSubmission(runs, flags) : exportForTraining(runs, flags));
    });
}

async function exportSubmission([run, ...others]: StoredRun[], flags: ExportFlags): Promise<void> {
  if (!run || others.length) throw new InputError("A submission is made from one run. Name only that one.");
  const { chooseEntry } = await import("../../reports/export/choose.ts");
  const { writeSubmission } = await import("../../reports/export/submission.ts");
  const { storedTrialFiles } = await import("../../harness/grading/official/stored.ts");
  const { openInputs } = await import("../../instances/inputs.ts");
  const entry = chooseEntry(run, flags.arm, flags.repeat);
  const source = flags.dataset ?? run.plan?.dataset ?? "verified";
  const { dataset } = await openInputs({ dataset: source, cache: flags.cache, notify, signal: interruption });
  const exported = await writeSubmission(entry, {
    out: flags.out,
    dataset: { name: dataset.name, size: dataset.instances.length },
    logsOf: (trial, patch, log) => storedTrialFiles(dataset, trial, patch, log),
  });
  for (const warning of exported.warnings) notify(`warning: ${warning}`);
  if (flags.json) return printJson(exported);
  print(printable(`Wrote ${exported.dir}: ${exported.arm} resolved ${exported.resolved} of ${exported.n}.`));
  notify("Fill in metadata.yaml. README.md has the command that packages it for the leaderboard.");
}

async function exportForTraining(runs: StoredRun[], flags: ExportFlags): Promise<void> {
  const { openCache } = await import("../../io/disk/cache.ts");
  const { writeRollouts } = await import("../../training/rollouts.ts");
  const { writeTokens } = await import("../../training/tokens.ts");
  const { format, out = `${format}.jsonl` } = flags;
  const options = { ...flags, out, cache: openCache(flags.cache), notify };
  const tokens = format === "tokens" ? await writeTokens(runs, options) : undefined;
  const exported = tokens ?? (await writeRollouts(runs, options));
  if (flags.json) return printJson(exported);
  printRollouts(exported);
  if (tokens) printTokens(tokens);
}

function printTokens(exported: TokenExport): void {
  const { sequences, trained_tokens, joins, rounds_without_ids, tokens_without_logprob } = exported;
  print(`Sequences: ${sequences}. Trained tokens: ${trained_tokens}.`);
  print(
    `Later turns: ${joins.exact} joined exactly, ${joins.trimmed} joined after trimming, ${joins.split} began a new sequence.`,
  );
  if (rounds_without_ids + tokens_without_logprob > 0)
    print(
      `Not trained on: ${rounds_without_ids} rounds with no ids, and ${tokens_without_logprob} tokens with no logprob.`,
    );
}

function printRollouts(exported: RolloutExport): void {
  const { out, rollouts, set_aside, arms_left_out, groups, dead_groups, failed_tasks, live_groups } =
    exported;
  print(printable(`Wrote ${rollouts} rollouts to ${out}. Trials set aside: ${set_aside}.`));
  if (arms_left_out.length > 0)
    print(
      printable(`Left out for using the answer: ${arms_left_out.join(", ")}. --with-answers keeps them.`),
    );
  print(`${dead_groups} of ${groups} groups have equal rewards, and so no advantage.`);
  if (live_groups) {
    const { finding, editing, passing } = live_groups;
    print(
      `Groups whose rollouts differ: ${finding} in finding, ${editing} in editing, ${passing} in passing.`,
    );
  }
  print(`Every rollout failed on: ${failed_tasks.join(", ") || "no instance"}.`);
  if (rollouts === groups)
    print(
      "Each group has one rollout. Groups grow with --repeats, and under --grouping cross with more arms.",
    );
}
