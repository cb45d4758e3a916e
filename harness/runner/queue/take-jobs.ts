import { setTimeout as sleep } from "node:timers/promises";
import { once } from "es-toolkit/function/once";
import type { Host } from "../../../instances/inputs.ts";
import { type Emit, type StopSignals, stopSignals } from "../job.ts";
import type { RunJob } from "../scheduler.ts";
import type { Connection } from "./connection.ts";
import { type LockedJob, openJobSource } from "./jobs.ts";
import { openChannel, POLL_MS, type RunStatus, readStatus } from "./protocol.ts";

/** The reason for a stop that is no fault of this worker. */
class Cancelled extends Error {}

/**
 * Takes a run's jobs for as long as the run is on, and then finishes those that it has.
 * After a fault that would hit every job, such as a wrong key, it gives them back and throws.
 */
export async function takeJobs(
  connection: Connection,
  joined: RunStatus,
  runJob: RunJob,
  { signal, notify }: Pick<Host, "signal" | "notify">,
): Promise<void> {
  const channel = openChannel(connection, joined.run);
  const source = openJobSource(connection, joined.run, joined.lease_ms);
  const active = new Map<LockedJob, { signals: StopSignals; cancel(): void; done: Promise<void> }>();
  /** The latest job, until the machine has room for another. */
  let starting: LockedJob | undefined;
  let fault: unknown;

  /** Runs a job while keeping its lock. Once that is lost, the work stops and nothing more of it is sent. */
  function start(locked: LockedJob): void {
    const controller = new AbortController();
    const cancel = (): void => controller.abort(new Cancelled());
    const signals = stopSignals(controller.signal);
    signals.spending.addEventListener("abort", () => {
      if (!(signals.spending.reason instanceof Cancelled)) fault ??= signals.spending.reason;
    });
    async function stillOurs(): Promise<boolean> {
      const ours = await locked.renew();
      if (!ours) cancel();
      return ours;
    }
    const emit: Emit = async (event) => {
      if (event.type === "spent" || (await stillOurs())) await channel.post({ type: "event", event });
    };
    const onRoom = (): void => {
      if (starting === locked) starting = undefined;
    };

    async function work(): Promise<void> {
      const renewing = setInterval(() => void stillOurs().catch(signals.stopSpending), joined.lease_ms / 5);
      // A job from a newer manifest goes straight back.
      const { manifest, job } = locked.data;
      if (manifest === joined.manifest && job.trials.length > 0)
        await runJob(job, emit, signals, onRoom).catch(signals.stopSpending);
      clearInterval(renewing);
      if (await stillOurs()) await locked.release();
    }
    starting = locked;
    const done = work()
      .catch(signals.stopSpending)
      .then(() => void active.delete(locked))
      .then(onRoom);
    active.set(locked, { signals, cancel, done });
  }

  const cancelAll = (): void => {
    for (const job of active.values()) job.cancel();
  };
  const sayStopped = once(() => notify("The run has stopped spending, so no further episode starts."));
  signal.addEventListener("abort", cancelAll);
  try {
    for (let { capped } = joined; !signal.aborted; ) {
      const current = await readStatus(connection.redis);
      const status = current?.run === joined.run ? current : undefined;
      capped = status?.capped ?? capped;
      const state = status?.state ?? (capped ? "grading_only" : "running");
      if (state === "stopped") cancelAll();
      if (state === "grading_only" && active.size > 0) sayStopped();
      if (state !== "running" || fault)
        for (const job of active.values()) job.signals.stopSpending(new Cancelled());

      const open = status?.manifest === joined.manifest && state === "running" && !fault;
      if (!open && active.size === 0) break;
      const locked = open && !starting ? await source.next() : undefined;
      if (locked) start(locked);
      else await sleep(POLL_MS);
    }
  } finally {
    signal.removeEventListener("abort", cancelAll);
    cancelAll();
    await Promise.all([...active.values()].map((job) => job.done));
    await source.close();
  }
  if (fault) throw fault;
}
