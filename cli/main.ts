#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, InputError, messageOf } from "../io/errors.ts";
import { withConfigFile } from "./flags/config-file.ts";
import { respellOfficialFlags } from "./flags/official.ts";
import { buildProgram } from "./program.ts";
import { EXIT, interruption, notify } from "./terminal.ts";

// `bench report | head` closes the pipe early, which is no failure.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
});
// Ctrl-C also ends a `| tee log`, and the clean-up must go on without it.
process.stderr.on("error", () => {});

try {
  const args = respellOfficialFlags(process.argv.slice(2));
  // A config file may hold the flags of any command.
  const program = await buildProgram(args.some((arg) => arg.startsWith("--config")) ? undefined : args[0]);
  await program.parseAsync(await withConfigFile(program, args), { from: "user" });
} catch (error) {
  process.exitCode = explain(error);
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  if (interruption.aborted) return EXIT.interrupted;
  notify(`error: ${messageOf(error)}`);
  if (error instanceof InputError) return EXIT.badInput;
  if (process.env.BENCH_DEBUG) console.error(error);
  else notify("Set BENCH_DEBUG=1 to see where it came from.");
  return EXIT.incomplete;
}
