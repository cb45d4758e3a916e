import { z } from "zod";
import { mainLanguage, PYTHON } from "../../../instances/languages.ts";
import type { StopReason } from "../../../records/trial.ts";
import { FilesOption } from "../../../retrievers/index/corpus.ts";
import { corpusIn } from "../../../retrievers/index/scope.ts";
import { type AgentKind, type Assignment, IN_PROMPT } from "../agent.ts";
import type { Files } from "./edits.ts";
import { localise } from "./localise.ts";
import { PROMPTS } from "./prompts.ts";
import { repair } from "./repair.ts";
import { byVote, rerank, type TestResults } from "./rerank.ts";
import { openSampler } from "./sampler.ts";
import { chosenSkills } from "./skills.ts";
import { openTestRunner } from "./test-runner.ts";
import { selectTests, testChange } from "./validate.ts";
import { openWorkspace, textKeys } from "./workspace.ts";

const Switch = z.union([z.boolean(), z.stringbool()], "expected true or false").default(false);

const Options = z.object({
  samples: z.coerce.number().int().min(1).max(1000).default(1),
  /** How many reproduction scripts to sample. As many as `samples` by default. */
  tests: z.coerce.number().int().min(0).max(1000).optional(),
  /** The run's own for one sample, and 1 for several. */
  temperature: z.coerce.number().min(0).max(2).optional(),
  max_tokens: z.coerce.number().int().min(1).default(4096),
  /** Forgives slips in a reply's form. */
  lenient: Switch,
  /** Asks for short replies, for a model that is slow or rambles. */
  brief: Switch,
  /** The files to localise among. */
  files: FilesOption,
});
type Options = z.infer<typeof Options>;

/** Raise it when a step, a limit or the reading of a reply changes. The prompts are hashed in. */
const VERSION = "4";

/** Agentless Mini, the pipeline of SWE-RL (Wei et al., 2025): localise, repair, and among several samples test and rerank. */
export const agentless: AgentKind<Options> = {
  options: Options,
  create(options) {
    const { samples, tests = samples } = options;
    return {
      version: VERSION,
      prompts: PROMPTS,
      needs: "chat",
      instructions: IN_PROMPT,
      skills: IN_PROMPT,
      plannedRounds: 2 * samples + (samples > 1 ? 1 + tests : 0),
      run: (assignment, signal) => run(options, assignment, signal),
    };
  },
};

const MAX_FILE_TOKENS = 60_000;
/** There is no tokenizer here. Python code has about four, so this errs on the safe side. */
const CHARACTERS_PER_TOKEN = 3.5;

async function run(options: Options, assignment: Assignment, signal: AbortSignal): Promise<StopReason> {
  const {
    samples,
    tests = samples,
    temperature = samples > 1 ? 1 : undefined,
    max_tokens,
    lenient,
    brief,
  } = options;
  const { task } = assignment;
  const workspace = openWorkspace(assignment.sandbox, signal);
  const paths = await workspace.paths();
  const corpus = corpusIn(mainLanguage(paths), options.files);
  const inPython = corpus.language === PYTHON;
  const [ending] = corpus.language.endings;
  const guidance = assignment.guidance ? `\n\n${assignment.guidance}` : "";
  const shared = {
    issue: task.problem_statement,
    guidance,
    ending,
    fence: inPython ? "python" : ending,
    briefList: brief ? PROMPTS.briefList : "",
  };
  const sampler = openSampler(assignment, shared, { temperature, max_tokens }, signal);
  shared.guidance += await chosenSkills(sampler, assignment.skills ?? []);
  const maxCharacters = roomForFiles(assignment.contextLimit, max_tokens, shared.issue + shared.guidance);

  const retrieved = await workspace.read(assignment.files);
  const lists = retrieved.size
    ? [[...retrieved.keys()]]
    : await localise(sampler, task, paths, corpus, samples, lenient);
  const originals = retrieved.size ? retrieved : await workspace.read(lists.flat());

  const changes = await repair(sampler, task, {
    samples,
    lists,
    corpus,
    originals,
    maxCharacters,
    lenient,
    brief,
  });
  if (changes.length === 0) return sampler.refusal() ?? "format_errors";
  const keys = inPython ? await workspace.voteKeys(changes, originals) : textKeys(changes, originals);
  const candidates = changes
    .map((change, index) => ({ change, key: keys[index] ?? "broken" }))
    .filter(({ key }) => key !== "broken" && key !== "empty");

  // The vote's winner goes in at once, so that a trial that runs out of time in the tests still has a patch.
  const distinct = byVote(candidates);
  const mostVoted: Files = distinct[0]?.change ?? new Map();
  await workspace.write(mostVoted);

  // We know how to write and run tests in Python only. Elsewhere the vote decides.
  if (distinct.length > 1 && inPython) {
    const testRunner = await openTestRunner(assignment, workspace, signal);
    const editedFiles = distinct.flatMap(({ change }) => [...change.keys()]);
    const selected = await selectTests(sampler, workspace, testRunner, {
      paths,
      editedFiles,
      scripts: tests,
      maxCharacters,
      lenient,
    });
    const results = new Map<string, TestResults>();
    for (const { key, change } of distinct) results.set(key, await testChange(testRunner, change, selected));
    const tested = candidates.map((each) => ({
      ...each,
      regressions: null,
      resolves: [],
      ...results.get(each.key),
    }));
    const chosen = rerank(tested);
    const undone = [...originals].filter(([path]) => mostVoted.has(path));
    await workspace.write(new Map([...undone, ...(chosen?.change ?? [])]));
    assignment.note({
      rerank: {
        test_files: selected.testFiles,
        regression_tests: selected.passing.size,
        reproduction_tests: selected.scripts.length,
        samples: tested.map((each) => ({
          key: each.key.slice(0, 8),
          regressions: each.regressions,
          resolves: each.resolves,
          chosen: each === chosen,
        })),
      },
    });
  }
  const refusal = sampler.refusal();
  return refusal === undefined || refusal === "context_overflow" ? "finished" : refusal;
}

/** In characters: the paper's allowance, or what the model's context leaves beside the issue and the reply. */
function roomForFiles(contextLimit: number | null, replyTokens: number, issue: string): number {
  const left = ((contextLimit ?? Infinity) - replyTokens) * CHARACTERS_PER_TOKEN;
  const room = left - PROMPTS.repair.length - issue.length;
  return Math.max(0, Math.min(MAX_FILE_TOKENS * CHARACTERS_PER_TOKEN, room));
}
