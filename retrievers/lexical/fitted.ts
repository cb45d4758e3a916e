import type { Model } from "./model.ts";

/** Written by benchmarks/retrieval/fit-lexical.ts, from the tuning set alone. */
export const FITTED: Model = {
  weights: {
    text: 2.03,
    title: 1.47,
    definition: 1.54,
    title_definition: 0.93,
    path: 1.49,
    names: 0.88,
    named_path: 1.21,
    named_module: 0.48,
    traceback: 0.72,
    symbols: 0.65,
    title_symbol: 0.52,
    phrases: 1.41,
    branches: 1.16,
    documentation: -1.7,
    size: -1.23,
    aside: -0.85,
  },
  confidence: 0.38,
};
