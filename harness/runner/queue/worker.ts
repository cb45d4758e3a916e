import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { withImageTemplate } from "../../../instances/image-template.ts";
import type { Instance } from "../../../instances/instance.ts";
import { openRepositories } from "../../../instances/repositories.ts";
import { openCache } from "../../../io/cache.ts";
import { messageOf } from "../../../io/errors.ts";
import { keyOf, type Trial } from "../../../records/trial.ts";
import { type Bench, openBench } from "../bench.ts";
import type { Emit } from "../job.ts";
import type { MachineSettings } from "../options.ts";
import { openRig, readsRepositories, type Surroundings } from "../rig.ts";
import { openWorkshop } from "../workshop.ts";
import { type Notice, openBoard, POLL_MS, readNotice } from "./board.ts";
import { refuseOtherTerms, refuseOtherVersion } from "./brief.ts";
import { type Connection, connectQueue } from "./connection.ts";
import { type DoJob, workShift } from "./shift.ts";

/** The options of `bench worker`, with the same names and defaults. */
export interface WorkerOptions extends MachineSettings {
  readonly queue: string;
  /** Return after this many seconds with no run. */
  readonly maxIdle?: number;
  readonly imageTemplate?: string;
  readonly repos?: string;
  readonly cache?: string;
  readonly signal?: AbortSignal;
}

/** Works on each run that is announced at the queue. Throws if this machine cannot do one. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { notify = () => {}, signal = new AbortController().signal, maxIdle = Infinity } = options;
  const cache = openCache(options.cache);
  const repositories = openRepositories({ cache, reposDir: options.repos, notify, signal });
  const connection = await connectQueue(options.queue, { notify, signal });
  try {
    while (!signal.aborted) {
      notify(`Waiting for a run at ${connection.address}`);
      const notice = await nextNotice(connection, Date.now() + maxIdle * 1000, signal);
      if (!notice) return;
      await join(connection, notice, options, { cache, repositories, notify, signal });
    }
  } catch (error) {
    if (!signal.aborted) throw connection.explain(error);
  } finally {
    connection.close();
  }
}

async function nextNotice(
  { redis }: Connection,
  until: number,
  signal: AbortSignal,
): Promise<Notice | undefined> {
  for (;;) {
    const notice = await readNotice(redis);
    if (notice?.state === "running") return notice;
    if (Date.now() >= until) return undefined;
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** Opens the run's experiment on this machine and works on it. The coordinator hears of whatever stops that. */
async function join(
  connection: Connection,
  notice: Notice,
  options: WorkerOptions,
  surroundings: Surroundings,
): Promise<void> {
  const { notify, signal } = surroundings;
  const board = openBoard(connection, notice.run);
  const tell = (news: string): Promise<void> =>
    board.post({ type: "note", text: `Worker ${process.pid} on ${hostname()} ${news}` });
  try {
    refuseOtherVersion(notice.version);
    const brief = await board.readBrief();
    if (!brief) return await sleep(POLL_MS);
    const template = options.imageTemplate ?? brief.imageTemplate;
    const localize = (instance: Instance): Instance => withImageTemplate([instance], template)[0] ?? instance;
    const rig = await openRig(brief.experiment, options, brief.answers, surroundings);
    let bench: Bench | undefined;
    try {
      refuseOtherTerms(brief, rig);
      bench = await openBench(rig, options, localize(brief.first), surroundings);
      notify(`Working on ${brief.name}`);
      await tell("has joined.");
      await workShift(connection, notice, jobsOn(bench, options, surroundings, localize), signal);
    } finally {
      await Promise.all([rig.close(), bench?.sandboxes.close()]);
    }
  } catch (error) {
    if (!signal.aborted) await tell(`has stopped: ${messageOf(error)}`).catch(() => {});
    throw error;
  }
}

function jobsOn(
  bench: Bench,
  settings: MachineSettings,
  { cache, repositories, notify }: Surroundings,
  localize: (instance: Instance) => Instance,
): DoJob {
  const workshop = openWorkshop(bench, cache, settings);
  return async ({ instance, trials }, emit, brakes, onStarted) => {
    if (readsRepositories(bench) || bench.sandboxes.kind === "local") {
      await repositories.prepare([instance.task]);
    }
    const watched: Emit = async (event) => {
      await emit(event);
      if (event.type === "saved" && event.trial.outcome !== null) notify(describe(event.trial));
    };
    const { started, done } = workshop.take({ instance: localize(instance), trials }, watched, brakes);
    await Promise.all([started.then(onStarted), done]);
  };
}

function describe(trial: Trial): string {
  const { instance_id, arm, repeat } = keyOf(trial);
  const result = trial.error ? `error: ${trial.error.message}` : (trial.reason ?? trial.outcome);
  return `${instance_id} ${arm}${repeat > 1 ? ` #${repeat}` : ""}: ${result}`;
}
