import { resolve } from "node:path";
import { minBy } from "es-toolkit/array/minBy";
import { uniq } from "es-toolkit/array/uniq";
import type { Instance } from "../../instances/instance.ts";
import { groupBy } from "../../stats/arms.ts";

// The instance of a log that does not name one.

/** A path's folders, and its file's name without the extensions. */
function namesIn(file: string): string[] {
  return resolve(file)
    .replace(/(\.(traj|jsonl?|ndjson|parquet|gz))+$/i, "")
    .split(/[\\/]/);
}

const wordsOf = (text: string): string[] => uniq(text.match(/[\p{L}\p{N}]+/gu) ?? []);
const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** Finds the instance that a log's file or folder is named after, or else the one whose issue is in its prompt. */
export function instanceFinder(
  known: ReadonlyMap<string, Instance>,
): (file: string, prompt: string) => string | undefined {
  let index: ReturnType<typeof byRarestWord> | undefined;
  return (file, prompt) => {
    const named = namesIn(file).findLast((name) => known.has(name));
    if (named) return named;
    index ??= byRarestWord(known);
    const text = squeezed(prompt);
    const quoted = wordsOf(prompt)
      .flatMap((word) => index?.get(word) ?? [])
      .filter(({ issue }) => text.includes(issue));
    // A short issue may be part of a longer one.
    const [whole, other] = quoted.filter(({ issue }) => quoted.every((each) => issue.includes(each.issue)));
    return other ? undefined : whole?.id;
  };
}

/** So a prompt is compared with a few issues, however many there are. */
function byRarestWord(known: ReadonlyMap<string, Instance>): Map<string, { id: string; issue: string }[]> {
  const issues = [...known].map(([id, { task }]) => ({
    id,
    issue: squeezed(task.problem_statement),
    words: wordsOf(task.problem_statement),
  }));
  const counts = new Map<string, number>();
  for (const { words } of issues) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return groupBy(issues, ({ words }) => minBy(words, (word) => counts.get(word) ?? 0) ?? "");
}

interface Unnamed {
  readonly file: string;
  readonly arm?: string;
  /** Stands for its prompt. Logs with the same one are of the same task. */
  readonly task: string;
}

/**
 * With no data set, a log is named after its file, so that arms and verdicts pair by name. Where an arm's logs share
 * a name but not a task, their folders tell them apart, and failing that a number.
 */
export function idsOf<Log extends Unnamed>(logs: readonly Log[]): Map<Log, string> {
  const ids = new Map<Log, string>();
  for (const own of groupBy(logs, ({ arm = "" }) => arm).values()) {
    const paths = new Map(own.map((log) => [log, namesIn(log.file)]));
    const all = [...paths.values()];
    const common = new Set(all[0]?.filter((name) => all.every((names) => names.includes(name))));
    const taken = new Map<string, number>();
    for (const [stem, namesakes] of groupBy(own, (log) => paths.get(log)?.at(-1) ?? "")) {
      const tasks = groupBy(namesakes, ({ task }) => task);
      for (const repeats of tasks.values()) {
        const telling = paths
          .get(repeats[0])
          ?.filter((name) => !common.has(name))
          .join("-");
        const name = (tasks.size > 1 && telling) || stem;
        const id =
          name
            .replace(/[^\w.+-]+/g, "-")
            .slice(-190)
            .replace(/^[^A-Za-z0-9]+|[-.]+$/g, "") || "log";
        // Some file systems take two names that differ only in case for one.
        const count = (taken.get(id.toLowerCase()) ?? 0) + 1;
        taken.set(id.toLowerCase(), count);
        for (const log of repeats) ids.set(log, count === 1 ? id : `${id}+${count}`);
      }
    }
  }
  return ids;
}
