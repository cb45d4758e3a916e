import { setMaxListeners } from "node:events";

/** Waits for work that others may share, and stops waiting, without stopping the work, when `signal` aborts. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  // Many may wait under one signal, which is no leak.
  setMaxListeners(0, signal);
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) giveUp();
    else signal.addEventListener("abort", giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
