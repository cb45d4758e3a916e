import { setTimeout as sleep } from "node:timers/promises";
import { hashOf } from "../../../io/hash.ts";
import { VERSION } from "../../../io/package.ts";
import type { Trial } from "../../../records/trial.ts";
import type { Brakes, Emit, Job, Scheduler } from "../job.ts";
import { openBacklog } from "./backlog.ts";
import { type Message, type Notice, openBoard, POLL_MS } from "./board.ts";
import type { Brief } from "./brief.ts";
import type { Connection } from "./connection.ts";
import { openTickets, type Tickets } from "./tickets.ts";

export interface QueuedRun {
  /** The same each time that a run folder is resumed, by which it finds what its workers did meanwhile. */
  readonly id: string;
  readonly brief: Brief;
  readonly capped: boolean;
  readonly leaseMs: number;
  /** False for a trial that an earlier command ordered, and that cannot stand beside this one's. */
  accepts(trial: Trial): boolean;
  notify(message: string): void;
}

/** Tickets are written as they are needed, so the server never holds the whole run. */
const MAX_WAITING = 16;
/** How long Ctrl-C waits for the workers. What comes later stays on the server for the next command. */
const FAREWELL_MS = 15_000;

/** The scheduler for many machines. It needs no sandbox, and is the only one to decide what is left to do. */
export function queueScheduler(connection: Connection, run: QueuedRun): Scheduler {
  return {
    async run(jobs, emit, brakes) {
      const tickets = openTickets(connection, run.id);
      try {
        await dispatch(connection, run, tickets, jobs[Symbol.asyncIterator](), emit, brakes);
      } catch (error) {
        brakes.stopSpending(connection.explain(error));
      } finally {
        await tickets.close();
      }
    },
  };
}

async function dispatch(
  connection: Connection,
  run: QueuedRun,
  tickets: Tickets,
  jobs: AsyncIterator<Job>,
  emit: Emit,
  brakes: Brakes,
): Promise<void> {
  const { id, capped, leaseMs, notify } = run;
  const board = openBoard(connection, id);
  const backlog = openBacklog(notify);
  const brief = hashOf(run.brief);
  const announce = (state: Notice["state"]): Promise<void> =>
    board.announce({ version: VERSION, run: id, brief, state, capped, lease_ms: leaseMs }, run.brief);

  async function handle(message: Message): Promise<void> {
    if (message.type === "note") return notify(message.text);
    if (message.type === "released") return backlog.release(message.instance_id);
    const { event } = message;
    if (event.type === "saved" && !run.accepts(event.trial)) return;
    await emit(event).catch(async (error: unknown) => {
      await announce("stopped");
      throw error;
    });
    backlog.advance(event);
  }

  /** Tops up the queue, and says whether any jobs may be left. */
  async function issue(unfinished: readonly Job[], out: ReadonlySet<string>): Promise<boolean> {
    const send = async (job: Job): Promise<void> => {
      backlog.add(job);
      // A killed coordinator's ticket may still be held. What it leaves undone goes out afterwards.
      if (!out.has(job.instance.task.instance_id)) await tickets.add({ brief, job });
    };
    for (const job of unfinished) await send(job);
    for (let room = MAX_WAITING - (await tickets.countWaiting()); room > 0; room--) {
      const { done, value: job } = await jobs.next();
      if (done) return false;
      await send(job);
    }
    return true;
  }

  await tickets.withdrawWaiting();
  await announce(stateOf(brakes));
  notify(`Workers join with: bench worker --queue ${connection.address}`);
  for (let giveUpAt = Infinity; Date.now() < giveUpAt; await sleep(POLL_MS)) {
    const stopping = brakes.spending.aborted;
    if (brakes.everything.aborted) giveUpAt = Math.min(giveUpAt, Date.now() + FAREWELL_MS);
    if (stopping) await tickets.withdrawWaiting();
    await tickets.withdrawLapsed();
    // In this order: all the messages of a ticket that is gone now are then in before it is settled.
    const out = await tickets.list();
    do await announce(stateOf(brakes));
    while (await board.collect(handle));

    const busy = !stopping && ((await issue(backlog.settle(out), out)) || backlog.size > 0);
    if (busy || out.size > 0) continue;
    await board.clear();
    return tickets.clear();
  }
}

function stateOf({ everything, spending }: Brakes): Notice["state"] {
  if (everything.aborted) return "stopped";
  return spending.aborted ? "grading_only" : "running";
}
