import { maxBy } from "es-toolkit/array/maxBy";
import { sortBy } from "es-toolkit/array/sortBy";
import { uniq } from "es-toolkit/array/uniq";
import { sumBy } from "es-toolkit/math/sumBy";
import { metricsOf, promptOf, type Step, type Trajectory } from "../records/trajectory.ts";
import { type Tokens, UNKNOWN_TOKENS } from "../records/usage.ts";
import type { DraftStep, Log, Stated } from "./readers/reader.ts";
import { totalOf, usageOf } from "./readers/usage.ts";

/** Adds the list price to the usage of one call. */
export type PriceCall = (model: string, usage: Tokens, at?: Date) => Tokens;

/** A log whose figures agree with the totals that it states, or are unknown. */
export interface Reconciled extends Pick<Trajectory, "agent" | "steps"> {
  readonly rounds: number | null;
  readonly tokens: Tokens;
  /** What each model used, the agent's own first. */
  readonly models: { readonly name: string; readonly tokens: Tokens }[];
  /** Why a figure is unknown that such a log could have. */
  readonly doubt?: string;
}

export function reconcile(log: Log, price?: PriceCall): Reconciled {
  const { stated = {}, failedCalls = 0 } = log;
  const doubts: string[] = [];
  const asked = promptOf(log);
  const calls = log.steps.filter(({ source, calls }) => source === "agent" && calls !== 0);
  const own = calls.filter(({ extra }) => !extra?.subagent);
  const model = log.agent?.model_name ?? commonest(own.flatMap(({ model_name }) => model_name ?? []));
  const nameOf = (step: DraftStep): string | undefined => step.model_name ?? model;

  const usages = new Map<DraftStep, Tokens>();
  for (const step of calls) {
    const usage = possible(step.usage, step === own[0] ? asked : "", writtenIn(step), doubts);
    const at = step.timestamp ? new Date(step.timestamp) : undefined;
    // A sum of calls might fall in the wrong tier.
    const name = (step.calls ?? 1) === 1 && nameOf(step);
    usages.set(step, (name && price?.(name, usage, at)) || usage);
  }

  const counted = sumBy(calls, (step) => step.calls ?? 1);
  const lacking =
    (stated.calls ?? 0) - failedCalls > counted ? "it states more calls than it holds" : undefined;
  const gap = log.gap ?? lacking ?? (calls.length === 0 ? "it lists no call" : undefined);
  const isOverfull = Boolean(stated.calls) && counted > (stated.calls ?? 0);
  if (isOverfull) doubts.push("it holds more calls than it states");
  const rounds = isOverfull ? null : stated.calls || (gap ? null : counted);

  const summed = totalOf([...usages.values()]);
  const claimed = stated.tokens
    ? possible(stated.tokens, asked, calls.map(writtenIn).join(" "), doubts)
    : UNKNOWN_TOKENS;
  const counts = countsOf([...usages.values()], claimed, Boolean(gap) || isOverfull, doubts);
  const tokens = { ...counts, cost: costOf([...usages.values()], stated, Boolean(gap), doubts) };
  const isSummed = counts.total === summed.total && counts.total !== null;
  const shares = isSummed
    ? uniq(calls.flatMap((step) => nameOf(step) ?? [])).map((name) => ({
        name,
        tokens: totalOf(calls.flatMap((step) => (nameOf(step) === name && usages.get(step)) || [])),
      }))
    : [...((counts.total !== null && stated.models) || [])];
  const main = commonest(own.flatMap((step) => nameOf(step) ?? [])) ?? model;
  const isKnown = rounds !== null && tokens.total !== null;
  return {
    agent: {
      ...log.agent,
      name: log.agent?.name ?? "",
      version: log.agent?.version ?? "",
      model_name: model,
    },
    steps: log.steps.map((step, at) => stepOf(step, at, usages.get(step))),
    rounds,
    tokens,
    models:
      shares.length > 1
        ? sortBy(shares, [({ name }) => Number(name !== main)])
        : main
          ? [{ name: main, tokens }]
          : [],
    doubt: isKnown && tokens.cost !== null ? undefined : (doubts[0] ?? gap),
  };
}

