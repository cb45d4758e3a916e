import { memoize } from "es-toolkit/function/memoize";
import { sumBy } from "es-toolkit/math/sumBy";
import { addTokens, NO_TOKENS, type Tokens } from "../../records/usage.ts";
import type { Round } from "./rounds.ts";

/** Rounds of one episode that a change could remove or shorten, and the tokens that would go with them. */
export interface Waste {
  readonly rounds: number;
  /** Null if the usage of some round is unknown. */
  readonly tokens: Tokens | null;
}

/** In characters, which is about 3,000 tokens. */
export const HUGE_OUTPUT = 12_000;

/** Rounds that read only files which they had read and not changed since, and saw next to nothing new in them. */
export function rereads(rounds: readonly Round[]): Waste {
  const seen = new Map<string, Set<string>>();
  const linesIn = memoize(linesOf);
  const again = rounds.filter(({ kind, read, changed, created, outputs, step }) => {
    // A sub-agent has not seen what the agent has.
    if (step.extra?.subagent) return false;
    const lines = read.length > 0 ? linesIn(outputs.join("\n")) : [];
    const earlier = read.map((path) => seen.get(path));
    const known = lines.filter((line) => earlier.some((each) => each?.has(line))).length;
    const isRepeat = kind === "searching" && earlier.every(Boolean) && known > 0.8 * lines.length;
    for (const path of read) {
      const own = seen.get(path) ?? new Set();
      for (const line of lines) own.add(line);
      seen.set(path, own);
    }
    // A script or a test may have changed any file, but then the lines differ.
    for (const path of [...changed, ...created]) seen.delete(path);
    return isRepeat;
  });
  return without(rounds, again);
}

/** Without their numbers, since one viewer prints them and another does not. */
function linesOf(output: string): string[] {
  return output
    .split("\n")
    .map((line) => line.replace(/^\s*\d+[:→\t ]/, "").trim())
    .filter((line) => line.length > 3);
}

/** How agents report a command's exit code. */
const EXIT_CODE = /(?:<returncode>|"returncode": ?|"exit_code": ?|exit code:? |exited with code )(-?\d+)/i;
const REFUSED = /^\s*(?:OBSERVATION:\s*)?(?:ERROR:|<tool_use_error>)/;
const COULD_NOT_RUN = /: (?:command not found|No such file or directory)$|^ModuleNotFoundError: /m;
const TESTS_RAN = /test session starts|^Ran \d+ tests? in |\b\d+ (?:passed|failed)\b/m;
/** Of grep, and of xargs around it. */
const NO_MATCH = [1, 123];
/** In characters. What is said of a command stands at one end of its output, and the middle may quote anything. */
const ENDS = 400;

/** Rounds in which every call failed. A test that fails and a search that finds nothing have done their job. */
export function failures(rounds: readonly Round[]): Waste {
  const failed = rounds.filter(
    ({ kind, outputs }) =>
      outputs.length > 0 &&
      outputs.every((output) => {
        const ends = `${output.slice(0, ENDS)}\n${output.slice(-ENDS)}`;
        if (REFUSED.test(ends) || COULD_NOT_RUN.test(ends)) return true;
        const code = Number(EXIT_CODE.exec(ends)?.[1] ?? 0);
        if (code === 0 || kind === "testing" || TESTS_RAN.test(ends)) return false;
        return kind !== "searching" || !NO_MATCH.includes(code);
      }),
  );
  return without(rounds, failed);
}

/** Only the part of an output beyond the limit counts. */
export function hugeOutputs(rounds: readonly Round[]): Waste {
  const excess = ({ outputs }: Round): number =>
    sumBy(outputs, ({ length }) => Math.max(0, length - HUGE_OUTPUT));
  const shareOfText = (round: Round): number => {
    if (excess(round) === 0) return 0;
    const { message, tool_calls = [] } = round.step;
    const written = message.length + JSON.stringify(tool_calls).length;
    return excess(round) / (written + sumBy(round.outputs, ({ length }) => length));
  };
  return { rounds: rounds.filter(excess).length, tokens: saved(rounds, new Set(), shareOfText) };
}

function without(rounds: readonly Round[], some: readonly Round[]): Waste {
  const removed = new Set(some);
  return { rounds: some.length, tokens: saved(rounds, removed, (round) => Number(removed.has(round))) };
}

/** The tokens of the removed rounds, and in every later prompt the share of each round's text that is dropped. */
function saved(
  rounds: readonly Round[],
  removed: ReadonlySet<Round>,
  dropped: (round: Round) => number,
): Tokens | null {
  if (rounds.some(({ tokens }) => tokens.total === null)) return null;
  const later = { prompt: 0, cached: 0, cache_write: 0 };
  let [carried, previous]: [number, Round | undefined] = [0, undefined];
  for (const round of rounds.filter(({ step }) => !step.extra?.subagent)) {
    const { prompt, cached, cache_write } = round.tokens;
    const growth = (prompt ?? 0) - (previous?.tokens.prompt ?? 0);
    // A history that has shrunk was condensed, and the earlier text is then gone anyway.
    if (growth < 0) carried = 0;
    const newest: number = previous && growth > 0 ? growth * dropped(previous) : 0;
    if (!removed.has(round)) {
      later.prompt += carried + newest;
      later.cached += Math.min(carried, cached ?? 0);
      later.cache_write += Math.min(newest, cache_write ?? 0);
    }
    [carried, previous] = [carried + newest, round];
  }
  return [...removed]
    .map(({ tokens }) => tokens)
    .reduce(addTokens, { ...NO_TOKENS, ...later, total: later.prompt });
}
