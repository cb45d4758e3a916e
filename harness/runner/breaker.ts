import { OutageError } from "../../io/errors.ts";
import type { Trial } from "../../records/trial.ts";

/** So many errors in a row, on several instances, have one cause, and more trials would only meet it too. */
const MOST_ERRORS = 12;
const MOST_INSTANCES = 3;

/** Is told of each trial that ends on this machine, and returns the reason to stop once there is one. */
export type Breaker = (ended: Trial, earlier: Trial | undefined) => OutageError | undefined;

export function openBreaker(): Breaker {
  let streak: string[] = [];
  return ({ instance, error }, earlier) => {
    if (!error) streak = [];
    // A resumed run meets its old errors first. If they counted, it would never get past them.
    else if (!earlier?.error) streak.push(instance.id);
    if (streak.length < MOST_ERRORS || new Set(streak).size < MOST_INSTANCES) return undefined;
    return new OutageError(
      `${streak.length} trials in a row ended in errors, the last in: ${error?.message}`,
    );
  };
}
