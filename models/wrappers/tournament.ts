import { range } from "es-toolkit/math/range";
import { sumBy } from "es-toolkit/math/sumBy";
import { allEnded } from "../../io/attempts.ts";
import { draw } from "../../io/hash.ts";

// The ranking of Mid-Harness (arXiv 2609.39982, appendix B). Candidates are numbered from 0, in the order sampled.

export interface Judgement {
  /** Each from 1 to 10. A is the candidate that was shown first. */
  readonly scores: { readonly A: number; readonly B: number };
  readonly winner: "A" | "B" | "tie";
}

/** Undefined for a reply that cannot be used. */
export type Compare = (a: number, b: number) => Promise<Judgement | undefined>;

export interface Match {
  readonly a: number;
  readonly b: number;
  readonly judgement: Judgement | undefined;
}

const PIVOTS = 4;

/** Up to four candidates meet in all pairs. Of more, neighbours in a ring meet, and then all meet the ring's best four. */
export async function tournament(
  count: number,
  compare: Compare,
  seed: string,
): Promise<{ winner: number; matches: Match[] }> {
  const everyone = range(count);
  const met = new Set<string>();
  function play(pairs: readonly (readonly [number, number])[]): Promise<Match[]> {
    const matches = pairs.flatMap(([one, other]) => {
      const pair = `${Math.min(one, other)} ${Math.max(one, other)}`;
      if (one === other || met.has(pair)) return [];
      met.add(pair);
      // Verifiers favour a side.
      const [a, b] = draw(seed, pair) < 0.5 ? [one, other] : [other, one];
      return [compare(a, b).then((judgement) => ({ a, b, judgement }))];
    });
    return allEnded(matches);
  }
  // Samples are drawn alike, so a tie can go to the earlier, and then the first is never overruled by chance.
  const ranked = (candidates: readonly number[], matches: readonly Match[]): number[] =>
    candidates.toSorted((one, other) => scoreOf(other, matches) - scoreOf(one, matches));

  const drawn = (candidate: number): number => draw(seed, String(candidate));
  const order = count > PIVOTS ? everyone.toSorted((one, other) => drawn(one) - drawn(other)) : [];
  const ring = await play(order.map((one, seat) => [one, order.at(seat - 1) ?? one]));
  const afterRing = ranked(everyone, ring);
  const pivots = afterRing.slice(0, PIVOTS);
  const rest = await play(pivots.flatMap((pivot) => everyone.map((one) => [pivot, one] as const)));
  const matches = [...ring, ...rest];
  return { winner: ranked(afterRing, matches)[0] ?? 0, matches };
}

/** The candidate's share of wins, each weighted by its margin. With no usable comparison it is even. */
function scoreOf(candidate: number, matches: readonly Match[]): number {
  const own = matches.flatMap(({ a, b, judgement }) => {
    if (!judgement || (candidate !== a && candidate !== b)) return [];
    const { scores, winner } = judgement;
    const won = winner === "tie" ? 0.5 : Number(candidate === (winner === "A" ? a : b));
    return [{ won, weight: Math.max(Math.abs(scores.A - scores.B) / 9, 0.1) }];
  });
  if (own.length === 0) return 0.5;
  // Rounded, so that equal shares tie in whatever order they were summed.
  const share = sumBy(own, ({ won, weight }) => won * weight) / sumBy(own, ({ weight }) => weight);
  return Math.round(share * 1e9) / 1e9;
}
