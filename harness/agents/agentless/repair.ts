import type { Task } from "../../../instances/instance.ts";
import { PYTHON } from "../../../instances/languages.ts";
import type { Corpus } from "../../../retrievers/index/scope.ts";
import { ANY_FENCE, applyEdits, editsIn, type Files } from "./edits.ts";
import { lenientEditsIn } from "./lenient.ts";
import { PROMPTS } from "./prompts.ts";
import { type Question, type Sampler, shuffled } from "./sampler.ts";

export interface RepairPlan {
  readonly samples: number;
  /** Each best first. The samples take them in turn. */
  readonly lists: readonly (readonly string[])[];
  readonly corpus: Corpus;
  readonly originals: Files;
  readonly maxCharacters: number;
  readonly lenient: boolean;
  readonly brief: boolean;
}

/** For each sample whose edits apply, the files as it leaves them. */
export function repair(
  sampler: Sampler,
  task: Task,
  { samples, lists, corpus, originals, maxCharacters, lenient, brief }: RepairPlan,
): Promise<Files[]> {
  const fence = corpus.language === PYTHON ? undefined : ANY_FENCE;
  const questions = Array.from({ length: lists.length ? samples : 0 }, (_, sample): Question<Files> => {
    const fitting = filesThatFit(lists[sample % lists.length] ?? [], originals, maxCharacters);
    const paths = samples === 1 ? fitting : shuffled(fitting, `${task.instance_id}/repair/${sample}`);
    const shown = new Map(paths.map((path) => [path, originals.get(path) ?? ""]));
    return {
      values: { files: [...shown].map(([path, text]) => withHeading(path, text)).join("\n\n") },
      read(reply) {
        const edited = applyEdits(lenient ? lenientEditsIn(reply, shown) : editsIn(reply, { fence }), shown);
        return edited.size ? edited : undefined;
      },
    };
  });
  return sampler.ask(brief ? PROMPTS.briefRepair : PROMPTS.repair, questions);
}

export function withHeading(path: string, text: string): string {
  return `### ${path}\n${text.trimEnd()}`;
}

/** Files are shown whole or not at all. If none fits, the first is tried anyway. */
function filesThatFit(paths: readonly string[], originals: Files, maxCharacters: number): string[] {
  let left = maxCharacters;
  const fitting = paths.filter((path) => {
    const { length } = originals.get(path) ?? "";
    if (length > left) return false;
    left -= length;
    return true;
  });
  return fitting.length ? fitting : paths.slice(0, 1);
}
