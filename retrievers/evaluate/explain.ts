import { uniqBy } from "es-toolkit/array/uniqBy";
import type { Instance } from "../../instances/instance.ts";
import type { Arm } from "../arm/arm.ts";
import type { Candidate } from "../retriever.ts";
import type { Exchange } from "../toolset.ts";
import type { Row } from "./scores.ts";

export interface ExplainedRow extends Row {
  /** The listed files, the runners-up, and every gold file wherever it stands. */
  readonly ranking?: readonly Ranked[];
  /** From an MCP server, which is asked again for it. */
  readonly exchange?: Exchange;
}

export interface Ranked extends Candidate {
  /** Null for a gold file that the retriever did not rank. */
  readonly rank: number | null;
  readonly listed: boolean;
  readonly gold: boolean;
}

const SHOWN = 10;

export async function explainRows(
  rows: readonly Row[],
  arms: readonly Arm[],
  instances: readonly Instance[],
  signal: AbortSignal,
): Promise<ExplainedRow[]> {
  const explained: ExplainedRow[] = [];
  for (const row of rows) {
    const arm = arms.find(({ identity }) => identity.label === row.arm);
    const instance = instances.find(({ task }) => task.instance_id === row.instance_id);
    const deeper = instance && row.error === null ? await arm?.rank?.(instance.task, signal) : undefined;
    // The row already says why a server could not answer.
    const exchange =
      instance && (await arm?.exchange?.(instance.task, signal).catch(() => signal.throwIfAborted()));
    const own = uniqBy(row.hits, ({ path }) => path);
    explained.push({ ...row, ranking: rankingOf(deeper ?? own, row), ...(exchange && { exchange }) });
  }
  return explained;
}

function rankingOf(candidates: readonly Candidate[], { files, gold_files }: Row): Ranked[] {
  const unranked = gold_files.filter((path) => !candidates.some((candidate) => candidate.path === path));
  const listed = new Set(files);
  return [
    ...candidates.map((candidate, at) => ({ ...candidate, rank: at + 1 })),
    ...unranked.map((path) => ({ path, rank: null })),
  ]
    .map((entry) => ({ ...entry, listed: listed.has(entry.path), gold: gold_files.includes(entry.path) }))
    .filter(({ listed, gold }, at) => listed || gold || at < SHOWN);
}
