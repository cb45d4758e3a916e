import { uniqBy } from "es-toolkit/array/uniqBy";
import type { Task } from "../../../instances/instance.ts";
import { PYTHON } from "../../../instances/languages.ts";
import { draw } from "../../../io/hash.ts";
import type { Corpus } from "../../../retrievers/index/scope.ts";
import { completePath } from "./lenient.ts";
import { PROMPTS } from "./prompts.ts";
import { type Question, type Sampler, shuffled } from "./sampler.ts";

const MAX_FILES = 5;

/** The distinct lists of files that the model would edit. Several samples each see the tree a little differently. */
export async function localise(
  sampler: Sampler,
  task: Task,
  paths: readonly string[],
  corpus: Corpus,
  samples: number,
  lenient = false,
): Promise<string[][]> {
  const shown = paths.filter((path) => isShown(path, task, corpus));
  const questions = Array.from({ length: samples }, (_, sample) => {
    if (samples === 1) return fileQuestion(shown, { count: MAX_FILES, lenient });
    const key = `${task.instance_id}/localise/${sample}`;
    const count = 2 + Math.floor(draw(key, "count") * (MAX_FILES - 1));
    return fileQuestion(shuffled(shown, key), { count, indent: draw(key, "indent") < 0.5 ? 2 : 4, lenient });
  });
  const lists = await sampler.ask(PROMPTS.localise, questions);
  return uniqBy(lists, (list) => list.join("\n"));
}

/** In a Python project, Agentless has its own rule for what is a test. */
function isShown(path: string, task: Task, corpus: Corpus): boolean {
  if (corpus.language !== PYTHON || corpus.glob !== undefined) return corpus.includes(path);
  // In pytest's own repository, names that start with "test" are the subject.
  return path.endsWith(".py") && (task.repo === "pytest-dev/pytest" || !/(^|\/)test/.test(path));
}

/** Shows a tree, and keeps the lines of the reply that are paths in it. */
export function fileQuestion(
  paths: readonly string[],
  { count, indent = 4, lenient }: { count: number; indent?: number; lenient?: boolean },
): Question<string[]> {
  const real = new Set(paths);
  return {
    values: { tree: treeOf(paths, " ".repeat(indent)).join("\n"), count: String(count) },
    read(reply) {
      const lines = reply.split("\n").map((line) => line.trim());
      const named = new Set(lenient ? lines.map((line) => completePath(line, paths)) : lines);
      const list = [...named].filter((line) => real.has(line)).slice(0, count);
      return list.length ? list : undefined;
    },
  };
}

/** Entries keep the order in which the paths first name them. */
function treeOf(paths: readonly string[], indent: string): string[] {
  const entries = new Map<string, string[]>();
  for (const path of paths) {
    const name = path.slice(0, path.indexOf("/") + 1) || path;
    const inside = entries.get(name) ?? [];
    if (name !== path) inside.push(path.slice(name.length));
    entries.set(name, inside);
  }
  return [...entries].flatMap(([name, inside]) => [
    name,
    ...treeOf(inside, indent).map((line) => indent + line),
  ]);
}
