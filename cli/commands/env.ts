import { once } from "node:events";
import { type Command, Option } from "commander";
import type { EnvironmentOptions } from "../../training/env/environment.ts";
import { REWARD_VERSIONS } from "../../training/rewards/retrieval.ts";
import { addDatasetFlags, numberFrom, wholeNumber } from "../flags/shared.ts";
import { notify, print, stopOnInterrupt } from "../terminal.ts";

interface Flags extends EnvironmentOptions {
  readonly instance?: string[];
  readonly host: string;
  readonly port: number;
  readonly expiry: number;
}

export function addEnv(program: Command): void {
  const command = program
    .command("env")
    .description("serve codegrep's search and the rewards to a trainer, over HTTP");
  addDatasetFlags(command, "tuning")
    .option("--labels <file>", "reward these files, as from bench mine (default: the gold files)")
    .addOption(new Option("--reward <version>", "CodeGrep's reward").choices(REWARD_VERSIONS).default("v3"))
    .option("--host <address>", "any but loopback needs $BENCH_ENV_TOKEN", "127.0.0.1")
    .option("--port <number>", "0 takes a free one", wholeNumber(0), 8642)
    .option(
      "--expiry <seconds>",
      "forget an episode that is idle for this long",
      numberFrom(0.1, 604_800),
      1800,
    )
    .option("--checkouts <count>", "keep at most this many commits on disk (default: 16)", wholeNumber(1))
    .action(serve);
}

async function serve(flags: Flags): Promise<void> {
  const { openEnvironment } = await import("../../training/env/environment.ts");
  const { checkAddress } = await import("../../training/env/http.ts");
  const { serveEnvironment } = await import("../../training/env/service.ts");
  const address = { host: flags.host, port: flags.port, token: process.env.BENCH_ENV_TOKEN?.trim() };
  checkAddress(address);
  const signal = stopOnInterrupt();
  const environment = await openEnvironment({ ...flags, ids: flags.instance, notify, signal });
  const service = await serveEnvironment(environment, { ...address, expiry: flags.expiry });
  notify(`Serving ${environment.tasks.length} tasks with reward ${flags.reward}. Stop with Ctrl-C.`);
  print(service.url);
  if (!signal.aborted) await once(signal, "abort");
  await service.close();
}
