import { allEnded } from "../../../io/attempts.ts";
import { readRun } from "../../../records/read.ts";
import type { Store } from "../../../records/store.ts";
import { OUT_OF_STEP } from "../../../records/trial.ts";
import type { Arm } from "../../../retrievers/arm/arm.ts";

/** Throws if an arm's lists turn out to be other instances'. Its stored trials are flagged first, so that no verdict rests on them. */
export async function confirmLists(arms: readonly Arm[], store: Store | null): Promise<void> {
  await allEnded(
    arms.map((arm) =>
      arm.confirm().catch(async (error: unknown) => {
        if (store) await flagTrials(arm.identity.label, store);
        throw error;
      }),
    ),
  );
}

async function flagTrials(label: string, store: Store): Promise<void> {
  for (const trial of readRun(store.stored.dir).trials) {
    const { arm, retrieval } = trial;
    if (arm.label !== label || !retrieval || retrieval.flags.includes(OUT_OF_STEP)) continue;
    await store.save({ ...trial, retrieval: { ...retrieval, flags: [...retrieval.flags, OUT_OF_STEP] } });
  }
}
