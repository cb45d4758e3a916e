// Runs `bench env` on real Django commits. Concurrent episodes must get what serial ones get, an episode on a
// pooled commit must start within 50 ms, and the pool must stay within its bound on disk.
// Usage: tsc && tsx benchmarks/environment.ts --repos DIR [--dataset tuning] [--episodes 64] [--commits 24] [--checkouts 16]

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { loadDataset } from "../instances/datasets/dataset.ts";
import { goldFiles, type Instance } from "../instances/instance.ts";
import { openCache } from "../io/disk/cache.ts";
import { median } from "../records/averages.ts";

const { values: flags } = parseArgs({
  options: {
    repos: { type: "string", default: "repos" },
    dataset: { type: "string", default: "tuning" },
    episodes: { type: "string", default: "64" },
    commits: { type: "string", default: "24" },
    checkouts: { type: "string", default: "16" },
  },
});

const { instances } = await loadDataset(flags.dataset, { cache: openCache() });
const django = instances.filter(({ task }) => task.repo === "django/django");
// Spread over the years, so that the trees differ.
const chosen = django
  .filter((_, index) => index % Math.floor(django.length / Number(flags.commits)) === 0)
  .slice(0, Number(flags.commits));
const plan = chosen.flatMap((instance, place) =>
  Array.from({ length: Number(flags.episodes) }).flatMap((_, index) =>
    index % chosen.length === place ? [{ instance, index }] : [],
  ),
);

const cache = mkdtempSync(join(tmpdir(), "bench-env-"));
const downloaded = join(openCache().dir, "datasets");
if (existsSync(downloaded)) cpSync(downloaded, join(cache, "datasets"), { recursive: true });
const ids = chosen.map(({ task }) => task.instance_id);
const service = spawn(
  process.execPath,
  [fileURLToPath(new URL("../dist/cli/main.js", import.meta.url)), "env", "--port=0", `--cache=${cache}`]
    .concat((["repos", "dataset", "checkouts"] as const).map((name) => `--${name}=${flags[name]}`))
    .concat(`--instance=${ids}`),
  { stdio: ["ignore", "pipe", "inherit"] },
);
const url = String(await once(service.stdout, "data")).trim();

async function post(path: string, body: object): Promise<Record<string, unknown>> {
  const response = await fetch(url + path, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Record<string, unknown>;
}

const start = async ({ task }: Instance): Promise<string> =>
  `/episodes/${(await post("/episodes", task)).episode_id}/step`;
const call = (name: string, args: object): object => ({ function: { name, arguments: args } });

/** A scripted search of two turns and an answer, which differs from episode to episode. */
async function play({ instance, index }: (typeof plan)[number]): Promise<unknown[]> {
  const step = await start(instance);
  const files = goldFiles(instance);
  const word = instance.task.problem_statement.match(/\w{6,}/g)?.[index % 5];
  const search = [
    call("grep", { pattern: word }),
    call("grep", { pattern: "^VERSION = " }),
    call("glob", { pattern: "docs/releases/3.*" }),
  ];
  const results = [
    await post(step, { tool_calls: search }),
    await post(step, { tool_calls: [call("read", { path: files[0], start_line: 1 + (index % 10) })] }),
    await post(step, { text: `<answer>${JSON.stringify({ files })}</answer>` }),
  ];
  const failure = /"content":"(Error:[^"]*)/.exec(JSON.stringify(results))?.[1];
  if (failure) throw new Error(`A tool failed in episode ${index}. ${failure}`);
  return results;
}

/** What a commit takes on a disk with 4 KiB blocks, with 300 bytes a file for the pool's manifest. */
function sizeOf({ task }: Instance): number {
  const args = ["-C", join(flags.repos, "django__django"), "ls-tree", "-r", "-t", "-l", task.base_commit];
  const entries = execFileSync("git", args, { encoding: "utf8", maxBuffer: 2 ** 26 })
    .trim()
    .split("\n");
  return entries.reduce(
    (sum, entry) => sum + 300 + Math.ceil(Number(entry.split(/\s+/)[3]?.replace("-", "1")) / 4096) * 4096,
    0,
  );
}

let [peak, watching] = [0, true];
async function watchDisk(): Promise<void> {
  for (let last = false; !last; await sleep(2000)) {
    last = !watching;
    // du complains of files that go while it counts, and still gives a total.
    const total = await new Promise<string>((done) =>
      execFile("du", ["-sk", join(cache, "checkouts")], (_, out) => done(out)),
    );
    peak = Math.max(peak, (Number.parseInt(total, 10) || 0) * 1024);
  }
}

async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const before = performance.now();
  return [await work(), performance.now() - before];
}

function report(holds: boolean, text: string): void {
  console.log(`${holds ? "ok  " : "FAIL"} ${text} (load ${loadavg()[0]?.toFixed(1)})`);
  if (!holds) process.exitCode = 1;
}

try {
  const watcher = watchDisk();
  const [together, togetherMs] = await timed(() => Promise.all(plan.map(play)));
  const serial: unknown[] = [];
  for (const episode of plan) serial.push(await play(episode));
  watching = false;
  await watcher;
  const same = together.filter((results, index) => isDeepStrictEqual(results, serial[index])).length;
  report(
    same === plan.length,
    `${same} of ${plan.length} concurrent episodes on ${chosen.length} commits equal serial ones; ${(togetherMs / 1000).toFixed(1)} s from an empty pool`,
  );

  const bound = Number(flags.checkouts) * Math.max(...chosen.map(sizeOf));
  report(
    peak > 0 && peak <= bound,
    `the pool peaked at ${Math.round(peak / 1e6)} MB; the bound for ${flags.checkouts} checkouts is ${Math.round(bound / 1e6)} MB`,
  );

  // Starting touches no file, so the time runs until the first tool result.
  const times: number[] = [];
  for (const instance of Array<Instance[]>(50).fill(chosen.slice(-2)).flat()) {
    const [, ms] = await timed(async () =>
      post(await start(instance), { tool_calls: [call("read", { path: "README.rst" })] }),
    );
    times.push(ms);
  }
  const slow = times.sort((a, b) => a - b)[94] ?? Infinity;
  report(
    slow <= 50,
    `start and first read on a pooled commit: median ${median(times)?.toFixed(1)} ms, 95th percentile ${slow.toFixed(1)} ms`,
  );
} finally {
  watching = false;
  service.kill();
  await once(service, "close");
  rmSync(cache, { recursive: true });
}
