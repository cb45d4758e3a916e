import { randomUUID } from "node:crypto";
import { PREFIX, type Ticket } from "./board.ts";
import type { Connection } from "./connection.ts";

// BullMQ hands each ticket to one worker, under a lease. It never retries one: a ticket does not know which of
// its episodes have been saved since it was written, so the coordinator, which does, writes a new one.

/** The coordinator's side of the queue. Tickets go by their instance's id. */
export interface Tickets {
  add(ticket: Ticket): Promise<void>;
  /** Those that wait or are held, at one moment. */
  list(): Promise<Set<string>>;
  countWaiting(): Promise<number>;
  withdrawWaiting(): Promise<void>;
  /** Removes those whose worker has let its lease run out. */
  withdrawLapsed(): Promise<void>;
  clear(): Promise<void>;
  close(): Promise<void>;
}

/** BullMQ refuses an id that is a number. */
const MARK = "instance-";

export function openTickets({ bullmq, redis }: Connection, run: string): Tickets {
  const queue = new bullmq.Queue<Ticket>(run, {
    connection: redis,
    prefix: PREFIX,
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    streams: { events: { maxLen: 10 } },
  });
  queue.on("error", () => {}); // The connection reports for itself.
  // Without a range, BullMQ gives only the first two of each state.
  const idsIn = (...states: ("waiting" | "active")[]): Promise<string[]> => queue.getRanges(states, 0, -1);
  return {
    async add(ticket) {
      await queue.add("trials", ticket, { jobId: MARK + ticket.job.instance.task.instance_id });
    },
    async list() {
      return new Set((await idsIn("waiting", "active")).map((id) => id.slice(MARK.length)));
    },
    countWaiting: () => queue.getWaitingCount(),
    withdrawWaiting: () => queue.drain(),
    async withdrawLapsed() {
      // BullMQ leaves a job that is still locked where it is.
      await Promise.all((await idsIn("active")).map((id) => queue.remove(id)));
    },
    clear: () => queue.obliterate({ force: true }),
    close: () => queue.close(),
  };
}

/** A ticket that a worker holds. */
export interface Lease {
  readonly ticket: Ticket;
  /** False if the lease has run out, and the ticket may be another's. */
  renew(): Promise<boolean>;
  release(): Promise<void>;
}

/** A worker's side of the queue. */
export interface Counter {
  next(): Promise<Lease | undefined>;
  close(): Promise<void>;
}

export function openCounter({ bullmq, redis }: Connection, run: string, leaseMs: number): Counter {
  const options = { connection: redis, prefix: PREFIX, lockDuration: leaseMs, skipStalledCheck: true };
  const worker = new bullmq.Worker<Ticket>(run, null, options);
  worker.on("error", () => {});
  return {
    async next() {
      const token = randomUUID();
      const job = await worker.getNextJob(token, { block: false });
      if (!job) return undefined;
      return {
        ticket: job.data,
        renew: async () => (await job.extendLock(token, leaseMs)) === 1,
        release: async () => void (await job.moveToCompleted(null, token, false)),
      };
    },
    close: () => worker.close(true),
  };
}
