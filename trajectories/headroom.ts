import { uniq } from "es-toolkit/array/uniq";
import { isTestFile } from "../instances/languages.ts";
import { parsePatch } from "../instances/patch.ts";
import { promptOf, type Step, type Trajectory, tokensOf } from "../records/trajectory.ts";
import type { EpisodeHeadroom } from "../records/trial.ts";
import { NO_TOKENS, type Tokens } from "../records/usage.ts";
import { totalOf } from "./readers/usage.ts";
import { type Action, actionsOf } from "./rounds/actions.ts";
import { areUnderstood, opensGold } from "./rounds/activity.ts";

/**
 * When an episode found its first gold file, and what it would have saved by starting there. With no reference patch,
 * the files that the agent edited stand in. Null if there are none of either, or if its rounds are not understood.
 * `issue` is for logs that do not hold their prompt, and `known` for a caller that has worked out the actions already.
 */
export function headroomOf(
  trajectory: Pick<Trajectory, "agent" | "steps"> & { readonly patch?: string },
  reference: readonly string[],
  issue = "",
  known?: readonly Action[],
): EpisodeHeadroom | null {
  // A pipeline is not one conversation, so no text is carried from round to round.
  if (trajectory.agent.name === "agentless") return null;
  const patched = reference.length > 0 ? reference : fixedBy(trajectory.patch ?? "");
  const actions = known ?? actionsOf(trajectory, patched);
  const goldFiles = patched.length > 0 ? patched : editedIn(actions);
  if (goldFiles.length === 0 || actions.length === 0 || !areUnderstood(actions)) return null;
  // What a sub-agent opens is not in the agent's own prompt.
  const opened = actions.findIndex((action) => !isSubagent(action.step) && opensGold(action, goldFiles));
  const named = actions.findIndex((action) => namesGold(action, goldFiles));
  const steps = actions.map(({ step }) => step);
  const [before, after] = [steps.slice(0, Math.max(0, opened)), steps.slice(Math.max(0, opened))];
  const kept = after.filter((step) => !isSubagent(step));
  const metered = steps.every(
    ({ metrics }) => metrics?.prompt_tokens !== undefined && metrics.completion_tokens !== undefined,
  );
  const told = `${issue}\n${promptOf(trajectory)}`;
  return {
    ...(reference.length === 0 && { stand_in: true }),
    in_prompt: goldFiles.flatMap(namesOf).some((name) => told.includes(name)),
    named_round: named < 0 ? null : named + 1,
    opened_round: opened < 0 ? null : opened + 1,
    rounds_left: kept.length,
    before: metered ? totalOf(before.map(countsOf)) : null,
    cut: metered ? cutOf(before, kept) : null,
  };
}

/** Tests and new files are left out, since a retriever is asked for the code to mend. */
function fixedBy(patch: string): string[] {
  return parsePatch(patch).flatMap(({ oldPath }) => (oldPath && !isTestFile(oldPath) ? oldPath : []));
}

function editedIn(actions: readonly Action[]): string[] {
  const [read, own] = [new Set<string>(), new Set<string>()];
  const edited = actions.flatMap((action) => {
    for (const path of action.read) read.add(path);
    // A file that was read before it was written is the repository's.
    for (const path of action.created) if (!read.has(path)) own.add(path);
    return [...action.changed, ...action.created];
  });
  return uniq(edited).filter((path) => !own.has(path) && !isTestFile(path));
}

/** The tokens that go with the rounds `before`: their own, and their text in the prompt of each round that stays. */
function cutOf(before: readonly Step[], kept: readonly Step[]): Tokens {
  const [first, ...removed] = before.map(countsOf);
  const [opening, ...later] = kept.map(countsOf);
  if (!first || !opening) return NO_TOKENS;
  const start = first.prompt ?? 0;
  const text = Math.max(0, (opening.prompt ?? 0) - start);
  // A history that has shrunk was condensed, and the early text is then gone anyway.
  const condensed = later.findIndex(({ prompt }) => (prompt ?? 0) < start + text);
  const carried = later.slice(0, condensed < 0 ? undefined : condensed).map(({ cached }) =>
    // That text comes right after the first prompt, so it is cached whenever the cache reaches that far.
    counts(text, 0, Math.min(text, Math.max(0, (cached ?? 0) - start))),
  );
  // The first prompt is still sent once. The opening round sends it in place of its own, and keeps its reply.
  const swapped = counts(
    opening.prompt ?? 0,
    first.completion ?? 0,
    opening.cached ?? 0,
    opening.cache_write,
  );
  return totalOf([swapped, ...removed, ...carried]);
}

function countsOf(step: Step): Tokens {
  const { prompt, completion, cached, cache_write } = tokensOf(step);
  return counts(prompt ?? 0, completion ?? 0, cached ?? 0, cache_write);
}

function counts(prompt: number, completion: number, cached: number, cache_write?: number | null): Tokens {
  return { prompt, completion, cached, reasoning: null, total: prompt + completion, cache_write };
}

function isSubagent({ extra }: Step): boolean {
  return extra?.subagent === true;
}

/** In what the model wrote, not in what a tool showed it. */
function namesGold(action: Action, goldFiles: readonly string[]): boolean {
  const { message, tool_calls = [] } = action.step;
  const written = message + JSON.stringify(tool_calls.map((call) => call.arguments));
  return opensGold(action, goldFiles) || goldFiles.some((path) => written.includes(path));
}

/** How an issue or a traceback would name a file: by its own name, or as a module such as `django.db.utils`. */
function namesOf(path: string): string[] {
  const parts = path.split("/");
  const isIndex = /^(__init__|index|mod)\./.test(parts.at(-1) ?? "");
  const module = path.replace(/^(src|lib)\/|\.\w+$/g, "").replaceAll("/", ".");
  return [parts.slice(isIndex ? -2 : -1).join("/"), ...(module.includes(".") ? [module] : [])];
}
