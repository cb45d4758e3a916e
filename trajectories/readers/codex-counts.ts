import { maxBy } from "es-toolkit/array/maxBy";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { z } from "zod";
import type { Tokens } from "../../records/usage.ts";
import { Count, totalOf, usageOf } from "./usage.ts";

// How Codex counts tokens.

export const Usage = z
  .object({
    input_tokens: Count,
    cached_input_tokens: Count,
    cache_write_input_tokens: Count,
    output_tokens: Count,
    reasoning_output_tokens: Count,
  })
  .transform((usage) =>
    usageOf({
      prompt: usage.input_tokens,
      cached: usage.cached_input_tokens,
      cache_write: usage.cache_write_input_tokens,
      completion: usage.output_tokens,
      reasoning: usage.reasoning_output_tokens,
    }),
  );

interface Counted {
  readonly type?: string;
  readonly payload?: {
    readonly info?: { readonly total_token_usage?: Tokens; readonly last_token_usage?: Tokens };
    readonly response_id?: string;
    readonly usage?: Tokens;
  };
}

/**
 * The lines that count a call, and the thread's total by its running counts. A count is sometimes repeated, and the
 * running count starts again when a session is resumed. That of a sub-agent may start from its parent's.
 * `skips` says that the running count grew by more than the calls that are listed.
 */
export function callsIn<Line extends Counted>(
  lines: readonly Line[],
  startsAtZero: boolean,
): { calls: Map<Line, Tokens | undefined>; total?: Tokens; skips: boolean } {
  const calls = new Map<Line, Tokens | undefined>();
  const gains: (Tokens | undefined)[] = [];
  const seen = new Set<string>();
  let before: Tokens | undefined;
  let [skips, restarts] = [false, false];
  for (const line of lines) {
    if (!line.payload?.info) continue;
    const { total_token_usage: now, last_token_usage: last } = line.payload.info;
    const key = JSON.stringify([now?.prompt, now?.completion, now?.cached]);
    if (now?.total === 0 || last?.total === 0 || seen.has(key)) continue;
    seen.add(key);
    calls.set(line, last);
    const isFirst = now?.total === last?.total || (!before && !startsAtZero);
    gains.push(now?.total == null ? undefined : isFirst ? last : gainOf(now, before));
    skips ||= gains.at(-1)?.total !== last?.total;
    restarts ||= Boolean(before) && isFirst;
    before = now;
  }
  // Newer versions also keep a record of each response, those of compactions too.
  const records = uniqBy(
    lines.filter(({ type }) => type === "token_usage_record"),
    (line) => line.payload?.response_id ?? line,
  );
  // Counts that are out of order look like a skip and a restart.
  const sums = [skips && restarts ? [] : gains, records.map(({ payload }) => payload?.usage)]
    .filter((usages): usages is Tokens[] => usages.length > 0 && usages.every(Boolean))
    .map(totalOf);
  return {
    calls: calls.size > 0 ? calls : new Map(records.map((line) => [line, line.payload?.usage])),
    skips,
    total: maxBy(sums, ({ total }) => total ?? 0),
  };
}

function gainOf(now: Tokens, before: Tokens | undefined): Tokens | undefined {
  if ((now.total ?? 0) < (before?.total ?? 0)) return undefined;
  const fields = ["prompt", "completion", "cached", "cache_write", "reasoning"] as const;
  const gains = fields.flatMap((field) =>
    now[field] == null ? [] : [[field, Math.max(0, now[field] - (before?.[field] ?? 0))]],
  );
  return usageOf(Object.fromEntries(gains));
}
