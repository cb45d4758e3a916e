import { type Command, InvalidArgumentError, type OptionValues } from "commander";
import type { RunOptions } from "../../harness/runner/config.ts";
import { DEFAULT_LIMITS, LIMIT_FLAGS } from "../../harness/runner/limits.ts";
import { addTestLimitFlags } from "./sandbox.ts";
import { addSamplingFlags, number, once } from "./shared.ts";

export function addSetupFlags(command: Command): Command {
  const limits = DEFAULT_LIMITS;
  command
    .optionsGroup("The frozen setup (a change starts a new run):")
    .option(
      "--agent <name|file>",
      "codeact (default), agentless, mini-swe-agent, another preset, or a YAML file",
      once("agent"),
    )
    .option("--model-revision <text>", "tells apart weights that are served under one name");
  addSamplingFlags(command)
    .option("--token-ids", "keep token ids and logprobs for training (vLLM, SGLang or llama.cpp)")
    .option("--max-rounds <count>", "model replies in a trial", number, limits.max_rounds)
    .option("--max-tokens <count>", "the agent's tokens in a trial (default: no limit)", number)
    .option("--trial-timeout <seconds>", "not counting waits for the model", number, limits.trial_seconds)
    .option("--command-timeout <seconds>", "for one command of the agent", number, limits.command_seconds)
    .option("--test-timeout <seconds>", "for the hidden tests", number, limits.test_seconds)
    .option("--memory <GiB>", "for the agent's container", number, limits.memory_gb)
    .option("--max-processes <count>", "in the agent's container", number, limits.max_processes);
  return addTestLimitFlags(command).optionsGroup("Options:");
}

export function limitsOf(flags: OptionValues): RunOptions["limits"] {
  const given = Object.entries(LIMIT_FLAGS).filter(([, flag]) => flag in flags);
  return Object.fromEntries(given.map(([limit, flag]) => [limit, flags[flag]]));
}

export function addConcurrencyFlags(command: Command): Command {
  return command
    .option("--concurrency <count>", "agents at once (default: 4)", number)
    .option("--grade-concurrency <count>", "gradings at once (default: as many, up to one a core)", number);
}

export function shard(text: string): RunOptions["shard"] {
  const [index, count] = /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index !== undefined && count !== undefined) return { index, count };
  throw new InvalidArgumentError("Expected i/n, such as 2/8.");
}
