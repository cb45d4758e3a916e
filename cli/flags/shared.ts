import { type Command, InvalidArgumentError } from "commander";
import type { InputOptions } from "../../instances/inputs.ts";
import { messageOf } from "../../io/errors.ts";
import type { Spec } from "../../io/spec.ts";
import { parsePrices } from "../../records/given-prices.ts";
import type { Prices } from "../../records/prices.ts";
import type { Sampling } from "../../records/run.ts";

// The flags that several commands share. They only turn text into values: the rules and the defaults are in
// harness/runner/config.ts and instances/inputs.ts, which check the library's options too.

export interface DatasetFlags extends Pick<InputOptions, "instance" | "n" | "seed" | "repos" | "cache"> {
  readonly dataset: string;
}

export const DATASET_HELP =
  "verified, lite, tuning, multilingual, rebench:SPLIT, sample, demo, a parquet, JSONL or JSON file, or a folder of Harbor tasks";

export function addDatasetFlags(command: Command, byDefault = "verified"): Command {
  command
    .optionsGroup("Instances:")
    .option("--dataset <name>", DATASET_HELP, byDefault)
    .option("--n <count>", "take this many, spread over the repositories (default: all)", number)
    .option("--instance <id...>", "take only these", commaList)
    .option("--seed <number>", "seeds the selection and the order of arms (default: 0)", number);
  return addHostFlags(command).optionsGroup("Options:");
}

export function addHostFlags(command: Command): Command {
  return command
    .option(
      "--repos <dir>",
      "your clone, or a folder of clones named owner__name (default: clone into the cache)",
    )
    .option("--cache <dir>", "for downloads, indexes and verdicts (default: the user's cache folder)");
}

export function addArmFlags(command: Command): Command {
  return command
    .optionsGroup("Arms:")
    .option("--arm, --retriever <arms>", "such as bm25:k=5,codegrep or instructions=AGENTS.md,mask=10", arms)
    .option(
      "--on-retriever-error <what>",
      '"error" (the default), or "empty" for an empty list that is flagged',
    )
    .optionsGroup("Options:");
}

export interface SamplingFlags {
  readonly temperature?: number | "default";
  readonly topP?: number;
  readonly maxOutputTokens?: number;
  readonly extraBody?: Sampling["extra"];
}

export function addSamplingFlags(command: Command): Command {
  return command
    .option("--temperature <number>", "(default: none is sent)", number)
    .option("--top-p <number>", "(default: the server's)", number)
    .option("--max-output-tokens <count>", "for each reply (default: the server's)", number)
    .option("--extra-body <json>", "further fields for each of the agent's requests", jsonObject);
}

export function samplingOf(flags: SamplingFlags): Partial<Sampling> {
  return {
    ...(flags.temperature !== undefined && {
      temperature: flags.temperature === "default" ? null : flags.temperature,
    }),
    top_p: flags.topP ?? null,
    max_tokens: flags.maxOutputTokens ?? null,
    extra: flags.extraBody ?? {},
  };
}

/** Their values are the `ModelSettings` of the same names. */
export function addModelFlags(command: Command): Command {
  return command
    .hook("preAction", checkMachineFlags)
    .optionsGroup("Models:")
    .option("--base-url <url>", "a server of your own (default: $OPENAI_BASE_URL); key: $BENCH_API_KEY")
    .option("--api <api>", "chat, anthropic or responses (default: the provider's own, or chat)")
    .option(
      "--model <name>",
      "PROVIDER/NAME, such as anthropic/claude-sonnet-4-5, or a name at --base-url (default: the server's only one)",
      once("model"),
    )
    .option("--retriever-base-url <url>", "codegrep's server (default: the agent's); key: $RETRIEVER_API_KEY")
    .option("--retriever-api <api>", "codegrep's API (default: as its server's)")
    .option(
      "--retriever-model <name>",
      "codegrep's model, as PROVIDER/NAME or a name at its server (default: the agent's)",
    )
    .option("--embedding-base-url <url>", "jina's embeddings server; key: $EMBEDDING_API_KEY")
    .option("--embedding-model <name>", "jina's model, on that server or else an ONNX one in process")
    .option("--wait-for-model <seconds>", "pause this long for a server that is down (default: 900)", number)
    .option("--reply-timeout <seconds>", "for one whole reply of a chat model (default: 3600)", number)
    .option("--record <dir>", "store the chat models' replies")
    .option("--replay <dir>", "serve stored replies instead of calling a server")
    .optionsGroup("Options:");
}

/** Checks a command's flags for models, sampling and sandboxes by the rules of `bench run`. */
export async function checkMachineFlags(command: Command): Promise<void> {
  const { checkMachineOptions } = await import("../../harness/runner/config.ts");
  checkMachineOptions({ ...command.opts(), sampling: samplingOf(command.opts()) });
}

/** For a flag of the setup, which has one value. Its `option` makes arms of several. */
export function once(option: string): (text: string, earlier?: string) => string {
  return (text, earlier = text) => {
    if (text === earlier) return text;
    throw new InvalidArgumentError(
      `It is given twice. To compare the two, keep the first and add --arm ${option}=VALUE.`,
    );
  };
}

/** Text that is no number is passed on as it is, for the schema to name. */
export function number(text: string): number | string {
  return Number.isNaN(numberIn(text)) ? text : numberIn(text);
}

/** A config file's `{name: bm25, k: 5}` arrives as JSON. */
export function arms(text: string, earlier: readonly (string | Spec)[] = []): (string | Spec)[] {
  if (!text.startsWith("{")) return [...earlier, text];
  const { name, ...options } = jsonObject(text);
  return [...earlier, { name, options } as Spec];
}

function jsonObject(text: string): Sampling["extra"] {
  try {
    const value = JSON.parse(text);
    if (value?.constructor === Object) return value;
  } catch {
    // The message below serves for broken JSON too.
  }
  throw new InvalidArgumentError(`Expected a JSON object, such as '{"top_k": 20}'.`);
}

// For flags that only one command has.

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const value = numberIn(text);
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
  };
}

export function numberFrom(least: number, most = Infinity): (text: string) => number {
  return (text) => {
    const value = numberIn(text);
    if (Number.isFinite(value) && value >= least && value <= most) return value;
    const range = most === Infinity ? `${least} or more` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Expected a number, ${range}.`);
  };
}

export function addMarginFlag(command: Command): Command {
  const meaning = "the fall in resolve rate that still counts as no loss";
  return command.option("--margin <points>", meaning, numberFrom(0, 100), 3);
}

export function addPriceFlags(command: Command): Command {
  return command
    .option(
      "--prices <list>",
      "of the run's model, per million tokens, as prompt,completion[,cached[,cache_write]], such as 0.2,0.8 (default: the run's, the bill, or the list price)",
      prices,
    )
    .option(
      "--retriever-prices <list>",
      "the same for the retriever's chat model, if that is another",
      prices,
    );
}

function prices(text: string): Prices {
  try {
    return parsePrices(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function commaList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

function numberIn(text: string): number {
  return text.trim() ? Number(text.replaceAll("_", "")) : Number.NaN;
}
