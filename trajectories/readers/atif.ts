import { basename, dirname, isAbsolute, resolve } from "node:path";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { sumBy } from "es-toolkit/math/sumBy";
import { z } from "zod";
import { hashOf } from "../../io/hash.ts";
import { Arguments, hasItem, lenient, maybe, Text, word } from "./fields.ts";
import type { DraftStep, LogReader, Stated } from "./reader.ts";
import { asSubagent, SUBAGENT_MISSING } from "./steps.ts";
import { CacheWrites, Count, totalOf, usageOf } from "./usage.ts";

const Blank = Text.transform((text) => text || undefined);

const Metrics = z
  .object({
    prompt_tokens: Count,
    completion_tokens: Count,
    cached_tokens: Count,
    cost_usd: lenient(Count),
    extra: lenient(
      z.object({
        cache_creation_input_tokens: Count,
        cache_write_input_tokens: Count,
        cache_creation: CacheWrites,
        reasoning_tokens: Count,
        reasoning_output_tokens: Count,
      }),
    ),
  })
  .transform(({ extra = {}, ...metrics }) =>
    usageOf({
      prompt: metrics.prompt_tokens,
      completion: metrics.completion_tokens,
      cached: metrics.cached_tokens,
      cost: metrics.cost_usd || undefined,
      cache_write: extra.cache_creation_input_tokens ?? extra.cache_write_input_tokens,
      cache_write_1h: extra.cache_creation?.ephemeral_1h_input_tokens,
      reasoning: extra.reasoning_tokens ?? extra.reasoning_output_tokens,
    }),
  );

const Ref = maybe(z.string());
const Refs = maybe(z.array(z.object({ trajectory_id: Ref, trajectory_path: Ref })));

/** Other writers use more of ATIF than we store, such as content parts. */
const Step = z.object({
  source: z.enum(["system", "user", "agent"]),
  message: Text,
  timestamp: word,
  model_name: word,
  reasoning_content: Blank,
  tool_calls: maybe(
    z.array(z.object({ tool_call_id: Text, function_name: z.string(), arguments: Arguments })),
  ),
  observation: maybe(
    z.object({
      results: z.array(z.object({ source_call_id: Blank, content: Text, subagent_trajectory_ref: Refs })),
    }),
  ),
  metrics: lenient(Metrics),
  is_copied_context: maybe(z.boolean()),
  llm_call_count: Count,
  extra: lenient(z.record(z.string(), z.unknown())),
});

const Document = z.object({
  trajectory_id: word,
  agent: z.object({
    name: z.string(),
    version: Text,
    model_name: word.transform((name) => (name === "<synthetic>" ? undefined : name)).optional(),
    extra: lenient(z.object({ cwd: word })),
  }),
  steps: z.array(Step),
  continued_trajectory_ref: Ref,
  get subagent_trajectories() {
    return z.array(Document).nullish();
  },
  final_metrics: lenient(
    z.object({
      total_prompt_tokens: Count,
      total_completion_tokens: Count,
      total_cached_tokens: Count,
      total_cost_usd: lenient(Count),
    }),
  ),
});
type Document = z.infer<typeof Document>;

/** Harbor's Agent Trajectory Interchange Format, with its continuations and sub-agents. */
export const atif: LogReader = {
  name: "atif",
  recognises: (record) =>
    record.listKey === "steps" && ("agent" in record.fields || hasItem(record, ({ source }) => source)),
  linksOf({ file, fields, list }) {
    const results = list.flatMap((step) => Object(step).observation?.results ?? []);
    const subagents = results.flatMap((result) => Refs.safeParse(result?.subagent_trajectory_ref).data ?? []);
    const refs = [fields.continued_trajectory_ref, ...subagents.map((ref) => ref.trajectory_path)];
    const paths = refs.filter((ref) => typeof ref === "string").map((ref) => pathOf(ref, file));
    return { refs: paths, paths };
  },
  read(parts) {
    const files = parts.map(({ file, fields, list }) => ({
      file: resolve(file),
      document: Document.parse({ ...fields, steps: list }),
    }));
    const byPath = new Map(files.map(({ file, document }) => [file, document]));
    const referred = new Set(parts.flatMap((part) => atif.linksOf?.(part).refs ?? []));
    const roots = files.filter(({ file }) => !referred.has(file));
    const [seen, segments] = [new Set<Document>(), [] as Document[]];
    const isSequel = roots.some(({ document }) => document.steps.some((step) => step.is_copied_context));
    let gap = isSequel ? "the file that it continues is missing" : undefined;

    function stepsOf(document: Document | undefined, file: string, isMain: boolean): DraftStep[] {
      if (!document) gap = isMain ? "the file in which it continues is missing" : (gap ?? SUBAGENT_MISSING);
      if (!document || seen.has(document)) return [];
      seen.add(document);
      if (isMain) segments.push(document);
      const embedded = document.subagent_trajectories ?? [];
      const follow = (ref = "", main = false): DraftStep[] =>
        stepsOf(byPath.get(pathOf(ref, file)), pathOf(ref, file), main);
      const own = document.steps
        .filter((step) => !step.is_copied_context)
        .flatMap((step) => {
          const refs =
            step.observation?.results.flatMap((result) => result.subagent_trajectory_ref ?? []) ?? [];
          const delegated = refs.flatMap(({ trajectory_id: id, trajectory_path: path }) => {
            const inside = embedded.find(({ trajectory_id }) => id && trajectory_id === id);
            return inside ? stepsOf(inside, file, false) : follow(path);
          });
          return [draftOf(step, document), ...delegated.map(asSubagent)];
        });
      const unreferred = embedded.flatMap((each) => stepsOf(each, file, false)).map(asSubagent);
      const next = document.continued_trajectory_ref;
      return [...own, ...unreferred, ...(next ? follow(next, isMain) : [])];
    }

    const distinct = roots.length > 1 ? uniqBy(roots, ({ document }) => hashOf(document)) : roots;
    const steps = distinct.flatMap(({ document, file }) => stepsOf(document, file, true));
    const stated = !gap || gap === SUBAGENT_MISSING ? statedFor(steps, segments, [...seen]) : {};
    const isAccounted = stated.tokens?.total === sumBy(steps, ({ usage }) => usage?.total ?? 0);
    return {
      steps: withoutDispatches(steps, isAccounted && Boolean(stated.tokens?.total)),
      main: parts.find(({ file }) => resolve(file) === distinct[0]?.file),
      agent: segments[0]?.agent,
      stated: gap ? { cost: stated.cost } : stated,
      gap,
    };
  },
};

