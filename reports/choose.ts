import { statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { InputError } from "../io/errors.ts";
import { findRun, listRuns, readRun, type StoredRun } from "../records/read.ts";

/** Reads the named runs. With no names, reads the one last worked on, or all of them with that one first. */
export function chooseRuns(
  names: readonly string[],
  runsDir: string,
  otherwise: "latest" | "all",
  notify: (message: string) => void,
): StoredRun[] {
  const named = [...new Set(names.map((name) => findRun(name, runsDir)))].map(readRun);
  if (named.length) return named.map((run) => distinctlyNamed(run, named));
  const [latest, ...older] = listRuns(runsDir).sort((a, b) => lastWorkedOn(b) - lastWorkedOn(a));
  if (!latest) {
    throw new InputError(
      `There are no runs in ${runsDir}. Make one with "bench run" or "bench import", or point --runs at yours.`,
    );
  }
  if (otherwise === "latest" && older.length)
    notify(`Showing ${basename(latest)}, the latest of ${older.length + 1} runs in ${runsDir}.`);
  const readable = (dir: string): StoredRun[] => {
    try {
      return [readRun(dir)];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      notify(`Leaving a run out. ${error.message}`);
      return [];
    }
  };
  return [readRun(latest), ...(otherwise === "all" ? older.flatMap(readable) : [])];
}

/** Runs of one setup get the same name by default, so those from different folders are told apart by them. */
export function distinctlyNamed(run: StoredRun, among: readonly StoredRun[]): StoredRun {
  const others = among.filter(({ dir }) => dir !== run.dir);
  const parts = run.dir.split(sep);
  const endings = parts.map((_, count) => parts.slice(-1 - count).join(sep));
  const name = endings.find((ending) => !others.some(({ dir }) => dir.endsWith(sep + ending)));
  return { ...run, name: name ?? run.dir };
}

/** Every command that adds to a run rewrites its plan. */
function lastWorkedOn(dir: string): number {
  const times = ["plan.json", "run.json"].map(
    (name) => statSync(join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0,
  );
  return Math.max(...times);
}
