import { setTimeout as sleep } from "node:timers/promises";
import { type Brakes, brakesOn, type Emit, type Job } from "../job.ts";
import { type Board, type Notice, openBoard, POLL_MS, readNotice } from "./board.ts";
import type { Connection } from "./connection.ts";
import { type Lease, openCounter } from "./tickets.ts";

/** Does a job to its end. It calls `onStarted` when the last trial has begun, so there is room for the next job. */
export type DoJob = (job: Job, emit: Emit, brakes: Brakes, onStarted: () => void) => Promise<void>;

/** The reason for a stop that is no fault of this worker. */
class Recalled extends Error {}

interface Held {
  readonly brakes: Brakes;
  readonly done: Promise<void>;
  /** Stops the gradings too. */
  drop(): void;
}

/**
 * Takes a run's jobs for as long as its notice is up, and then finishes those in hand.
 * After a fault that would hit every job, such as a wrong key, it gives them back and throws.
 */
export async function workShift(
  connection: Connection,
  joined: Notice,
  doJob: DoJob,
  signal: AbortSignal,
): Promise<void> {
  const board = openBoard(connection, joined.run);
  const counter = openCounter(connection, joined.run, joined.lease_ms);
  const held = new Set<Held>();
  let hasRoom = true;
  let fault: unknown;

  function take(lease: Lease): void {
    hasRoom = false;
    const started = once(() => {
      hasRoom = true;
    });
    // A ticket from a newer brief goes straight back.
    const work = async (emit: Emit, brakes: Brakes): Promise<void> =>
      lease.ticket.brief === joined.brief ? doJob(lease.ticket.job, emit, brakes, started) : undefined;
    const job = hold(lease, board, joined.lease_ms, work);
    held.add(job);
    job.brakes.spending.addEventListener("abort", () => {
      if (!(job.brakes.spending.reason instanceof Recalled)) fault ??= job.brakes.spending.reason;
    });
    void job.done.then(() => {
      held.delete(job);
      started();
    });
  }

  const dropAll = (): void => {
    for (const job of held) job.drop();
  };
  signal.addEventListener("abort", dropAll);
  try {
    for (let { capped } = joined; !signal.aborted; ) {
      const up = await readNotice(connection.redis);
      const notice = up?.run === joined.run ? up : undefined;
      capped = notice?.capped ?? capped;
      const state = notice?.state ?? (capped ? "grading_only" : "running");
      if (state === "stopped") dropAll();
      if (state !== "running" || fault) for (const job of held) job.brakes.stopSpending(new Recalled());

      const open = notice?.brief === joined.brief && state === "running" && !fault;
      if (!open && held.size === 0) break;
      const lease = open && hasRoom ? await counter.next() : undefined;
      if (lease) take(lease);
      else await sleep(POLL_MS);
    }
  } finally {
    signal.removeEventListener("abort", dropAll);
    dropAll();
    await Promise.all([...held].map((job) => job.done));
    await counter.close();
  }
  if (fault) throw fault;
}

/** Runs `work` while keeping its lease. Once that is lost, the work stops and nothing more of it is sent. */
function hold(
  lease: Lease,
  board: Board,
  leaseMs: number,
  work: (emit: Emit, brakes: Brakes) => Promise<void>,
): Held {
  const controller = new AbortController();
  const drop = (): void => controller.abort(new Recalled());
  const brakes = brakesOn(controller.signal);

  async function stillOurs(): Promise<boolean> {
    const ours = await lease.renew();
    if (!ours) drop();
    return ours;
  }
  const emit: Emit = async (event) => {
    if (event.type === "spent" || (await stillOurs())) await board.post({ type: "event", event });
  };
  async function giveBack(): Promise<void> {
    clearInterval(renewing);
    if (!(await stillOurs())) return;
    await board.post({ type: "released", instance_id: lease.ticket.job.instance.task.instance_id });
    await lease.release();
  }

  const renewing = setInterval(() => void stillOurs().catch(brakes.stopSpending), leaseMs / 5);
  const done = work(emit, brakes).catch(brakes.stopSpending).then(giveBack).catch(brakes.stopSpending);
  return { brakes, done, drop };
}

function once(act: () => void): () => void {
  let acted = false;
  return () => {
    if (!acted) act();
    acted = true;
  };
}
