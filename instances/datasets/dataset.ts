import { existsSync, statSync } from "node:fs";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { parseRow, readRows } from "../../io/read/rows.ts";
import { didYouMean } from "../../io/suggest.ts";
import type { Instance } from "../instance.ts";
import { loadDemo, loadSample } from "../sample/load.ts";
import { type HubDataset, type HubOptions, hubFile } from "./hub.ts";
import { InstanceRow } from "./row.ts";

export interface Dataset {
  /** A name such as `verified` or `rebench:2026_03`, or a path. Loading it gives this data set again. */
  readonly name: string;
  /**
   * Which data set it is, wherever it lies and however it was saved: a name with its split and revision, or a hash of
   * which instances it holds. What is in each of them is in that instance's own hash.
   */
  readonly id: string;
  readonly instances: readonly Instance[];
}

export type DatasetOptions = Omit<HubOptions, "split" | "revision">;

/** Each is pinned to a commit on Hugging Face, so that a change there changes no result here. */
const VERIFIED = { id: "SWE-bench/SWE-bench_Verified", pinned: "78f471bf655a3137b2e8a75af1501690ec009ec3" };
const LITE = { id: "SWE-bench/SWE-bench_Lite", pinned: "b0dde1093fe417d83b7184254edf8199c1f0dff5" };
const MULTILINGUAL = {
  id: "SWE-bench/SWE-bench_Multilingual",
  pinned: "846e647b9f33c0b51b739d005d13d85493c9af09",
};
const REBENCH = { id: "nebius/SWE-rebench-leaderboard", pinned: "ab4805dae879e4f4ef81bf9e5cf5afa849f7c55b" };

interface Named {
  /** None for a data set that ships with the package. */
  readonly sources: readonly HubDataset[];
  load(options: HubOptions): Promise<Instance[]>;
}

const onHub = (source: HubDataset): Named => ({
  sources: [source],
  load: (options) => fromHub(source, options),
});

const NAMED = new Map<string, Named>([
  ["verified", onHub(VERIFIED)],
  ["lite", onHub(LITE)],
  ["multilingual", onHub(MULTILINGUAL)],
  ["rebench", onHub(REBENCH)],
  ["tuning", { sources: [LITE, VERIFIED], load: tuning }],
  ["sample", { sources: [], load: ({ cache }) => loadSample(cache) }],
  ["demo", { sources: [], load: ({ cache }) => loadDemo(cache) }],
]);

/** `NAME[:SPLIT][@REVISION]`, where a Hugging Face id may stand for the name. */
const NAME =
  /^(?:(?:swe-bench|princeton-nlp)\/swe-bench_|nebius\/swe-(?=rebench-leaderboard))?(\w+)(?:-leaderboard)?((?::(\w+))?(?:@(\w[\w./-]*))?)$/i;

/** Loads a data set by name, from a parquet, JSONL or JSON file, or from a folder of Harbor tasks. */
export async function loadDataset(nameOrPath: string, options: DatasetOptions): Promise<Dataset> {
  const [, written = nameOrPath, suffix, split = "test", revision] = NAME.exec(nameOrPath) ?? [];
  const name = written.toLowerCase();
  // A file may well be called verified@2026.jsonl.
  const named = suffix && existsSync(nameOrPath) ? undefined : NAMED.get(name);
  if (named && /^princeton-nlp\//i.test(nameOrPath)) {
    options.notify?.(
      `Using the SWE-bench organisation's copy of ${name}, in which a few test lists differ from princeton-nlp's.`,
    );
  }
  if (named) {
    const versions = named.sources.map(({ pinned }) => `:${split}@${revision ?? pinned}`);
    const instances = await named.load({ ...options, split, revision });
    return { name: name + suffix, id: name + versions.join(""), instances };
  }
  if (!existsSync(nameOrPath)) {
    throw new InputError(
      `There is no data set "${nameOrPath}".${didYouMean(name, NAMED.keys())} ` +
        `Give ${[...NAMED.keys()].join(", ")}, the path of a parquet, JSONL or JSON file, or a folder of Harbor tasks.`,
    );
  }
  if (statSync(nameOrPath).isDirectory()) return harborDataset(nameOrPath, options);
  const instances = await readInstances(nameOrPath);
  return {
    name: nameOrPath,
    id: idOf(instances.map(({ task }) => `${task.repo} ${task.instance_id}`)),
    instances,
  };
}

async function harborDataset(path: string, { notify }: DatasetOptions): Promise<Dataset> {
  const { loadHarborTasks } = await import("../harbor/load.ts");
  // A task that is left out counts in the id, so that mending it starts no new run.
  const skipped: string[] = [];
  const instances = await loadHarborTasks(path, (name, problem) => {
    skipped.push(name);
    notify?.(`Leaving out the task ${name}. ${problem}`);
  });
  return { name: path, id: idOf([...skipped, ...instances.map(({ task }) => task.instance_id)]), instances };
}

function idOf(held: readonly string[]): string {
  return hashOf(held.toSorted()).slice(0, 16);
}

export async function readInstances(path: string): Promise<Instance[]> {
  const seen = new Map<string, string>();
  const instances = (await readRows(path, "data set")).map((row) => {
    const instance = parseRow(InstanceRow, row, path);
    const id = instance.task.instance_id;
    if (seen.has(id))
      throw new InputError(`${path}, ${row.where}: ${id} is also on ${seen.get(id)}. Keep one.`);
    seen.set(id, row.where);
    return instance;
  });
  if (instances.length === 0) throw new InputError(`${path} holds no instances.`);
  return instances;
}

async function fromHub(dataset: HubDataset, options: HubOptions): Promise<Instance[]> {
  return readInstances(await hubFile(dataset, options, readInstances));
}

/** Lite without what it shares with Verified, so that nothing fitted on it has seen the benchmark. */
async function tuning(options: HubOptions): Promise<Instance[]> {
  const verified = new Set((await fromHub(VERIFIED, options)).map(({ task }) => task.instance_id));
  return (await fromHub(LITE, options)).filter(({ task }) => !verified.has(task.instance_id));
}
