// What "CodeGrep" (Chen, Yang, Cao and Lin, arXiv 2608.05886 v1) reports. docs/paper.md says how far each
// figure could be checked. None of them was measured here.

export interface ReportedRow {
  readonly name: string;
  /** The retriever of ours whose arms are set beside it. */
  readonly ours?: string;
  readonly table2?: readonly [
    f: number,
    fMedian: number,
    precision: number,
    recall: number,
    fHigh: number,
    turns: number | null,
  ];
  readonly table3: readonly [
    resolveRate: number,
    resolvedRounds: number,
    resolvedTokens: number,
    unresolvedRounds: number,
  ];
}

export const REPORTED: readonly ReportedRow[] = [
  { name: "Baseline", ours: "none", table3: [0.258, 23.0, 631_000, 32.0] },
  {
    name: "BM25",
    ours: "bm25",
    table2: [0.359, 0.455, 0.375, 0.386, 0.07, null],
    table3: [0.252, 22.9, 763_000, 29.7],
  },
  {
    name: "Jina-1.5B",
    ours: "jina",
    table2: [0.427, 0.5, 0.445, 0.468, 0.07, null],
    table3: [0.258, 23.2, 587_000, 27.8],
  },
  {
    name: "CodeGrep v1",
    table2: [0.562, 0.556, 0.641, 0.486, 0.367, 3.8],
    table3: [0.27, 22.7, 627_000, 26.2],
  },
  {
    name: "CodeGrep v2",
    table2: [0.526, 0.556, 0.589, 0.483, 0.317, 2.9],
    table3: [0.266, 21.4, 584_000, 26.4],
  },
  {
    name: "CodeGrep v3",
    ours: "codegrep",
    table2: [0.576, 0.714, 0.677, 0.435, 0.43, 2.3],
    table3: [0.27, 19.6, 514_000, 27.5],
  },
];

/** Instances resolved by the baseline, by CodeGrep v3, and by both. */
export const REPORTED_COUNTS = { baseline: 129, codegrep: 135, both: 96 } as const;

export const REPORTED_SETUP = {
  agent: "OpenHands",
  model: "Qwen3-30B-A3B-Instruct-2507",
  temperature: 0,
  maxRounds: 100,
  instances: 500,
  filesListed: 2,
} as const;