/** A log's own totals also cover calls that left no step, so they may exceed the sum. They may not fall short of it. */
function countsOf(usages: readonly Tokens[], stated: Tokens, hasGap: boolean, doubts: string[]): Tokens {
  const summed = totalOf(usages);
  if (stated.total === null) return hasGap ? UNKNOWN_TOKENS : summed;
  const sumOf = (field: keyof Tokens): number => sumBy(usages, (usage) => usage[field] ?? 0);
  const [prompt, cached, written] = [sumOf("prompt"), sumOf("cached"), sumOf("cache_write")];
  const [statedPrompt, statedCompletion] = [stated.prompt ?? 0, stated.completion ?? 0];
  // Some programs total the prompts without what was cached, or the replies without the thinking.
  const promptsAgree = [0, written, cached, cached + written].includes(prompt - statedPrompt);
  const repliesAgree = [0, sumOf("reasoning")].includes(sumOf("completion") - statedCompletion);
  if (promptsAgree && repliesAgree && summed.total !== null) return summed;
  if (statedPrompt >= prompt && statedCompletion >= sumOf("completion")) return stated;
  doubts.push("its calls add up to more tokens than it states");
  return UNKNOWN_TOKENS;
}

/** Absent if the log gives none, and null if it contradicts itself. A program that has no prices writes 0. */
function costOf(
  usages: readonly Tokens[],
  { cost }: Stated,
  hasGap: boolean,
  doubts: string[],
): Tokens["cost"] {
  const summed = sumBy(usages, (usage) => usage.cost ?? 0);
  if (!cost) return hasGap || summed === 0 || usages.some((usage) => !usage.cost) ? undefined : summed;
  if (cost >= summed * 0.99) return cost;
  doubts.push("its calls add up to more money than it states");
  return null;
}

/** The usage, less any count that is too small for the text. A program that does not count writes zeros. */
function possible(usage: Tokens | undefined, asked: string, written: string, doubts: string[]): Tokens {
  if (!usage) return UNKNOWN_TOKENS;
  const unknown = { ...UNKNOWN_TOKENS, cost: usage.cost };
  if (!usage.prompt) return unknown;
  const isPromptShort =
    usage.prompt < (usage.cached ?? 0) + (usage.cache_write ?? 0) || isTooFew(usage.prompt, asked);
  if (!isPromptShort && (usage.completion === null || !isTooFew(usage.completion, written))) return usage;
  doubts.push("a count of tokens is too small for its text");
  return isPromptShort ? unknown : usageOf({ ...usage, completion: null });
}

/** With a wide margin for any tokeniser: a word takes a token or more, and no token is over 128 characters. */
function isTooFew(tokens: number, text: string): boolean {
  if (tokens >= text.length / 4) return false;
  return tokens < Math.floor(text.length / 128) || tokens < ((text.match(/\p{L}+/gu)?.length ?? 0) - 20) / 2;
}

function writtenIn({ message, tool_calls = [] }: DraftStep): string {
  const values = tool_calls.flatMap((call) => Object.values(call.arguments));
  return [message, ...values.filter((value) => typeof value === "string")].join(" ");
}

function commonest(names: readonly string[]): string | undefined {
  return maxBy(uniq(names), (name) => names.filter((each) => each === name).length);
}

function stepOf({ usage: _, calls, ...step }: DraftStep, at: number, usage?: Tokens): Step {
  // Every step of the agent counts as a round, and this one was none.
  if (calls === 0) return { step_id: at + 1, source: "system", message: step.message };
  return { step_id: at + 1, ...step, metrics: usage?.prompt || usage?.cost ? metricsOf(usage) : undefined };
}
