// Grades real predictions with the official harness and with `bench grade`, on the same engine and images,
// and compares what each wrote. Exits 1 on any difference.
//
//   npx tsx benchmarks/grading/agreement.ts --python venv/bin/python --dataset verified.parquet \
//     --instances ids.txt [--n 24] [--workers 2] [--work DIR] PREDICTIONS...
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { machine, official, ours } from "./harnesses.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    python: { type: "string", default: "python3" },
    dataset: { type: "string", default: "verified.parquet" },
    instances: { type: "string", default: "ids.txt" },
    n: { type: "string", default: "500" },
    work: { type: "string" },
    workers: { type: "string", default: "2" },
  },
});
const ids = readFileSync(values.instances, "utf8").trim().split(/\s+/).slice(0, Number(values.n));
// Given the same folder again, the official harness skips what it has graded. We never do.
const work = resolve(values.work ?? mkdtempSync(join(tmpdir(), "agreement-")));
const [theirDir, ourDir] = [join(work, "official"), join(work, "ours")];
for (const dir of [theirDir, ourDir]) mkdirSync(dir, { recursive: true });

const RUN = "agreement";
for (const file of positionals) {
  const args = [
    "-d",
    resolve(values.dataset),
    "-p",
    resolve(file),
    "-id",
    RUN,
    "--max_workers",
    values.workers,
  ];
  await official(values.python, [...args, "-i", ...ids], theirDir);
  await ours([...args, "-i", ...ids], ourDir);
}

const filesIn = (dir: string): string[] =>
  readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((path) =>
    new RegExp(`^logs/.*\\.(diff|sh|txt|log)$|/report\\.json$|\\.${RUN}\\.json$`).test(path),
  );
const read = (dir: string, path: string): string => readFileSync(join(dir, path), "utf8");

/** Logs hold times, so only their presence is compared. We keep images on purpose, and do not list them. */
function comparable(dir: string, path: string): unknown {
  if (!existsSync(join(dir, path))) return undefined;
  if (path.endsWith(`.${RUN}.json`)) return { ...JSON.parse(read(dir, path)), unremoved_images: null };
  return /\.(txt|log)$/.test(path) || read(dir, path);
}

const paths = [...new Set([theirDir, ourDir].flatMap(filesIn))];
const different = paths.filter(
  (path) => !isDeepStrictEqual(comparable(theirDir, path), comparable(ourDir, path)),
);
const named = (name: string): string[] =>
  filesIn(theirDir)
    .filter((path) => path.endsWith(name))
    .map((path) => read(theirDir, path));
const reports = named("/report.json").flatMap((text) =>
  Object.values<{ resolved: boolean; tests_status?: Record<string, Record<string, string[]>> }>(
    JSON.parse(text),
  ),
);
const tests = reports
  .flatMap((report) => Object.values(report.tests_status ?? {}).flatMap(Object.values))
  .flat();
const patches = named("patch.diff");

console.log(`${patches.length} patches (${new Set(patches).size} distinct), ${reports.length} with a report`);
console.log(`${reports.filter((report) => report.resolved).length} resolved, ${tests.length} test results`);
console.log(
  `${different.length} of ${paths.length} files differ${different.map((path) => `\n  ${path}`).join("")}`,
);
console.log(`${machine()}. Both outputs are in ${work}`);
process.exitCode = different.length || !patches.length ? 1 : 0;
