import { type Command, InvalidArgumentError } from "commander";
import type { Shard } from "../harness/runner/jobs.ts";
import { DEFAULT_LIMITS, type Limits, type MachineSettings } from "../harness/runner/options.ts";
import type { Sampling } from "../records/run.ts";
import { numberFrom, wholeNumber } from "./flags.ts";

export interface SamplingFlags {
  readonly temperature?: number | "default";
  readonly topP?: number;
  readonly maxOutputTokens?: number;
  readonly extraBody?: Sampling["extra"];
}

/** The flags that make up the setup. */
export interface SetupFlags extends SamplingFlags {
  readonly agent?: string;
  readonly modelRevision?: string;
  readonly maxRounds: number;
  readonly maxTokens?: number;
  readonly trialTimeout: number;
  readonly commandTimeout: number;
  readonly testTimeout: number;
  readonly memory: number;
  readonly maxProcesses: number;
}

export function addSetupFlags(command: Command): Command {
  const limits = DEFAULT_LIMITS;
  const seconds = numberFrom(0.1);
  command
    .optionsGroup("The frozen setup (a change starts a new run):")
    .option(
      "--agent <name|file>",
      "codeact (default), agentless, mini-swe-agent, another preset, or a YAML file",
    )
    .option("--model-revision <text>", "tells apart weights that are served under one name");
  return addSamplingFlags(command)
    .option("--max-rounds <count>", "model replies in a trial", wholeNumber(1), limits.max_rounds)
    .option("--max-tokens <count>", "the agent's tokens in a trial (default: no limit)", wholeNumber(1))
    .option("--trial-timeout <seconds>", "not counting waits for the model", seconds, limits.trial_seconds)
    .option("--command-timeout <seconds>", "for one command of the agent", seconds, limits.command_seconds)
    .option("--test-timeout <seconds>", "for the hidden tests", seconds, limits.test_seconds)
    .option("--memory <GiB>", "for the agent's container", numberFrom(0.01), limits.memory_gb)
    .option("--max-processes <count>", "in the agent's container", wholeNumber(16), limits.max_processes)
    .optionsGroup("Options:");
}

export function addSamplingFlags(command: Command): Command {
  return command
    .option("--temperature <number>", 'or "default" to send none (default: 0)', temperature)
    .option("--top-p <number>", "(default: the server's)", numberFrom(0, 1))
    .option("--max-output-tokens <count>", "for each reply (default: the server's)", wholeNumber(1))
    .option("--extra-body <json>", "further fields for each of the agent's requests", jsonObject);
}

export function samplingOf(flags: SamplingFlags): Sampling {
  return {
    temperature: flags.temperature === "default" ? null : (flags.temperature ?? 0),
    top_p: flags.topP ?? null,
    max_tokens: flags.maxOutputTokens ?? null,
    extra: flags.extraBody ?? {},
  };
}

export function limitsOf(flags: SetupFlags): Limits {
  return {
    max_rounds: flags.maxRounds,
    max_tokens: flags.maxTokens ?? null,
    trial_seconds: flags.trialTimeout,
    command_seconds: flags.commandTimeout,
    memory_gb: flags.memory,
    max_processes: flags.maxProcesses,
    test_seconds: flags.testTimeout,
  };
}

export type ConcurrencyFlags = Pick<MachineSettings, "concurrency" | "gradeConcurrency">;

export function addConcurrencyFlags(command: Command): Command {
  return command
    .option("--concurrency <count>", "agents at once (default: 4)", wholeNumber(1))
    .option(
      "--grade-concurrency <count>",
      "gradings at once (default: as many, up to one a core)",
      wholeNumber(1),
    );
}

export function shard(text: string): Shard {
  const [index = 0, count = 0] = /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("Expected i/n with i from 1 to n, such as 2/8.");
}

function temperature(text: string): number | "default" {
  return text === "default" ? text : numberFrom(0, 2)(text);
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
