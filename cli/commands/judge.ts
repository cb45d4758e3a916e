import type { Command } from "commander";
import { parsePrices } from "../../records/given-prices.ts";
import type { JudgeOptions } from "../../training/judge/judge.ts";
import {
  addMarginFlag,
  addSamplingFlags,
  checkMachineFlags,
  number,
  type SamplingFlags,
  samplingOf,
  wholeNumber,
} from "../flags/shared.ts";
import { EXIT, notify, print, printJson, stopOnInterrupt } from "../terminal.ts";

interface JudgeFlags extends Omit<JudgeOptions, "cache" | "signal">, SamplingFlags {
  readonly runs: string;
  readonly margin: number;
  readonly cache?: string;
  readonly json?: boolean;
}

export function addJudge(program: Command): void {
  const command = program
    .command("judge")
    .summary("check a model's verdicts on a run's patches against the tests")
    .description(
      "Asks a model whether each patch resolves its issue, and says how often it is wrong and whether that would change the run's decision.",
    )
    .argument("[run]", "a name under --runs, or a folder (default: the latest run)")
    .option("--runs <dir>", "the folder of runs", "runs")
    .option("--dataset <name>", "the run's data set, if it has moved")
    .option("--n <count>", "judge only this many instances (default: all)", wholeNumber(1))
    .option("--baseline <arm>", "the arm to compare the others with (default: none, or else the first)");
  addMarginFlag(command)
    .option("--cache <dir>", "for the data set's download (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .optionsGroup("The judge:")
    .option("--model <name>", "PROVIDER/NAME, or a name at --base-url (default: the server's only one)")
    .option("--base-url <url>", "a server of your own (default: $OPENAI_BASE_URL); key: $BENCH_API_KEY")
    .option("--api <api>", "chat, anthropic or responses (default: the provider's own, or chat)")
    .option("--model-revision <text>", "tells apart weights that are served under one name")
    .option(
      "--prices <list>",
      "per million tokens, as prompt,completion (default: the bill, or the list price)",
      parsePrices,
    )
    .option("--concurrency <count>", "calls at once", wholeNumber(1), 8)
    .option("--wait-for-model <seconds>", "pause this long for a server that is down (default: 900)", number);
  addSamplingFlags(command).hook("preAction", checkMachineFlags).optionsGroup("Options:").action(judge);
}

async function judge(name: string | undefined, flags: JudgeFlags): Promise<void> {
  const { openCache } = await import("../../io/disk/cache.ts");
  const { chooseRuns } = await import("../../reports/choose.ts");
  const { pricingFor } = await import("../../reports/comparison/pricing.ts");
  const { judgeRun } = await import("../../training/judge/judge.ts");
  const { showStatus } = await import("../views/progress.ts");
  const { describeAudit } = await import("../views/judge.ts");
  const status = showStatus();
  for (const run of chooseRuns(name === undefined ? [] : [name], flags.runs, "latest", notify)) {
    const judged = await judgeRun(run, {
      ...flags,
      sampling: samplingOf(flags),
      margin: flags.margin / 100,
      pricing: pricingFor(run, {}).pricing,
      cache: openCache(flags.cache),
      onProgress: (done, total) => status.show(`${done}/${total} patches judged`),
      notify,
      signal: stopOnInterrupt(),
    }).finally(status.close);
    if (flags.json) printJson(judged);
    else print(describeAudit(judged));
    if (judged.arms.some(({ left_out }) => left_out.refused)) process.exitCode = EXIT.incomplete;
  }
}
