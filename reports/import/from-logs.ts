import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve, sep } from "node:path";
import { uniq } from "es-toolkit/array/uniq";
import { pick } from "es-toolkit/object/pick";
import type { Instance } from "../../instances/instance.ts";
import { parsePatch } from "../../instances/patch.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { hashOf, sha256 } from "../../io/hash.ts";
import type { Rates } from "../../records/prices.ts";
import { ATIF_VERSION, finalMetricsOf, promptOf, type Trajectory } from "../../records/trajectory.ts";
import { type EpisodeRecord, InstanceId, type StopReason } from "../../records/trial.ts";
import { groupBy } from "../../stats/arms.ts";
import { type Episode, episodesIn } from "../../trajectories/episodes.ts";
import { headroomOf } from "../../trajectories/headroom.ts";
import type { Skipped } from "../../trajectories/parts.ts";
import type { PriceCall } from "../../trajectories/reconcile.ts";
import { activityOf } from "../../trajectories/rounds/activity.ts";
import { listSources } from "../../trajectories/sources.ts";
import { counted, listSome } from "../formats/numbers.ts";
import { idsOf, instanceFinder } from "./instance-names.ts";
import type { ImportRequest, Source } from "./source.ts";
import { factsFor, type Incoming, trialOf } from "./trial.ts";
import { openVerdicts, type VerdictsOf } from "./verdicts.ts";

const MOST_NOTICES = 20;
const KEPT = ["instanceId", "rounds", "tokens", "resolved", "rewards", "doubt"] as const;

/** What stays in memory of an episode. Its steps and its patch are in `folder`. */
interface Summary extends Pick<Episode, (typeof KEPT)[number]> {
  file: string;
  readonly agent: string;
  readonly model?: string;
  readonly task: string;
  readonly goldFiles: string[];
  readonly details: Partial<EpisodeRecord>;
  readonly folder: string;
}

/** The trials of agents' logs. Each episode is written to `draft` as it is read. */
export async function fromLogs(request: ImportRequest, draft: string): Promise<Source> {
  const { path, notify } = request;
  const dataset = request.dataset === undefined ? undefined : await request.loadDataset(request.dataset);
  const known = new Map(dataset?.instances.map((instance) => [instance.task.instance_id, instance]));
  const verdictsOf =
    request.verdicts === undefined ? undefined : await openVerdicts(request.verdicts, request);
  const findInstance = instanceFinder(known);
  const skipped: Skipped[] = [];
  const skip = ({ file, where }: Omit<Skipped, "problem">, problem: string): void => {
    skipped.push({ file, where, problem });
    if (skipped.length <= MOST_NOTICES) notify(`Skipped ${file}, ${where}: ${problem}.`);
    else if (skipped.length === MOST_NOTICES + 1) notify("More are skipped. --json lists them all.");
  };

  const byContent = new Map<string, Summary>();
  async function take(episode: Episode): Promise<string | undefined> {
    const { file, format, resolved, patch } = episode;
    const isKnown = known.has(episode.instanceId ?? "");
    const id = (dataset && !isKnown && findInstance(file, promptOf(episode))) || episode.instanceId;
    if (dataset && !id)
      return `it names no instance of ${dataset.name}; add an "instance_id", or name the file after one`;
    if (dataset && !known.has(id ?? "")) return `${dataset.name} has no instance ${id}`;
    if (id && !InstanceId.safeParse(id).success) return `"${id.slice(0, 200)}" cannot be an instance's id`;
    const json = JSON.stringify(trajectoryOf(episode, id));
    // Two of Harbor's trials that left no log look alike.
    const content = hashOf([sha256(json), resolved, patch, format === "harbor" && file]);
    const original = byContent.get(content);
    if (original) {
      const [kept = file, copy] = [original.file, file].sort((a, b) => a.length - b.length);
      original.file = kept;
      skip({ ...episode, file: copy ?? file }, `it is a copy of a log in ${kept}`);
      return undefined;
    }
    const folder = join(draft, String(byContent.size));
    // V8 keeps a whole text alive for as long as any slice of it, so the summary is copied.
    byContent.set(
      content,
      structuredClone(summaryOf({ ...episode, instanceId: id }, known.get(id ?? ""), folder)),
    );
    await mkdir(folder);
    if (episode.steps.length > 0) await writeFile(join(folder, "trajectory.json"), json);
    if (patch !== undefined) await writeFile(join(folder, "patch.diff"), patch);
    return undefined;
  }

  const run = resolve(request.runsDir, request.name) + sep;
  const sources = (await listSources([path])).filter((source) => !resolve(source.path).startsWith(run));
  const listPrices = new Map<string, Rates>();
  const price: PriceCall = (model, usage, at) => {
    const list = request.listPrices?.(model);
    if (list) listPrices.set(model, list.rates(at));
    return list?.price(usage, at) ?? usage;
  };
  for await (const episode of episodesIn(sources, { price, signal: request.signal })) {
    const problem = "problem" in episode ? episode.problem : await take(episode).catch(unlessOfTheDisk);
    if (problem) skip(episode, problem);
  }
  const summaries = [...byContent.values()];
  if (summaries.length === 0) {
    throw new InputError(
      `There is no trajectory to import in ${path}. It takes Harbor jobs, and the logs of Claude Code, Codex, mini-swe-agent, ` +
        "OpenHands, SWE-agent and any agent that writes ATIF. Give a table of results as a file of its own.",
    );
  }
  for (const [doubt, some] of groupBy(summaries, ({ doubt = "" }) => doubt))
    if (doubt)
      notify(
        `Some figures of ${counted(some.length, "trial")} are unknown, such as ${some[0].file}: ${doubt}.`,
      );
  const pricing = listPrices.size > 0 ? { listPrices: Object.fromEntries(listPrices) } : undefined;
  return {
    dataset: dataset?.name,
    incoming: trialsOf(summaries, known, verdictsOf, request),
    skipped,
    pricing,
  };
}

