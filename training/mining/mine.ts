import { access, constants, mkdir, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { sum } from "es-toolkit/math/sum";
import { loadDataset } from "../../instances/datasets/dataset.ts";
import { goldFiles, type Instance } from "../../instances/instance.ts";
import { writeAtomic } from "../../io/disk/atomic.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { mean, median } from "../../records/averages.ts";
import { listSources } from "../../trajectories/sources.ts";
import { warnOfVerified } from "../contamination.ts";
import { type Gathered, type GatherOptions, gather, type InstanceReads } from "./gather.ts";

export interface MiningOptions extends GatherOptions {
  readonly out: string;
  /** Where the reference patches are. Without it, only those that the trajectories or Verified give are known. */
  readonly dataset?: string;
  readonly minWeight: number;
  readonly cache: Cache;
}

/** One line of the labels file. */
interface Label {
  readonly instance_id: string;
  /** The gold files, then the other mined ones by weight. All count alike. */
  readonly files: readonly string[];
  readonly gold_files: readonly string[] | null;
  readonly mined: readonly { readonly path: string; readonly weight: number }[];
  readonly trajectories: number;
  readonly source: "model-labelled";
  readonly judge: string | null;
}

/** What was read, what was dropped and why, and what was written. A read is one file in one trajectory. */
export interface MiningSummary extends Pick<Gathered, "skipped"> {
  readonly out: string;
  readonly trajectories: number;
  readonly formats: Gathered["formats"];
  readonly reads: number;
  readonly dropped: Gathered["dropped"] & { readonly low_weight: number };
  readonly kept: number;
  readonly median_tokens: number | null;
  readonly judge: ({ readonly model: string } & Gathered["verdicts"]) | null;
  readonly instances: Record<
    "seen" | "written" | "with_mined_files" | "without_gold" | "in_verified",
    number
  >;
}

/** CATM (arXiv 2608.05886): writes, for each instance, the files that agents found worth reading. */
export async function mine(paths: readonly string[], options: MiningOptions): Promise<MiningSummary> {
  const { out, judge, minWeight } = options;
  await checkOutput(out, paths);
  const sources = (await listSources(paths)).filter(({ path }) => resolve(path) !== resolve(out));
  const gold = goldOf(options.dataset ? (await loadDataset(options.dataset, options)).instances : []);
  const { instances, formats, skipped, dropped, verdicts } = await gather(sources, options);
  if (instances.size === 0) {
    throw new InputError(
      `There is no trajectory in ${paths.join(", ")}. Give a run of an agent, or ATIF, OpenHands, SWE-agent ` +
        "or mini-swe-agent trajectories as JSON, JSON Lines or parquet.",
    );
  }
  const inVerified = warnOfVerified([...instances.keys()], options.notify);
  // Verified is the default data set. It is loaded only if its gold files are needed.
  const needed = !options.dataset && inVerified.some((id) => !instances.get(id)?.goldFiles);
  const verified = goldOf(needed ? await verifiedIfAtHand(options) : []);

  // Sorted, so that the sum does not depend on the order in which verdicts came.
  const lengths = [...instances.values()]
    .flatMap(({ reads }) => reads.map(({ tokens }) => tokens))
    .sort((a, b) => a - b);
  const weightOf = weigher(lengths);
  const labels = [...instances].map(([instance_id, instance]): Label => {
    const gold_files = gold.get(instance_id) ?? instance.goldFiles ?? verified.get(instance_id) ?? null;
    const mined = heaviest(instance, weightOf).filter(({ weight }) => weight >= minWeight);
    const files = [...new Set([...(gold_files ?? []), ...mined.map(({ path }) => path)])];
    const { trajectories } = instance;
    return {
      instance_id,
      files,
      gold_files,
      mined,
      trajectories,
      source: "model-labelled",
      judge: judge?.name ?? null,
    };
  });
  const written = labels
    .filter(({ files }) => files.length)
    .sort((a, b) => (a.instance_id < b.instance_id ? -1 : 1));
  await writeAtomic(out, written.map((label) => `${JSON.stringify(label)}\n`).join(""));

  const kept = lengths.filter((tokens) => weightOf(tokens) >= minWeight).length;
  return {
    out,
    trajectories: sum(Object.values(formats)),
    formats,
    reads: sum(Object.values(dropped)) + lengths.length,
    dropped: { ...dropped, low_weight: lengths.length - kept },
    kept,
    median_tokens: median(lengths),
    judge: judge && { model: judge.name, ...verdicts },
    instances: {
      seen: labels.length,
      written: written.length,
      with_mined_files: labels.filter(({ mined }) => mined.length).length,
      without_gold: labels.filter(({ gold_files }) => !gold_files).length,
      in_verified: inVerified.length,
    },
    skipped,
  };
}

/** The judge has been paid by now, so a failed download costs only the gold files. */
async function verifiedIfAtHand(options: MiningOptions): Promise<readonly Instance[]> {
  try {
    return (await loadDataset("verified", options)).instances;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    options.notify(`warning: ${error.message}`);
    return [];
  }
}

/** CATM's third stage. A weight saturates with length, is half its limit at the median, and averages 1. */
function weigher(lengths: readonly number[]): (tokens: number) => number {
  const half = median(lengths) ?? 1;
  const raw = (tokens: number): number => 1 - 2 ** (-tokens / half);
  const average = mean(lengths.map(raw)) ?? 1;
  return (tokens) => raw(tokens) / average;
}

/** Each file with the highest weight that any of the instance's trajectories gave it, heaviest first. */
function heaviest({ reads }: InstanceReads, weightOf: (tokens: number) => number): Label["mined"] {
  const longestFirst = reads.toSorted((a, b) => b.tokens - a.tokens || (a.path < b.path ? -1 : 1));
  return uniqBy(longestFirst, ({ path }) => path).map(({ path, tokens }) => ({
    path,
    weight: weightOf(tokens),
  }));
}

function goldOf(instances: readonly Instance[]): Map<string, string[]> {
  return new Map(instances.map((instance) => [instance.task.instance_id, goldFiles(instance)]));
}

/** Judging can take hours, so a file that cannot be written is found first. */
async function checkOutput(out: string, inputs: readonly string[]): Promise<void> {
  try {
    if (inputs.some((path) => resolve(path) === resolve(out))) throw new Error("it is one of the inputs");
    if ((await stat(out).catch(() => undefined))?.isFile() === false) throw new Error("it is not a file");
    await mkdir(dirname(out), { recursive: true });
    await access(dirname(out), constants.W_OK);
  } catch (error) {
    throw new InputError(`Cannot write the labels to ${out}: ${messageOf(error)}. Choose another --out.`);
  }
}
