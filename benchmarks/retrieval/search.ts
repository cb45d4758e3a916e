// How quick `bench search` is once it has indexed a working tree, such as a clone of Django.
//
//   npm run build && npx tsx benchmarks/retrieval/search.ts DIR [DATASET]
//
// The queries are the data set's issues for that project, `tuning` by default. Each is timed in turn with what it is
// compared to, so that a busy machine slows both.
import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { loadavg, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { rgPath } from "@vscode/ripgrep";
import { median } from "es-toolkit";
import { openInputs } from "../../instances/inputs.ts";
import { packageFile } from "../../io/package.ts";
import { timed } from "../timed.ts";

const TARGET = 3;
const QUERIES = 30;

const [dir, dataset = "tuning"] = process.argv.slice(2);
if (!dir) throw new Error("Give the folder of a clone.");
const queries = (await openInputs({ dataset })).instances
  .filter(({ task }) => task.repo.endsWith(`/${basename(resolve(dir))}`))
  .map(({ task }) => task.problem_statement)
  .slice(0, QUERIES);
if (queries.length === 0) throw new Error(`${dataset} has no issue of a project called ${basename(dir)}.`);
const cache = await mkdtemp(join(tmpdir(), "search-"));

console.log(
  `The first search took ${timed("search", "--cache", cache, "index", dir).cpu.toFixed(1)} CPU seconds.`,
);
const commands = queries.map((query) => [
  timed("search", "--cache", cache, "--", query, dir),
  timed("--version"),
]);
const by = (clock: "wall" | "cpu"): number[][] => commands.map((pair) => pair.map((each) => each[clock]));
report("bench search, to bench --version (wall)", by("wall"), TARGET);
// This counts git and the engine's compiler, which run beside it, so it is not how long a user waits.
report("bench search, to bench --version (cpu)", by("cpu"));

const client = new Client({ name: "benchmark", version: "1" });
const args = [packageFile("dist/cli/main.js"), "search", "--mcp", dir, "--cache", cache];
await client.connect(new StdioClientTransport({ command: process.execPath, args }));
const ask = (query: string): Promise<unknown> =>
  client.callTool({ name: "search_code", arguments: { query } });
const scan = (): unknown =>
  execFileSync(rgPath, ["--no-config", "--count", "import", dir], { maxBuffer: Infinity });
await ask("warm");
const calls: number[][] = [];
for (const query of queries) calls.push([await secondsOf(() => ask(query)), await secondsOf(scan)]);
report("A query over MCP, to one rg scan (wall)", calls, TARGET);
await client.close();
await rm(cache, { recursive: true });
console.log(`Medians of ${queries.length} issues, at a load of ${loadavg()[0]?.toFixed(1)}.`);

async function secondsOf(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

function report(what: string, pairs: readonly number[][], target?: number): void {
  const [ours = 0, theirs = 0] = [0, 1].map((side) => 1000 * median(pairs.map((pair) => pair[side] ?? 0)));
  const ratio = ours / theirs;
  console.log(
    `${what}: ${ours.toFixed(0)} ms / ${theirs.toFixed(0)} ms = ${ratio.toFixed(2)}${target ? ` (target ${target})` : ""}`,
  );
  if (target && ratio > target) process.exitCode = 1;
}
