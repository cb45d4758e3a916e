import { sha256 } from "../../io/hash.ts";
import { readArtifact, trialDir } from "../../records/read.ts";
import type { Store } from "../../records/store.ts";
import { isGraded, keyOf, type Trial, type TrialKey, trialId } from "../../records/trial.ts";
import { addTokens } from "../../records/usage.ts";
import type { JobEvent } from "./job.ts";

type Saved = Extract<JobEvent, { type: "saved" }>;

/** The coordinator's view of the store. Events may come twice or late, and neither changes a result. */
export interface Ledger {
  get(key: TrialKey): Trial | undefined;
  /** The patch of a stored episode. If it is damaged, the episode is given up, to be done again. */
  patchOf(key: TrialKey): Promise<Buffer | undefined>;
  /** Stores what the event brings, and says whether it was news. */
  record(event: Saved): Promise<boolean>;
}

export function openLedger(store: Store, notify: (message: string) => void): Ledger {
  const trials = new Map(store.stored.trials.map((trial) => [trialId(keyOf(trial)), trial]));
  const writing = new Map<string, Promise<unknown>>();

  async function write(id: string, event: Saved): Promise<boolean> {
    if (!isNews(event, trials.get(id))) return false;
    const { trial, trajectory, patch, log } = event;
    await store.save(trial, {
      ...(trajectory !== undefined && { "trajectory.json": trajectory }),
      ...(patch !== undefined && { "patch.diff": Buffer.from(patch, "base64") }),
      ...(log !== undefined && { "test_output.txt": Buffer.from(log, "base64") }),
    });
    trials.set(id, trial);
    return true;
  }

  return {
    get: (key) => trials.get(trialId(key)),
    async patchOf(key) {
      const trial = trials.get(trialId(key));
      if (!trial?.episode) return undefined;
      const patch = await readArtifact(store.stored.dir, key, "patch.diff");
      if (patch && sha256(patch) === trial.episode.patch_sha256) return patch;
      notify(`${trialDir(store.stored.dir, key)}/patch.diff is damaged, so that trial is done again.`);
      const abandoned_tokens = addTokens(trial.abandoned_tokens, trial.episode.tokens);
      trials.set(trialId(key), { ...trial, episode: null, abandoned_tokens });
      return undefined;
    },
    record(event) {
      const id = trialId(keyOf(event.trial));
      const written = (writing.get(id) ?? Promise.resolve()).then(() => write(id, event));
      writing.set(
        id,
        written.catch(() => {}),
      );
      return written;
    },
  };
}

function isNews({ trial, patch }: Saved, stored: Trial | undefined): boolean {
  if (stored && isGraded(stored)) return false;
  if (patch !== undefined) return true;
  // Without a patch of its own, an event can only be about the episode that is stored.
  return trial.episode === null
    ? !stored?.episode
    : trial.episode.patch_sha256 === stored?.episode?.patch_sha256;
}
