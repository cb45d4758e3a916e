import { posix } from "node:path";
import { groupBy } from "es-toolkit/array/groupBy";
import { uniq } from "es-toolkit/array/uniq";
import { isTestFile, languageOf } from "../../instances/languages.ts";
import { parsePatch } from "../../instances/patch.ts";
import { readArtifact, readTrajectory, type StoredRun } from "../../records/read.ts";
import { hasVerdict, keyOf, type Trial } from "../../records/trial.ts";
import { actionsOf } from "../../trajectories/rounds/actions.ts";

/** What is remembered of the work on one instance. */
export interface Episode {
  readonly instance_id: string;
  /** Null if no verdict is known. */
  readonly resolved: boolean | null;
  readonly edited: readonly string[];
  /** Besides those that were edited. */
  readonly read: readonly string[];
  /** The last command that ran the project's tests with no failure. */
  readonly testCommand?: string;
  /** Of an episode that failed. */
  readonly lastError?: string;
}

const MOST_FILES = 4;
const LONGEST_LINE = 200;

/** One episode for each instance that is `wanted`: a success if there is one. Those that edited nothing are dropped. */
export async function episodesOf(
  { dir, trials }: StoredRun,
  wanted: ReadonlySet<string>,
): Promise<Episode[]> {
  const usable = trials.filter(({ instance, arm }) => wanted.has(instance.id) && !arm.uses_answer);
  const episodes: Episode[] = [];
  for (const attempts of Object.values(groupBy(usable, ({ instance }) => instance.id))) {
    const worth = (trial: Trial): number => [null, false, true].indexOf(verdictOf(trial));
    for (const trial of attempts.sort((a, b) => worth(b) - worth(a))) {
      const episode = await episodeOf(trial, dir);
      if (episode.edited.length === 0) continue;
      episodes.push(episode);
      break;
    }
  }
  return episodes.sort((a, b) => (a.instance_id < b.instance_id ? -1 : 1));
}

function verdictOf(trial: Trial): boolean | null {
  return hasVerdict(trial) ? trial.outcome === "resolved" : null;
}

async function episodeOf(trial: Trial, dir: string): Promise<Episode> {
  const patch = await readArtifact(dir, keyOf(trial), "patch.diff");
  const trajectory = readTrajectory(dir, keyOf(trial));
  // A trial with no readable trajectory is still remembered by its patch.
  const actions = trajectory ? actionsOf(trajectory) : [];
  const created = new Set(actions.flatMap((action) => action.created));
  // New files are mostly scripts that reproduce the bug.
  const changed = patch
    ? parsePatch(patch.toString()).flatMap(({ oldPath }) => oldPath ?? [])
    : actions.flatMap((action) => action.changed).filter((path) => !created.has(path));
  const sources = uniq(changed).filter((path) => !isTestFile(path));
  // Some images come with changed files, such as tox.ini, which then are in every patch.
  const said = JSON.stringify(actions.map(({ step }) => [step.message, step.tool_calls]));
  const own = sources.filter((path) => said.includes(posix.basename(path)));
  const edited = own.length > 0 ? own : sources;
  const read = uniq(actions.flatMap((action) => action.read)).filter(
    (path) => languageOf(path) && !edited.includes(path) && !created.has(path),
  );
  const tests = actions.flatMap(({ kind, commands }) => (kind === "testing" ? commands : []));
  const passed = tests.findLast(
    ({ script, result }) =>
      TEST_COMMAND.test(script.trim()) &&
      !FAILURE.test(result) &&
      ![...created].some((path) => script.includes(path.replace(/^.*\/|\.\w+$/g, ""))),
  );
  const resolved = verdictOf(trial);
  const errors = resolved === false ? tests.flatMap(({ result }) => result.match(ERROR) ?? []) : [];
  return {
    instance_id: trial.instance.id,
    resolved,
    edited: edited.slice(0, MOST_FILES),
    read: read.slice(0, MOST_FILES),
    testCommand: passed?.script.trim(),
    lastError: errors.at(-1)?.trim().slice(0, LONGEST_LINE),
  };
}

/** One short line that runs tests. The folder /testbed makes no command one. */
const TEST_COMMAND = new RegExp(`^(?=.*(test(?!bed)|spec|tox))[^\\n]{1,${LONGEST_LINE}}$`);
const FAILURE =
  /\bFAIL|\b[1-9]\d* (failed|errors?)\b|Traceback|Error\b|not found|No module|(returncode>|exit code:? )[1-9]/;
const ERROR = /(?<=^(?:E +)?)[\w.]*(?:Error|Exception|error|panic): .*/gm;
