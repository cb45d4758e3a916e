import { closeSync, constants, fstatSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { tryJsonFile } from "../io/read/json.ts";
import { ArmIdentity } from "./arm.ts";
import type { Spent } from "./prices.ts";
import type { Trial } from "./trial.ts";
import { addTokens, NO_TOKENS, Tokens } from "./usage.ts";

const FIELDS = Tokens.keyof().options;
const FILE = "spent.json";
/** Room for the figures of one total to grow. */
const BYTES_TO_SPARE = 512;

/** Each arm has a total too, since it may have prices of its own. It comes with its identity, as it may have no stored trial. */
const Totals = Tokens.extend({ arms: z.array(z.object({ arm: ArmIdentity, tokens: Tokens })).default([]) });

/**
 * The running total of what a run folder has paid for, in spent.json. Trials alone would leave out an episode
 * that a full disk or a kill kept from being stored. The file has a fixed size and is overwritten in place,
 * which needs no free space.
 */
export interface SpendingLog {
  /** What earlier commands paid for. */
  readonly earlier: readonly Spent[];
  add(spent: Spent): void;
  close(): void;
}

export function openSpendingLog(
  dir: string,
  trials: readonly Trial[],
  arms: readonly ArmIdentity[],
): SpendingLog {
  const earlier = readSpending(dir, trials);
  let total = NO_TOKENS;
  const byLabel = new Map<string, Spent>();
  function count({ arm, tokens }: Spent): void {
    total = addKnown(total, tokens);
    if (arm)
      byLabel.set(arm.label, { arm, tokens: addKnown(byLabel.get(arm.label)?.tokens ?? NO_TOKENS, tokens) });
  }
  for (const spent of [...earlier, ...arms.map((arm) => ({ arm, tokens: NO_TOKENS }))]) count(spent);

  const text = (): string => JSON.stringify({ ...total, arms: [...byLabel.values()] });
  const file = openSync(join(dir, FILE), constants.O_RDWR | constants.O_CREAT);
  const size = Math.max(
    fstatSync(file).size,
    Buffer.byteLength(text()) + (byLabel.size + 1) * BYTES_TO_SPARE,
  );
  let open = true;
  function add(spent: Spent): void {
    if (!open) return;
    count(spent);
    const padded = Buffer.alloc(size, " ");
    padded.write(`${text()}\n`);
    try {
      writeSync(file, padded, 0, size, 0);
    } catch {
      // A full copy-on-write disk refuses even this. Saving the trial then fails too, and stops the run.
    }
  }
  add({ tokens: NO_TOKENS });
  return {
    earlier,
    add,
    close() {
      if (open) closeSync(file);
      open = false;
    },
  };
}

/** What a run folder has paid for: the parts of each stored trial, and then what no trial holds. */
export function readSpending(dir: string, trials: readonly Trial[]): Spent[] {
  const stored = trials.flatMap(partsOf);
  const { arms, ...total } = tryJsonFile(Totals, join(dir, FILE)) ?? { ...NO_TOKENS, arms: [] };
  const beyond = (logged: Tokens, parts: readonly Spent[]): Tokens =>
    byField(logged, totalOf(parts), (all, known) => Math.max(0, all - known));
  const unstored = arms.map(({ arm, tokens }) => ({
    arm,
    tokens: beyond(
      tokens,
      stored.filter((part) => part.arm?.label === arm.label),
    ),
  }));
  const parts = [...stored, ...unstored];
  return [...parts, { tokens: beyond(total, parts) }];
}

/** All that a trial has paid for. A shared search or episode counts for the trial that ran it. */
export function partsOf(trial: Trial): Spent[] {
  const { arm, retrieval, episode, shared_with } = trial;
  const byModel = (tokens = NO_TOKENS, verifiers?: Tokens): Spent[] =>
    verifiers
      ? [
          { arm, tokens: byField(tokens, verifiers, (all, part) => all - part) },
          { arm, tokens: verifiers, by: "verifier" },
        ]
      : [{ arm, tokens }];
  return [
    { arm, tokens: (!retrieval?.shared && retrieval?.tokens) || NO_TOKENS, by: "retriever" },
    ...(shared_with ? [] : byModel(episode?.tokens, episode?.verifier_tokens)),
    ...byModel(trial.abandoned_tokens, trial.abandoned_verifier_tokens),
  ];
}

type Abandoned = Pick<Trial, "abandoned_tokens" | "abandoned_verifier_tokens">;

/** A trial's abandoned tokens with those of one more attempt. `verifiers` is a part of `tokens`. */
export function withAbandoned(before: Abandoned, tokens = NO_TOKENS, verifiers?: Tokens): Abandoned {
  const earlier = before.abandoned_verifier_tokens;
  return {
    abandoned_tokens: addTokens(before.abandoned_tokens, tokens),
    abandoned_verifier_tokens: verifiers ? addTokens(earlier ?? NO_TOKENS, verifiers) : earlier,
  };
}

function totalOf(parts: readonly Spent[]): Tokens {
  return parts.map(({ tokens }) => tokens).reduce(addKnown, NO_TOKENS);
}

function addKnown(a: Tokens, b: Tokens): Tokens {
  return byField(a, b, (x, y) => x + y);
}

/** An unknown count is taken as 0, since one would otherwise wipe out the whole total. A bill of 0 is no bill. */
function byField(a: Tokens, b: Tokens, combine: (a: number, b: number) => number): Tokens {
  const counts = FIELDS.map((field) => [field, combine(a[field] ?? 0, b[field] ?? 0)] as const);
  return { ...NO_TOKENS, ...Object.fromEntries(counts.filter(([, count]) => count > 0)) };
}
