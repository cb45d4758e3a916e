import { fingerprintOf } from "../../records/run.ts";
import { openStore } from "../../records/store.ts";
import { NO_TOKENS } from "../../records/usage.ts";
import { randomBits } from "../../reports/stats/random.ts";

// Made-up runs with a known truth, for checking the statistics. No agent and no model is involved.

export const SETUP = {
  agent: { name: "simulated", version: "1", options: {}, prompts: "", uses_answer: false },
  model: {
    name: "simulated",
    revision: null,
    context_limit: null,
    sampling: { temperature: 0, top_p: null, max_tokens: null, extra: {} },
  },
  limits: { max_rounds: 100 },
  sandbox: "docker",
  grader: "1",
};

export const RESOLVE_RATE = 0.26;
/** Each trial departs from its instance's usual verdict with this chance, so that 6% of reruns flip. */
const SLIP = (1 - Math.sqrt(1 - 2 * 0.06)) / 2;
const SOLVABLE = (RESOLVE_RATE - SLIP) / (1 - 2 * SLIP);
const REPOS = ["alpha", "beta", "gamma"];

/**
 * A run in memory. Each arm is `{label, retriever, precision, tokens, resolve, ...}`: `tokens` multiplies its
 * true mean tokens and rounds, and `resolve` is added to its true resolve rate. Runs with the same `world`
 * have the same instances. `spread` and `noise` are the deviations of log tokens between and within instances.
 */
export function simulateRun(arms, options = {}) {
  const {
    n = 500,
    repeats = 1,
    seed = 0,
    world = seed,
    name = "simulated",
    spread = 0.6,
    noise = 0.45,
  } = options;
  const [nature, chance] = [uniforms(2 * world), uniforms(2 * seed + 1)];
  const start = Date.parse(options.at ?? "2026-01-01T00:00:00Z");
  const identities = arms.map(identityOf);
  const trials = [];
  for (let index = 0; index < n; index++) {
    const instance = instanceOf(index);
    const [ease, size] = [nature(), Math.exp(spread * normal(nature))];
    for (let repeat = 1; repeat <= repeats; repeat++) {
      for (const [at, arm] of arms.entries()) {
        const solvable = ease < SOLVABLE + (arm.resolve ?? 0) / (1 - 2 * SLIP);
        const effort = size * Math.exp(noise * normal(chance));
        const fields = {
          resolved: solvable !== chance() < SLIP,
          tokens: Math.round(500_000 * effort * (arm.tokens ?? 1)),
          rounds: Math.max(1, Math.round(25 * Math.sqrt(effort) * (arm.tokens ?? 1))),
          files: arm.precision === undefined ? [] : [chance() < arm.precision ? "gold.py" : "other.py"],
        };
        const started_at = new Date(start + index * 60_000).toISOString();
        trials.push(trialOf({ instance, arm: identities[at], repeat, started_at, ...fields }));
      }
    }
  }
  return runOf(trials, { name, created_at: new Date(start).toISOString() });
}

export function runOf(
  trials,
  { name = "toy", kind = "agent", setup = SETUP, plan = null, created_at = "" } = {},
) {
  const frozen = kind === "agent" ? setup : null;
  const fingerprint = frozen && fingerprintOf(frozen);
  const run = { format_version: 1, kind, setup: frozen, fingerprint, created_at, bench_version: "0" };
  return { name, dir: name, run, plan, trials, damaged: [] };
}

/** A graded trial. `instance` may be a number and `arm` a label; other fields replace the trial's own. */
export function trialOf({
  instance = 0,
  arm = "none",
  resolved = false,
  rounds = 10,
  tokens = 1000,
  files = [],
  episode = {},
  retrieval = {},
  flags = [],
  ...rest
}) {
  const completion = tokens === null ? null : Math.round(tokens / 50);
  const prompt = tokens === null ? null : tokens - completion;
  return {
    instance: typeof instance === "number" ? instanceOf(instance) : instance,
    arm: typeof arm === "string" ? identityOf({ label: arm }) : arm,
    repeat: 1,
    source: "live",
    outcome: resolved ? "resolved" : "unresolved",
    reason: resolved ? null : "tests_failed",
    error: null,
    retrieval: {
      hits: files.map((path) => ({ path })),
      files,
      missing: [],
      context: files.join("\n"),
      tokens: NO_TOKENS,
      embedding_tokens: 0,
      turns: null,
      seconds: 0.1,
      flags: [],
      ...retrieval,
    },
    episode: {
      stop_reason: "finished",
      rounds,
      format_errors: 0,
      tokens: { prompt, completion, cached: null, reasoning: null, total: tokens },
      first_prompt_tokens: 2000 + 40 * files.length,
      activity: null,
      model_seconds: 60,
      tool_seconds: 20,
      image_digest: null,
      patch_sha256: null,
      flags: [],
      ...episode,
    },
    grading: { tests: null, image_digest: null, seconds: 5, flags },
    abandoned_tokens: NO_TOKENS,
    started_at: null,
    finished_at: null,
    host: null,
    ...rest,
  };
}

export function identityOf({ label, retriever = label.split(":")[0], inject = "paths", models = [] }) {
  const uses_answer = ["dial", "oracle"].includes(retriever);
  return { label, retriever, options: { inject }, revision: "1", models, uses_answer };
}

/** Dial arms whose tokens run from `atZero` times the baseline's at precision 0 to `atOne` times at 1. */
export function dialArms(atZero, atOne) {
  return [0, 0.25, 0.5, 0.75, 1].map((precision) => ({
    label: `dial:precision=${precision}`,
    precision,
    tokens: atZero + (atOne - atZero) * precision,
  }));
}

/** Writes a run through the real store, and returns its folder. */
export async function storeRun(runsDir, { name, run, plan, trials }, artifactsOf = () => ({})) {
  const store = await openStore({ runsDir, name, kind: run.kind, setup: run.setup, arms: [], instances: [] });
  if (plan) await store.savePlan(plan);
  for (let at = 0; at < trials.length; at += 64) {
    await Promise.all(trials.slice(at, at + 64).map((trial) => store.save(trial, artifactsOf(trial))));
  }
  await store.close();
  return store.stored.dir;
}

function instanceOf(index) {
  const repo = REPOS[index % REPOS.length];
  return {
    id: `toy__${repo}-${index}`,
    repo: `toy/${repo}`,
    difficulty: index % 2 ? "hard" : "easy",
    hash: `hash-${index}`,
    gold_files: ["gold.py"],
    gold_ranges: [],
  };
}

function uniforms(seed) {
  // Offset, so that no simulation shares a stream with the resampling that it checks.
  const next = randomBits(seed + 1_000_003);
  return () => (next() + 0.5) / 2 ** 32;
}

function normal(uniform) {
  return Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}
