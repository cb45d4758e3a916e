import type { Command } from "commander";
import type { WorkerOptions } from "../../harness/runner/config.ts";
import { addConcurrencyFlags } from "../flags/run.ts";
import { addSandboxFlags } from "../flags/sandbox.ts";
import { addHostFlags, addModelFlags, number } from "../flags/shared.ts";
import { notify, reportWhenQuiet, stopOnInterrupt } from "../terminal.ts";

export function addWorker(program: Command): void {
  const command = program
    .command("worker")
    .description('do the trials of "bench run --queue" on this machine')
    .requiredOption("--queue <url>", "the run's Redis or Valkey; password: $QUEUE_PASSWORD")
    .option("--max-idle <seconds>", "exit after this long with no run (default: stay)", number);
  addHostFlags(addConcurrencyFlags(addSandboxFlags(addModelFlags(command)))).action(work);
}

async function work(flags: WorkerOptions): Promise<void> {
  const signal = stopOnInterrupt();
  reportWhenQuiet();
  const { runWorker } = await import("../../harness/runner/queue/worker.ts");
  await runWorker({ ...flags, notify, signal });
}
