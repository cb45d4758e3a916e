import type { Command } from "commander";
import type { MiningOptions } from "../../training/mining/mine.ts";
import { numberFrom, wholeNumber } from "../flags/shared.ts";
import { notify, print, printJson, reportWhenQuiet, stopOnInterrupt } from "../terminal.ts";

interface Flags extends Pick<MiningOptions, "out" | "dataset" | "concurrency" | "minWeight"> {
  readonly judge: boolean;
  readonly baseUrl?: string;
  readonly model?: string;
  readonly cache?: string;
  readonly json?: boolean;
}

export function addMine(program: Command): void {
  program
    .command("mine")
    .description("label each instance with the files that agents found worth reading")
    .argument("<paths...>", "runs, or trajectories as JSON, JSONL or parquet files, folders or tar archives")
    .option("--out <file>", "the labels, as JSONL", "labels.jsonl")
    .option("--dataset <name>", "the instances' data set, whose gold files join the labels")
    .option("--base-url <url>", "the judge's server (default: $OPENAI_BASE_URL); key: $BENCH_API_KEY")
    .option(
      "--model <name>",
      "the judge, as PROVIDER/NAME or a name at --base-url (default: the server's only one)",
    )
    .option("--no-judge", "ask no model, and go by the length of the reasoning alone")
    .option("--concurrency <count>", "calls to the judge at once", wholeNumber(1), 16)
    .option("--min-weight <number>", "keep files of at least this weight; the mean is 1", numberFrom(0), 0.15)
    .option("--cache <dir>", "for the judge's verdicts (default: the user's cache folder)")
    .option("--json", "print the summary as one JSON document")
    .action(run);
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const { openCache } = await import("../../io/disk/cache.ts");
  const { describeMining } = await import("../../training/mining/summary.ts");
  const { openJudge } = await import("../../training/mining/judge.ts");
  const { mine } = await import("../../training/mining/mine.ts");
  const signal = stopOnInterrupt();
  reportWhenQuiet();
  const cache = openCache(flags.cache);
  const judge = flags.judge ? await openJudge({ ...flags, notify }, cache, signal) : null;
  const summary = await mine(paths, { ...flags, judge, cache, notify, signal });
  const { without_gold, seen } = summary.instances;
  if (without_gold) {
    notify(
      `warning: ${without_gold} of ${seen} instances have mined files only. For their gold files, give --dataset their data set.`,
    );
  }
  if (flags.json) printJson(summary);
  else print(describeMining(summary));
}
