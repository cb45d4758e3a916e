import { addToJournal, readJournal, removeJournal, startJournal } from "../../../records/journal.ts";
import { type Artifacts, readArtifacts, type Store } from "../../../records/store.ts";
import { isGraded, keyOf, type Trial, trialId } from "../../../records/trial.ts";
import { addTokens, NO_TOKENS, type Tokens } from "../../../records/usage.ts";
import type { JobEvent, SavedEvent } from "../job.ts";

/** Writes an event to the run's folder, if it has one, and to `trials`. False if it was dropped as stale. */
export type WriteEvent = (event: JobEvent) => Promise<boolean>;

export function eventWriter(store: Store | null, trials: Map<string, Trial>): WriteEvent {
  const journals = store?.stored.run.kind === "agent" ? store.stored.dir : undefined;
  /** By trial, what killed attempts had spent. Whoever does the trial now knows nothing of it. */
  const [lost, lostAndSaved] = [new Map<string, Tokens>(), new Map<string, Tokens>()];

  async function save(event: SavedEvent): Promise<void> {
    const key = keyOf(event.trial);
    const id = trialId(key);
    const before = lost.get(id);
    const trial = before
      ? { ...event.trial, abandoned_tokens: addTokens(event.trial.abandoned_tokens, before) }
      : event.trial;
    trials.set(id, (await store?.save(trial, await filesOf(event, store.stored.dir))) ?? trial);
    if (before) lostAndSaved.set(id, before);
    if (journals) removeJournal(journals, key);
  }

  return async (event) => {
    if (event.type === "saved") {
      if (isStale(event, trials)) return false;
      await save(event);
      return true;
    }
    const id = trialId(event.key);
    const stored = trials.get(id);
    if (!journals || (stored && isGraded(stored))) return true;
    if (event.type === "started") {
      const left = readJournal(journals, event.key);
      if (left) lost.set(id, addTokens(lostAndSaved.get(id) ?? NO_TOKENS, left.tokens));
      startJournal(journals, event.key);
    } else
      addToJournal(
        journals,
        event.key,
        event.type === "spent" ? { tokens: event.tokens } : { steps: event.steps },
      );
    return true;
  };
}

/** A queue may bring an event twice or late, and neither may change a result. */
function isStale({ trial, patch, filesFrom }: SavedEvent, trials: ReadonlyMap<string, Trial>): boolean {
  const key = keyOf(trial);
  const stored = trials.get(trialId(key));
  if (stored && (isGraded(stored) || (stored.redone ?? 0) > (trial.redone ?? 0))) return true;
  if (patch !== undefined) return false;
  // Without a patch of its own, an event can only be about the episode that is stored.
  const withEpisode = trials.get(trialId({ ...key, arm: filesFrom ?? key.arm }));
  return trial.episode?.patch_sha256 !== withEpisode?.episode?.patch_sha256;
}

/** The files that go beside trial.json. A trial that shares an episode gets copies, so that every folder is whole. */
async function filesOf(
  { trial, filesFrom, trajectory, patch, log }: SavedEvent,
  dir: string,
): Promise<Artifacts> {
  if (filesFrom !== undefined) return readArtifacts(dir, { ...keyOf(trial), arm: filesFrom });
  return {
    ...(trajectory !== undefined && { "trajectory.json": trajectory }),
    ...(patch !== undefined && { "patch.diff": Buffer.from(patch, "base64") }),
    ...(log !== undefined && { "test_output.txt": Buffer.from(log, "base64") }),
  };
}