/** A log that trips up our own reading of it costs no other. A full disk ends the import. */
function unlessOfTheDisk(error: unknown): string {
  if (error instanceof Error && "syscall" in error) throw error;
  return messageOf(error);
}

function trialsOf(
  summaries: readonly Summary[],
  known: ReadonlyMap<string, Instance>,
  verdictsOf: VerdictsOf | undefined,
  request: ImportRequest,
): Incoming[] {
  const logs = withArms(summaries, request);
  const ids = idsOf(logs.filter(({ instanceId }) => !instanceId));
  const idOf = (log: (typeof logs)[number]): string => log.instanceId ?? ids.get(log) ?? "";
  const rows = [...groupBy(logs, (log) => `${idOf(log)}/${log.arm}`).values()].flatMap((repeats) => {
    const id = idOf(repeats[0]);
    const verdicts = verdictsOf?.(id, repeats[0].arm);
    // With fewer verdicts than logs, there is no telling whose they are.
    const fitting = verdicts && verdicts.length >= repeats.length ? verdicts : [];
    return repeats.map((log, at) => ({
      log,
      row: { ...log, id, repeat: at + 1, resolved: log.resolved ?? null, reason: null, ...fitting[at] },
    }));
  });
  const isGraded = rows.some(({ row }) => row.resolved !== null || row.fault);
  if (verdictsOf && !isGraded)
    throw new InputError(`${request.verdicts} has no verdict for any instance in ${request.path}.`);
  return rows.map(({ log: { arm, goldFiles, details, rewards, folder }, row }) => {
    const trial = trialOf(row, { ...factsFor(row.id, known.get(row.id)), gold_files: goldFiles }, details);
    const grading = rewards ? { tests: null, rewards, image_digest: null, seconds: 0, flags: [] } : null;
    const ungraded = !isGraded && {
      outcome: null,
      episode: trial.episode && { ...trial.episode, flags: [] },
    };
    return { arm, folder, trial: { ...trial, grading, ...ungraded } };
  });
}

/** Logs of different agents or models are different arms. `--arm` takes one of those, or else makes one arm of all. */
function withArms(
  summaries: readonly Summary[],
  { arm, as, notify }: ImportRequest,
): (Summary & { arm?: string })[] {
  const labelled = [...groupBy(summaries, ({ agent }) => agent)].flatMap(([agent, own]) => {
    // A log that names no model, as when the agent made no call, goes with the rest of its agent's.
    const [only, other] = uniq(own.flatMap(({ model }) => model ?? []));
    const labelOf = ({ model = other ? undefined : only }: Summary): string =>
      model ? `${agent}/${model}` : agent;
    return own.map((summary) => ({ ...summary, arm: labelOf(summary).slice(0, 200) }));
  });
  const labels = uniq(labelled.map((each) => each.arm));
  const label = arm ?? as;
  if (labels.length === 1) return [...summaries];
  if (label === undefined) return labelled;
  if (labels.includes(label)) return labelled.filter((each) => each.arm === label);
  notify(`The arm "${label}" holds the logs of ${listSome(labels)}. Leave out --arm to keep them apart.`);
  return [...summaries];
}

/** The exit statuses of SWE-agent and mini-swe-agent, and Harbor's exceptions. */
const STOPS: readonly (readonly [RegExp, StopReason])[] = [
  [/context/i, "context_overflow"],
  [/cost|limitsExceeded/i, "budget"],
  [/format/i, "format_errors"],
  [/^(AgentTimeoutError|TimeExceeded)$/, "timeout"],
  [/^submitted$/i, "finished"],
];

function summaryOf(episode: Episode, instance: Instance | undefined, folder: string): Summary {
  const { instanceId, rounds, agent, steps, models, patch } = episode;
  const patched = (): string[] => parsePatch(episode.goldPatch ?? "").flatMap(({ oldPath }) => oldPath ?? []);
  const goldFiles = instance
    ? factsFor(instanceId ?? "", instance).gold_files
    : [...(episode.goldFiles ?? patched())];
  const prompt = promptOf(episode);
  const details = {
    agent: agent.name,
    models,
    stop_reason: STOPS.find(([status]) => status.test(episode.exitStatus ?? ""))?.[1] ?? null,
    first_prompt_tokens: steps.find(({ source }) => source === "agent")?.metrics?.prompt_tokens ?? null,
    activity: rounds && steps.length > 0 ? activityOf(episode, goldFiles) : null,
    headroom: rounds ? headroomOf(episode, goldFiles, instance?.task.problem_statement) : null,
    patch_sha256: patch === undefined ? null : sha256(patch),
  };
  const task = prompt ? sha256(prompt) : folder;
  return {
    ...pick(episode, [...KEPT, "file"]),
    agent: agent.name,
    // A gateway puts its own prefix before a model's name.
    model: agent.model_name?.replace(/^.*\//, ""),
    task,
    goldFiles,
    details,
    folder,
  };
}

function trajectoryOf({ agent, steps, tokens }: Episode, id: string | undefined): Trajectory {
  return {
    schema_version: ATIF_VERSION,
    session_id: id ?? "imported",
    agent,
    steps,
    final_metrics: finalMetricsOf(tokens, steps),
    extra: { instance_id: id },
  };
}
