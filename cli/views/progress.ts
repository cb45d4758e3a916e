import type { Progress } from "../../harness/runner/coordinator/progress.ts";
import { printable } from "../../io/read/text.ts";
import type { Trial } from "../../records/trial.ts";
import { compact, money } from "../../reports/formats/numbers.ts";
import { notify, reportWhenQuiet } from "../terminal.ts";

export interface ProgressDisplay {
  notify(message: string): void;
  onProgress(progress: Progress, ended?: Trial): void;
  close(): void;
}

/** On a terminal, one line that changes in place, with errors above it. Elsewhere, a line for each trial or silent minute. */
export async function showProgress(): Promise<ProgressDisplay> {
  // A terminal of no size, as `docker run -t` gives in CI, would clip the line away.
  const live =
    process.stderr.isTTY && process.stderr.rows
      ? (await import("log-update")).createLogUpdate(process.stderr, { showCursor: true })
      : undefined;
  let line = "";
  if (!live) reportWhenQuiet(() => line);
  const above = (message: string): void => {
    live?.clear();
    notify(message);
    if (line) live?.(line);
  };
  return {
    notify: above,
    onProgress(progress, ended) {
      line = describe(progress);
      if (ended?.error) above(`${nameOf(ended)}: error in ${ended.error.stage}: ${ended.error.message}`);
      else if (ended && !live) notify(`${nameOf(ended)}: ${ended.reason ?? ended.outcome} (${line})`);
      live?.(line);
    },
    close() {
      line = "";
      live?.clear();
    },
  };
}

/** For work in many quick steps: a line now and then, and nothing if it is over in a moment. */
export function showStatus(): { show(line: string): void; close(): void } {
  const { isTTY } = process.stderr;
  let shownAt = Date.now();
  return {
    show(line) {
      if (Date.now() - shownAt < (isTTY ? 200 : 10_000)) return;
      shownAt = Date.now();
      process.stderr.write(line + (isTTY ? "\r" : "\n"));
    },
    close: () => void (isTTY && process.stderr.write("\x1b[K")),
  };
}

function nameOf({ instance, arm, repeat }: Trial): string {
  return printable(`${instance.id} ${arm.label}${repeat > 1 ? ` #${repeat}` : ""}`);
}

function describe({ done, total, running, resolved, errors, tokens, cost, secondsLeft }: Progress): string {
  return [
    `${done}/${total} done`,
    `${running} running`,
    `${resolved} resolved`,
    errors > 0 && `${errors} in error`,
    tokens > 0 && `${compact(tokens)} tokens`,
    cost !== null && money(cost),
    secondsLeft && `${duration(secondsLeft)} left`,
  ]
    .filter(Boolean)
    .join(", ");
}

function duration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
