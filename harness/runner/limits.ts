// The limits on one trial, whose rules are in config.ts. The command line needs this much of them before it loads that.

export const DEFAULT_LIMITS = {
  max_rounds: 100,
  max_tokens: null,
  trial_seconds: 3600,
  command_seconds: 300,
  memory_gb: 4,
  max_processes: 2048,
  test_seconds: 1800,
};

/** The flag that sets each, in camel case. */
export const LIMIT_FLAGS = {
  max_rounds: "maxRounds",
  max_tokens: "maxTokens",
  trial_seconds: "trialTimeout",
  command_seconds: "commandTimeout",
  memory_gb: "memory",
  max_processes: "maxProcesses",
  test_seconds: "testTimeout",
  test_memory_gb: "testMemory",
  test_max_processes: "testMaxProcesses",
};
