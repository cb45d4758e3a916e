import type { Command } from "commander";
import type { RunOptions } from "../../harness/runner/config.ts";
import { InputError } from "../../io/errors.ts";
import { addConcurrencyFlags, addSetupFlags, limitsOf, shard } from "../flags/run.ts";
import { addSandboxFlags } from "../flags/sandbox.ts";
import {
  addArmFlags,
  addDatasetFlags,
  addModelFlags,
  addPriceFlags,
  commaList,
  number,
  type SamplingFlags,
  samplingOf,
} from "../flags/shared.ts";
import { EXIT, notify, print, printJson, stopOnInterrupt } from "../terminal.ts";

interface Flags extends RunOptions, SamplingFlags {
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export function addRun(program: Command): void {
  const command = program
    .command("run", { isDefault: true })
    .description("run the agent in each arm, grade it, and compare (the default command)");
  addArmFlags(command)
    .optionsGroup("Arms:")
    .option("--no-baseline", "do not add the arm none")
    .option("--no-share", "run an episode for each arm, even where their prompts are the same");
  addDatasetFlags(command)
    .optionsGroup("Instances:")
    .option("--repeats <count>", "trials of each arm on each instance (default: 1)", number)
    .option("--redo <id...>", "do these instances again, in every arm", commaList)
    .option("--shard <i/n>", "do only this part of the selection, such as 2/8", shard);
  addConcurrencyFlags(addSandboxFlags(addSetupFlags(addModelFlags(command))))
    .option(
      "--max-tokens-total <count>",
      "start no instance that would likely take the run past this",
      number,
    )
    .option("--max-cost <amount>", "the same in US dollars", number);
  addPriceFlags(command)
    .option("--until-clear", "stop spending on each arm once its cost verdict is settled")
    .option(
      "--clear-margin <percent>",
      "for --until-clear, the change in cost that counts as none (default: 10)",
      number,
    )
    .option("--queue <url>", 'a Redis or Valkey, through which "bench worker" does the trials')
    .option("--worker-timeout <seconds>", "until a silent worker counts as gone (default: 120)", number)
    .option("--runs <dir>", "the folder of runs (default: runs)")
    .option("--name <name>", "the run's folder (default: from the model and the setup)")
    .option("--dry-run", "show the episodes, the images and what a cap buys, and run nothing")
    .option("--json", "print one JSON document")
    .allowExcessArguments()
    .action(run);
}

async function run(flags: Flags, command: Command): Promise<void> {
  await refuseStrayWords(command);
  const signal = stopOnInterrupt();
  const { withSampleDefaults } = await import("../../harness/runner/sample.ts");
  const view = await import("../views/run.ts");
  const options = withSampleDefaults({
    ...flags,
    sampling: samplingOf(flags),
    limits: limitsOf(flags),
    notify,
    signal,
  });
  if (flags.dryRun) {
    const plan = await (await import("../../harness/runner/dry-run.ts")).dryRun(options);
    return flags.json ? printJson(plan) : print(view.showDryRun(plan));
  }

  const { runBenchmark } = await import("../../harness/runner/run.ts");
  const { showProgress } = await import("../views/progress.ts");
  const display = await showProgress();
  const result = await runBenchmark({ ...options, ...display }).finally(display.close);
  if (flags.json) printJson(view.runAsJson(result));
  else if (result.run.trials.length > 0) print(view.showRun(result));
  if (result.stopped && !signal.aborted) notify(`error: ${result.stopped.message}`);
  if (view.isComplete(result)) return;
  notify(`The run is incomplete. The same command${flags.redo ? " without --redo" : ""} resumes it.`);
  process.exitCode ??= result.stopped instanceof InputError ? EXIT.badInput : EXIT.incomplete;
}

/** `run` is the default command, so a mistyped command arrives here as an argument. */
async function refuseStrayWords({ args: [word], parent }: Command): Promise<void> {
  if (word === undefined) return;
  const { didYouMean } = await import("../../io/suggest.ts");
  const hint = didYouMean(word, parent?.commands.map((command) => command.name()) ?? []);
  throw new InputError(
    `"${word}" is not a command or a flag.${hint || " A list, such as of arms, takes commas and no spaces."}`,
  );
}