/** A reference may give the place where the file was written, as an absolute path or an address. */
function pathOf(ref: string, file: string): string {
  return resolve(dirname(file), isAbsolute(ref) || /:|\.\./.test(ref) ? basename(ref) : ref);
}

function draftOf(step: z.infer<typeof Step>, { agent }: Document): DraftStep {
  const { metrics, llm_call_count, is_copied_context: _, observation, ...rest } = step;
  const results = observation?.results.map(({ source_call_id, content }) => ({ source_call_id, content }));
  const draft = { ...rest, observation: results && { results } };
  if (step.source !== "agent") return draft;
  // Claude Code gives its own error messages as replies of this model.
  if (step.model_name === "<synthetic>") return { ...draft, model_name: undefined, calls: 0 };
  const marked = step.extra?.is_sidechain === true ? asSubagent(draft) : draft;
  return {
    ...marked,
    model_name: step.model_name ?? agent.model_name,
    usage: metrics,
    calls: llm_call_count,
  };
}

/**
 * ATIF does not say whether a file's totals take in its sub-agents and earlier segments, and writers differ. So the
 * reading that fits the steps is taken, and failing that the last segment's.
 */
function statedFor(steps: readonly DraftStep[], segments: Document[], all: Document[]): Stated {
  const readings = [segments.slice(-1), segments, all].map((documents) =>
    totalOf(
      documents.map(({ final_metrics: final = {} }) =>
        usageOf({
          prompt: final.total_prompt_tokens,
          completion: final.total_completion_tokens,
          cached: final.total_cached_tokens,
          cost: final.total_cost_usd,
        }),
      ),
    ),
  );
  const sumOf = (some: readonly DraftStep[]): number => sumBy(some, ({ usage }) => usage?.total ?? 0);
  const [whole, main] = [sumOf(steps), sumOf(steps.filter(({ extra }) => !extra?.subagent))];
  const tokens = readings.find(({ total }) => total === whole) ?? readings[0];
  // Totals that cover only the agent's own steps say nothing of the whole. The cost always takes in sub-agents.
  const isOfMain = tokens?.total !== whole && main > 0 && readings.some(({ total }) => total === main);
  return { tokens: isOfMain ? undefined : tokens, cost: tokens?.cost ?? undefined };
}

/**
 * Joins each step that made no call to the reply before it. It says so itself, or it has no usage though the other
 * steps make up the whole total, as when a writer gives each of a reply's tool calls a step.
 */
function withoutDispatches(steps: readonly DraftStep[], isAccounted: boolean): DraftStep[] {
  const kept: DraftStep[] = [];
  for (const step of steps) {
    const isCall = step.calls === undefined ? !isAccounted || step.usage?.total != null : step.calls > 0;
    const reply = kept.at(-1);
    if (step.source !== "agent" || isCall) kept.push(step);
    else if (reply?.source !== "agent") kept.push({ ...step, usage: undefined, calls: 0 });
    else {
      reply.message = [reply.message, step.message].filter(Boolean).join("\n");
      reply.tool_calls = [...(reply.tool_calls ?? []), ...(step.tool_calls ?? [])];
      reply.observation = { results: [reply, step].flatMap(({ observation }) => observation?.results ?? []) };
    }
  }
  return kept;
}
