import { uniq } from "es-toolkit/array/uniq";
import { z } from "zod";
import { loadDataset } from "../../instances/datasets/dataset.ts";
import type { Task } from "../../instances/instance.ts";
import { LANGUAGES } from "../../instances/languages.ts";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { printable } from "../../io/read/text.ts";
import { findRun, readRun } from "../../records/read.ts";
import { readIssue } from "../lexical/issue.ts";
import type { RetrieverKind } from "../retriever.ts";
import { type Episode, episodesOf } from "./episodes.ts";
import { likenessTo, type Precedent } from "./likeness.ts";

const Options = z.object({
  from: z.string("give the run to remember, as in memory:from=RUN").trim().min(1),
  dataset: z.string().trim().min(1).optional(),
  k: z.coerce.number().int().positive().default(3),
});

type DatedTask = Task & { readonly created_at?: string };
type Memory = Episode & Precedent & { readonly task: DatedTask };

/** After APEX-EM: what an agent did on the earlier issues that are most like this one, and how that ended. */
export const memory: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  inject: "text",
  async open({ from, dataset, k }, resources) {
    const asked = byId(resources.tasks ?? []);
    const others = dataset === undefined ? undefined : await loadDataset(dataset, resources);
    const known = others
      ? byId(others.instances.map(({ task, created_at }) => ({ ...task, created_at })))
      : asked;
    const memories = await memoriesOf(findRun(from, resources.runs ?? "runs"), known);
    const dates = [...asked.values()].map((task) => `${task.instance_id} ${task.created_at}`).sort();
    return {
      // It is read once, here. A memory that grew would make trials depend on their order.
      revision: `1-${hashOf([memories, dates]).slice(0, 12)}`,
      async retrieve({ task }) {
        // As a tool it is asked in the agent's words, so the instance is looked up.
        const own = asked.get(task.instance_id) ?? task;
        const earlier = memories.filter((each) => isEarlier(each.task, own));
        const scores = likenessTo(readIssue(task.problem_statement, EVERY_LANGUAGE), earlier, task.repo);
        const recalled = earlier
          .map((each, at) => ({ ...each, score: scores[at] ?? 0 }))
          .filter(({ score }) => score > 0)
          .sort((a, b) => b.score - a.score)
          .slice(0, k);
        if (recalled.length === 0) return { hits: [] };
        return {
          hits: uniq(recalled.flatMap(({ edited }) => edited)).map((path) => ({ path })),
          context: ["Earlier work on similar issues:", ...recalled.flatMap(describe)].join("\n"),
        };
      },
    };
  },
};

const EVERY_LANGUAGE = new Set(LANGUAGES);

function byId(tasks: readonly DatedTask[]): Map<string, DatedTask> {
  return new Map(tasks.map((task) => [task.instance_id, task]));
}

async function memoriesOf(folder: string, tasks: ReadonlyMap<string, DatedTask>): Promise<Memory[]> {
  const run = readRun(folder);
  if (!run.trials.some(({ instance }) => tasks.has(instance.id))) {
    throw new InputError(
      `memory: none of the instances of the run "${run.name}" is in the data set, so their issues are unknown. ` +
        "Add dataset=NAME for the data set that the run was made on.",
    );
  }
  const episodes = await episodesOf(run, new Set(tasks.keys()));
  if (episodes.length === 0) {
    throw new InputError(
      `memory: no trial of the run "${run.name}" shows an edit, leaving aside arms that use the answer. ` +
        "Give a run of an agent, or import its trajectories.",
    );
  }
  return episodes.map((episode) => {
    const task = tasks.get(episode.instance_id) as DatedTask;
    return { ...episode, task, issue: readIssue(task.problem_statement, EVERY_LANGUAGE) };
  });
}

/** Whether `past` is another issue of the same repository that is known to have come first. */
function isEarlier(past: DatedTask, task: DatedTask): boolean {
  if (past.repo !== task.repo || past.instance_id === task.instance_id) return false;
  if (past.problem_statement.trim() === task.problem_statement.trim()) return false;
  if (past.created_at && task.created_at) return past.created_at < task.created_at;
  return pullRequestOf(past) < pullRequestOf(task);
}

/** SWE-bench's ids end in the number of the pull request. Any other id gives NaN, which is before nothing. */
function pullRequestOf({ instance_id, repo }: Task): number {
  const [, name, number] = /^(.+)-(\d{1,8})$/.exec(instance_id) ?? [];
  return name?.toLowerCase() === repo.replace("/", "__").toLowerCase() ? Number(number) : Number.NaN;
}

function describe({ issue, resolved, edited, read, testCommand, lastError }: Memory): string[] {
  const outcome = resolved === null ? "had an attempt" : resolved ? "was resolved" : "was NOT resolved";
  return [
    `- "${issue.title.trim().slice(0, 200)}" ${outcome} with edits to ${edited.join(", ")}`,
    read.length > 0 && `  Also read: ${read.join(", ")}`,
    testCommand && `  Ran the tests with: ${testCommand}`,
    lastError && `  Last error: ${lastError}`,
  ].flatMap((line) => (line ? printable(line) : []));
}
