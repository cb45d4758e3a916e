import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import { packageFile } from "../../io/package.ts";
import type { Analyser } from "./terms.ts";
import * as worker from "./worker.ts";

/** Characters in one thread's job. */
const BATCH = 2 ** 19;
/** A small repository is indexed before a thread could start. */
const WORTH_A_THREAD = 2 ** 18;

let pool: Promise<Piscina> | undefined;

export async function outlineAll(sources: readonly string[]): Promise<worker.Outline[]> {
  if (isSmall(sources)) return worker.outline(sources);
  return (await Promise.all(batchesOf(sources).map((batch) => onThread("outline", batch)))).flat();
}

export async function countAll(texts: readonly string[], analyser: Analyser): Promise<worker.Bags[]> {
  if (isSmall(texts)) return [worker.count({ texts, analyser })];
  return Promise.all(batchesOf(texts).map((batch) => onThread("count", { texts: batch, analyser })));
}

function isSmall(texts: readonly string[]): boolean {
  return !pool && texts.reduce((sum, text) => sum + text.length, 0) < WORTH_A_THREAD;
}

async function onThread<Name extends "outline" | "count">(
  name: Name,
  job: Parameters<(typeof worker)[Name]>[0],
): Promise<ReturnType<(typeof worker)[Name]>> {
  // Idle threads keep no process alive, so the pool needs no closing.
  pool ??= import("piscina").then(
    ({ Piscina }) =>
      new Piscina({
        filename: packageFile("dist/retrievers/index/worker.js"),
        execArgv: [],
        minThreads: 0,
        maxThreads: availableParallelism(),
        idleTimeout: 10_000,
      }),
  );
  return (await pool).run(job, { name });
}

function batchesOf(texts: readonly string[]): string[][] {
  const batches: string[][] = [];
  let room = 0;
  for (const text of texts) {
    if (room <= 0) {
      batches.push([]);
      room = BATCH;
    }
    batches.at(-1)?.push(text);
    room -= text.length;
  }
  return batches;
}
