import type { Pricing } from "../../../records/prices.ts";
import type { Plan } from "../../../records/run.ts";
import type { Store } from "../../../records/store.ts";
import { type Trial, type TrialKey, trialId } from "../../../records/trial.ts";
import type { RunConfig } from "../config.ts";
import { type Emit, type Scheduler, stopSignals } from "../job.ts";
import { type PlannedJob, type PlannedRun, trialsOf } from "../plan.ts";
import { openAccount } from "./caps.ts";
import { watchArms } from "./halt.ts";
import { countProgress } from "./progress.ts";
import { setAside, trialsToRedo } from "./redo.ts";
import { isDone, remainingJobs, trialsToResume } from "./resume.ts";
import { batchesOf } from "./until-clear.ts";
import { eventWriter } from "./write-events.ts";

export interface Coordinated {
  readonly plan: Plan;
  /** Those that were asked for. */
  readonly trials: readonly Trial[];
  readonly stopped: Error | null;
}

/** Hands the remaining trials to the scheduler, stores what comes back, and decides when no more may be spent. */
export async function coordinate(
  planned: PlannedRun,
  store: Store | null,
  config: RunConfig & Pricing,
  openScheduler: () => Promise<Scheduler>,
): Promise<Coordinated> {
  const { notify, onProgress, redo = [] } = config;
  const { trials: stored = [], damaged = [] } = store?.stored ?? {};
  for (const { path, problem } of damaged)
    notify(`${path} is damaged (${problem}), so it counts as not done.`);
  const toRedo = trialsToRedo(redo, stored, planned.jobs);
  // Nothing is set aside until it is known that it can be done again.
  if (toRedo.length > 0) await openScheduler();
  const trials = trialsToResume([...stored, ...(store ? await setAside(toRedo, store) : [])]);
  const wanted = (): Trial[] => trialsOf(planned.jobs, trials);
  const done = wanted().filter(isDone);

  const signals = stopSignals(config.signal);
  const write = eventWriter(store, trials);
  const progress = countProgress(planned.jobs.flatMap(({ keys }) => keys).length, done);
  const account = openAccount(store?.spending.earlier ?? [], config, config);
  const arms = watchArms([...trials.values()]);
  const armsByLabel = new Map(planned.arms.map((arm) => [arm.label, arm]));

  function watch(trial: Trial): void {
    const reason = arms.see(trial);
    if (reason) notify(`warning: ${reason}`);
  }
  function report(ended?: Trial): void {
    const cap = account.reached();
    if (cap) signals.stopSpending(cap);
    onProgress?.({ ...progress.read(), ...account.read() }, ended);
  }
  const emit: Emit = async (event) => {
    if (event.type === "spent") {
      const spent = { ...event, arm: armsByLabel.get(event.key.arm) };
      account.spend(spent);
      store?.spending.add(spent);
    }
    if (!(await write(event))) return;
    const ended = event.type === "saved" && event.trial.finished_at !== null ? event.trial : undefined;
    if (ended) account.sample(ended);
    if (ended) watch(ended);
    progress.count(event);
    report(ended);
  };
  done.forEach(account.sample);
  // Whoever redoes trials has mended something, so earlier failures then halt no arm.
  if (redo.length === 0) done.forEach(watch);

  const remains = (key: TrialKey): boolean => !isDone(trials.get(trialId(key)));
  const isUnpaid = (key: TrialKey): boolean => remains(key) && !trials.get(trialId(key))?.episode;

  /**
   * Takes whole instances off `waiting` while they are likely to fit under the caps. If those under way could change
   * that, it ends, and is asked again once they have ended.
   */
  function* affordable(waiting: PlannedJob[]): Generator<PlannedJob> {
    let underWay: TrialKey[] = [];
    for (let job = waiting[0]; job; job = waiting[0]) {
      const unpaid = job.keys.filter((key) => isUnpaid(key) && !arms.halted.has(key.arm));
      underWay = underWay.filter(isUnpaid);
      const cap =
        !signals.spending.aborted && unpaid.length > 0 && account.wouldPass([...underWay, ...unpaid]);
      if (cap && underWay.length > 0) return;
      if (cap && cap !== "unknown") signals.stopSpending(cap);
      const allowed = signals.spending.aborted ? [] : unpaid;
      underWay.push(...allowed);
      waiting.shift();
      // Saved episodes go out even after a stop, since grading them spends nothing.
      yield { ...job, keys: job.keys.filter((key) => !isUnpaid(key) || allowed.includes(key)) };
    }
  }

  // There is one batch, unless --until-clear looks at the results now and then.
  let { plan } = planned;
  const savePlan = async (latest: Plan): Promise<void> => {
    plan = arms.halted.size > 0 ? { ...latest, halted: Object.fromEntries(arms.halted) } : latest;
    await store?.savePlan(plan);
  };
  for (const batch of batchesOf(planned, store?.stored.plan, trials, config)) {
    await savePlan(batch.plan);
    const waiting = batch.jobs.filter(({ keys }) => keys.some(remains));
    while (waiting.length > 0) {
      const scheduler = await openScheduler();
      report();
      await scheduler.run(remainingJobs(affordable(waiting), trials, store?.stored, config), emit, signals);
      if (signals.spending.aborted) break;
    }
    if (arms.halted.size > 0) await savePlan(batch.plan);
    if (signals.spending.aborted && batch.jobs.some(({ keys }) => keys.some(remains)))
      return { plan, trials: wanted(), stopped: signals.spending.reason };
  }
  return { plan, trials: wanted(), stopped: null };
}
