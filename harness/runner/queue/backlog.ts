import type { Job, JobEvent, Order } from "../job.ts";

/** What is left of the jobs that have gone out, so that one which comes back unfinished goes out with no more. */
export interface Backlog {
  readonly size: number;
  add(job: Job): void;
  advance(event: JobEvent): void;
  /** The job's worker has given it back. One that is gone without this was lost. */
  release(instanceId: string): void;
  /** Takes out the jobs that no longer have a ticket, and returns what is left of them to do. */
  settle(tickets: ReadonlySet<string>): Job[];
}

/** An instance that has been lost so often, with nothing to show, may be what kills its workers. */
const MAX_LOSSES = 3;

export function openBacklog(notify: (message: string) => void): Backlog {
  const jobs = new Map<string, { job: Job; released: boolean }>();
  const losses = new Map<string, number>();

  function survivesLoss(id: string): boolean {
    const count = (losses.get(id) ?? 0) + 1;
    losses.set(id, count);
    if (count < MAX_LOSSES) notify(`The worker that had ${id} is gone. Its saved episodes are kept.`);
    else notify(`${id} has lost ${count} workers in a row, so it is left pending. Do they lack memory?`);
    return count < MAX_LOSSES;
  }

  return {
    get size() {
      return jobs.size;
    },
    add: (job) => void jobs.set(job.instance.task.instance_id, { job, released: false }),
    advance(event) {
      if (event.type !== "saved") return;
      const { trial, patch } = event;
      const entry = jobs.get(trial.instance.id);
      if (!entry) return;
      const trials = entry.job.trials.flatMap((order): Order[] => {
        if (order.arm !== trial.arm.label || order.repeat !== trial.repeat) return [order];
        return trial.outcome === null ? [{ ...order, earlier: trial, patch: patch ?? order.patch }] : [];
      });
      entry.job = { ...entry.job, trials };
      losses.delete(trial.instance.id);
    },
    release(id) {
      const entry = jobs.get(id);
      if (entry) entry.released = true;
    },
    settle(tickets) {
      return [...jobs].flatMap(([id, { job, released }]) => {
        if (tickets.has(id)) return [];
        jobs.delete(id);
        return job.trials.length > 0 && (released || survivesLoss(id)) ? [job] : [];
      });
    },
  };
}
