import type { Command } from "commander";
import { commaList, DATASET_HELP, type DatasetFlags } from "../flags/shared.ts";
import { notify, print, printJson } from "../terminal.ts";

interface Flags extends DatasetFlags {
  readonly predictions: string;
  readonly json?: boolean;
}

export function addScore(program: Command): void {
  program
    .command("score")
    .description("give each patch SWE-RL's similarity to the reference patch, running nothing")
    .requiredOption("--predictions <file>", "JSONL or JSON, as the official harness takes it, or gold")
    .option("--dataset <name>", DATASET_HELP, "verified")
    .option("--instance <id...>", "score only these", commaList)
    .option("--cache <dir>", "for downloads (default: the user's cache folder)")
    .option("--json", "print one JSON document")
    .action(score);
}

async function score(flags: Flags): Promise<void> {
  const { openInputs } = await import("../../instances/inputs.ts");
  const { loadPredictions } = await import("../../instances/predictions.ts");
  const { scorePredictions } = await import("../../training/score.ts");
  const { dataset } = await openInputs({ dataset: flags.dataset, cache: flags.cache, notify });
  const scores = scorePredictions(
    await loadPredictions(flags.predictions, dataset, notify),
    dataset,
    flags.instance,
  );
  if (flags.json) return printJson(scores);
  for (const { instance_id, similarity } of scores.rows) print(`${similarity.toFixed(4)}  ${instance_id}`);
  print(`${scores.mean_similarity.toFixed(4)}  mean of ${scores.rows.length}`);
}
