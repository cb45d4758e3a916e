import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import type { Cache } from "../../io/cache.ts";
import { stopsTheRun } from "../../io/errors.ts";
import type { Bench } from "./bench.ts";
import { openBreaker } from "./breaker.ts";
import type { Brakes, Emit, Job, Order, Scheduler } from "./job.ts";
import type { MachineSettings } from "./options.ts";
import { judge, type Solved, solve } from "./trial.ts";

const DEFAULT_CONCURRENCY = 4;

/** Does jobs on this machine. Agents and gradings have a limit each, so the two overlap. */
export interface Workshop {
  /** `started` resolves when the job's last trial has begun, and `done` when all have ended. Neither rejects. */
  take(job: Job, emit: Emit, brakes: Brakes): { started: Promise<void>; done: Promise<void> };
}

export function openWorkshop(bench: Bench, cache: Cache, settings: MachineSettings): Workshop {
  const { concurrency = DEFAULT_CONCURRENCY } = settings;
  const agents = pLimit(concurrency);
  const gradings = pLimit(settings.gradeConcurrency ?? Math.min(concurrency, availableParallelism()));
  const breaker = openBreaker();
  return {
    take({ instance, trials }, emit, brakes) {
      // Fetched now, while the trials of earlier jobs still run.
      const image = instance.evaluation?.image ?? "";
      const release = bench.sandboxes.reserve(image, brakes.spending);
      // No trial takes a place before its image is here: the trials whose image must go first may need that place.
      const fetched = bench.sandboxes.digestOf(image, brakes.spending).catch((error: unknown) => {
        if (stopsTheRun(error)) brakes.stopSpending(error);
      });
      let unstarted = trials.length;
      let onStarted = (): void => {};
      const started = new Promise<void>((resolve) => {
        onStarted = resolve;
      });

      // The brakes go on before the trial gives up its place, so that the next one never starts.
      async function begin(order: Order, tell: Emit): Promise<Solved | undefined> {
        if (--unstarted === 0) onStarted();
        if (!mayRun(order, brakes)) return undefined;
        return solve(bench, instance, order, tell, brakes.spending).catch(
          (error) => void brakes.stopSpending(error),
        );
      }
      async function run(order: Order): Promise<void> {
        const tell: Emit = async (event) => {
          await emit(event);
          const ended = event.type === "saved" && event.trial.outcome !== null;
          const reason = ended && breaker(event.trial, order.earlier);
          if (reason) brakes.stopSpending(reason);
        };
        await fetched;
        const solved = await agents(begin, order, tell);
        if (solved)
          await gradings(judge, bench, cache, instance, solved, tell, brakes.everything).catch(
            brakes.stopSpending,
          );
      }
      return { started, done: Promise.all(trials.map(run)).then(release) };
    },
  };
}

/** The scheduler for one machine. It takes a job when the one before has started, so one image is fetched ahead. */
export function localScheduler(workshop: Workshop): Scheduler {
  return {
    async run(jobs, emit, brakes) {
      const running: Promise<void>[] = [];
      try {
        for await (const job of jobs) {
          if (brakes.everything.aborted) break;
          if (!job.trials.some((order) => mayRun(order, brakes))) continue;
          const { started, done } = workshop.take(job, emit, brakes);
          running.push(done);
          await started;
        }
      } finally {
        await Promise.all(running);
      }
    },
  };
}

/** An episode that is saved has only its grading left, which spends nothing. */
function mayRun({ patch }: Order, { everything, spending }: Brakes): boolean {
  return !(patch === undefined ? spending : everything).aborted;
}
