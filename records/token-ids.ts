import { uniq } from "es-toolkit/array/uniq";
import { sumBy } from "es-toolkit/math/sumBy";
import { z } from "zod";

// Each prompt repeats nearly all of an earlier turn, so it is stored as spans of that turn with the new ids between
// them. An episode's ids then grow with its length, even if its history is masked or rewritten.

const Ids = z.array(z.number());

/** One call's token ids, as a reply, a recording and a trajectory hold them. */
export const PackedTurn = z.object({
  /** Counts an episode's calls from 1, in the order in which they ended. */
  turn: z.number(),
  /** The earlier turn whose prompt and completion, end to end, the spans of `prompt` are cut from. */
  base: z.number().optional(),
  prompt: z.array(z.union([Ids, z.object({ from: z.number(), to: z.number() })])),
  completion: Ids,
  /** One for each id of the completion. Null where the server gave none. */
  logprobs: z.array(z.number().nullable()),
});
export type PackedTurn = z.infer<typeof PackedTurn>;

export interface Turn extends Pick<PackedTurn, "completion" | "logprobs"> {
  readonly prompt: number[];
}

/** The fewest ids that are worth a span. */
const BLOCK = 16;

/** Packs the turns of one episode. */
export function turnPacker(): (turn: Turn) => PackedTurn {
  /** The latest turn of each conversation, such as an agent's and its sub-agents'. The newest is first. */
  let held: { turn: number; ids: number[] }[] = [];
  let turn = 0;
  return ({ prompt, completion, logprobs }) => {
    const bases = held.map((one) => ({ ...one, shared: matchLength(prompt, 0, one.ids, 0) }));
    // The start of a prompt usually tells its conversation, but a program may put the time there.
    const likely = uniq([...bases.toSorted((a, b) => b.shared - a.shared).slice(0, 1), ...bases.slice(0, 4)]);
    let best = { base: undefined as number | undefined, pieces: [prompt] as PackedTurn["prompt"], copied: 0 };
    for (const { turn: base, ids, shared } of likely) {
      const pieces = piecesOf(prompt, ids, shared);
      const copied = sumBy(pieces, (piece) => (Array.isArray(piece) ? 0 : piece.to - piece.from));
      if (copied > best.copied) best = { base, pieces, copied };
      if (copied > prompt.length / 2) break;
    }
    const { base, pieces, copied } = best;
    const others = held.filter((one) => one.turn !== base || copied <= one.ids.length / 2);
    held = [{ turn: ++turn, ids: prompt.concat(completion) }, ...others];
    return { turn, base, prompt: pieces, completion, logprobs };
  };
}

/** The first `shared` ids of the two are the same. */
function piecesOf(prompt: number[], earlier: number[], shared: number): PackedTurn["prompt"] {
  const pieces: PackedTurn["prompt"] = shared > 0 ? [{ from: 0, to: shared }] : [];
  const blocks = new Map<number, number>();
  for (let at = shared; at + BLOCK <= earlier.length; at += BLOCK) {
    const hash = hashAt(earlier, at);
    if (!blocks.has(hash)) blocks.set(hash, at);
  }
  let packed = shared;
  for (let at = shared; blocks.size > 0 && at + BLOCK <= prompt.length; at++) {
    let from = blocks.get(hashAt(prompt, at));
    if (from === undefined) continue;
    const to = from + matchLength(prompt, at, earlier, from);
    if (to - from < BLOCK) continue;
    while (at > packed && from > 0 && prompt[at - 1] === earlier[from - 1]) [at, from] = [at - 1, from - 1];
    if (at > packed) pieces.push(prompt.slice(packed, at));
    pieces.push({ from, to });
    packed = at + to - from;
    at = packed - 1;
  }
  return packed < prompt.length ? [...pieces, prompt.slice(packed)] : pieces;
}

function hashAt(ids: readonly number[], at: number): number {
  let hash = 0;
  for (let index = at; index < at + BLOCK; index++)
    hash = (Math.imul(hash, 1_000_003) + (ids[index] ?? 0)) | 0;
  return hash;
}

/** How many ids are the same, from these two places on. */
export function matchLength(a: readonly number[], inA: number, b: readonly number[], inB: number): number {
  const most = Math.min(a.length - inA, b.length - inB);
  let length = 0;
  while (length < most && a[inA + length] === b[inB + length]) length++;
  return length;
}

/** An episode's turns with their numbers, in order. One whose base is missing is left out, since its prompt is unknown. */
export function* unpackTurns(packed: readonly PackedTurn[]): Generator<[number, Turn]> {
  const inOrder = [...new Map(packed.map((one) => [one.turn, one])).values()].sort((a, b) => a.turn - b.turn);
  const lastUse = new Map(inOrder.map(({ base, turn }) => [base, turn]));
  const held = new Map<number | undefined, number[]>();
  for (const { turn, base, prompt: pieces, completion, logprobs } of inOrder) {
    const earlier = base === undefined ? [] : held.get(base);
    if (!earlier) continue;
    if (lastUse.get(base) === turn) held.delete(base);
    const prompt = pieces.flatMap((piece) =>
      Array.isArray(piece) ? piece : earlier.slice(piece.from, piece.to),
    );
    if (lastUse.has(turn)) held.set(turn, prompt.concat(completion));
    yield [turn, { prompt, completion, logprobs }];
  }
}
