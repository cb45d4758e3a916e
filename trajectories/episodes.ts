import { resolve } from "node:path";
import { partition } from "es-toolkit/array/partition";
import { sortBy } from "es-toolkit/array/sortBy";
import { omitBy } from "es-toolkit/object/omitBy";
import { z } from "zod";
import { messageOf } from "../io/errors.ts";
import { describeIssues } from "../io/read/rows.ts";
import { keyOf, linkRecords } from "./links.ts";
import { NO_LOG, partsIn, type Skipped } from "./parts.ts";
import { lenient, word } from "./readers/fields.ts";
import type { Facts, Log, Part } from "./readers/reader.ts";
import { READERS } from "./readers/table.ts";
import { type PriceCall, type Reconciled, reconcile } from "./reconcile.ts";
import type { Source } from "./sources.ts";

/** One run of an agent on one task, from however many files. */
export interface Episode extends Reconciled, Facts {
  readonly format: string;
  /** Its first record. */
  readonly file: string;
  readonly where: string;
  /** Only our own runs hold them. */
  readonly goldFiles?: readonly string[];
}

export interface ReadOptions {
  readonly price?: PriceCall;
  readonly signal?: AbortSignal;
}

/** The sources' episodes, and the records that are none. Only episodes that still wait for a file stay in memory. */
export async function* episodesIn(
  given: readonly Source[],
  { price, signal }: ReadOptions = {},
): AsyncGenerator<Episode | Skipped> {
  const { sources, groups, isInJob } = await linkRecords(given, signal);
  const waiting = new Map<readonly string[], Part[]>();
  let foreign: string | undefined;
  for (const { path, known } of sources) {
    for await (const part of partsIn(path)) {
      signal?.throwIfAborted();
      if ("problem" in part) {
        const isExpected = part.problem === NO_LOG && (isInJob(part.file) || SIDE_FILE.test(part.file));
        // A file of some other kind is named once, not for each of its lines.
        if (!isExpected && (part.problem !== NO_LOG || part.file !== foreign)) yield part;
        if (part.problem === NO_LOG) foreign = part.file;
        continue;
      }
      const group = groups.get(keyOf(part)) ?? [];
      const parts = waiting.get(group) ?? [];
      waiting.set(group, parts);
      if (parts.push(part) < group.length) continue;
      waiting.delete(group);
      const episode = episodeOf(parts, price);
      yield "problem" in episode ? episode : { ...episode, ...known };
    }
  }
  // These changed between the two readings.
  for (const parts of waiting.values()) yield episodeOf(parts, price);
}

/** What Claude Code keeps beside its logs. */
const SIDE_FILE = /(\.meta|sessions-index)\.json$|[\\/](subagents|workflows)[\\/]/;

function episodeOf(found: readonly Part[], price?: PriceCall): Episode | Skipped {
  const parts = sortBy(found, [({ reader }) => READERS.indexOf(reader), ({ file }) => file.length]);
  const [first, ...rest] = parts as [Part, ...Part[]];
  const { file, where, reader } = first;
  try {
    const [same, others] = partition(rest, (part) => part.reader === reader);
    const read = reader.read([first, ...same], others);
    const damage = parts.some(({ damaged }) => damaged) ? "some lines cannot be read" : undefined;
    const log: Log = {
      ...read,
      gap: read.gap ?? damage,
      agent: { ...read.agent, name: read.agent?.name ?? reader.name },
    };
    const reconciled = reconcile(log, price);
    if (!log.steps.some(({ source }) => source === "agent") && !log.instanceId && !reconciled.tokens.total)
      throw new Error("the agent has no step in it");
    const { main = first } = log;
    return { ...factsOf(main, log), ...reconciled, format: reader.name, file: main.file, where: main.where };
  } catch (error) {
    return { file, where, problem: error instanceof z.ZodError ? describeIssues(error) : messageOf(error) };
  }
}

const text = lenient(z.string());
const name = lenient(z.string().trim().min(1));
const resolved = lenient(z.union([z.boolean(), z.literal([0, 1]).transform(Boolean)]));

/** What evaluations and data sets keep beside a log, in whichever format. */
const Beside = z.object({
  instance_id: name,
  session_id: word,
  instance: lenient(z.object({ instance_id: name, patch: text })),
  extra: lenient(z.object({ instance_id: name })),
  resolved,
  report: lenient(z.object({ resolved })),
  test_result: lenient(z.object({ git_patch: text })),
  info: lenient(z.object({ submission: text, exit_status: text, resolved })),
});

const SWE_BENCH_ID = /[A-Za-z0-9][\w.-]*?__[\w.-]+?-\d+(?![A-Za-z\d-])/;

function factsOf(
  { fields, file }: Part,
  { instanceId, resolved, rewards, exitStatus, patch, agent }: Log,
): Facts {
  const { instance, info, ...beside } = Beside.parse(fields);
  const folders = [agent?.extra?.cwd ?? "", resolve(file)].flatMap((path) => path.split(/[\\/]/)).reverse();
  const places = [beside.session_id ?? "", ...folders].map((place) => place.slice(0, 255));
  return {
    instanceId:
      beside.instance_id ??
      instance?.instance_id ??
      beside.extra?.instance_id ??
      places.map((place) => SWE_BENCH_ID.exec(place)?.[0]).find(Boolean),
    resolved: beside.resolved ?? beside.report?.resolved ?? info?.resolved,
    exitStatus: info?.exit_status,
    patch: info?.submission ?? beside.test_result?.git_patch,
    goldPatch: instance?.patch,
    ...omitBy({ instanceId, resolved, rewards, exitStatus, patch }, (fact) => fact === undefined),
  };
}
