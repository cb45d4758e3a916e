import { mean } from "../../../records/averages.ts";
import type { Analysis } from "../../comparison/analysis.ts";
import type { Comparison } from "../../comparison/compare.ts";
import { counted } from "../../formats/numbers.ts";
import { amountIn, costConclusion } from "../sentences.ts";

/** What to do next, and what it costs. `ranked` holds the real arms, best first. */
export function nextStep(analysis: Analysis, ranked: readonly Comparison[]): string | null {
  if (analysis.unfinished > 0) return finishing(analysis);
  if (analysis.dataset === "demo")
    return "Next: compare on real issues, with Docker and your own model. A demonstration decides nothing.";
  const [best] = ranked;
  if (!best) return null;
  if (best.decision === "use") return adopting(best);
  if (best.decision === "trade_off")
    return `Next: weigh the cost of ${best.arm} against its fixes; both changes are real.`;
  const open = ranked.find(({ decision }) => decision === "try" || decision === "unclear");
  if (open) return enlarging(open, analysis);
  // A withheld verdict has named its own remedy.
  return ranked.some(({ decision }) => decision === "withheld")
    ? null
    : `Next: keep ${best.baseline}; no arm beats it.`;
}

function finishing({ arms, unfinished }: Analysis): string {
  const cost_in = arms.some(({ cost }) => cost) ? "money" : "net_tokens";
  const each = mean(
    arms.map((arm) => (cost_in === "money" ? (arm.cost?.per_trial ?? null) : arm.net_tokens)),
  );
  const price = each ? `, for about ${amountIn({ cost_in }, roughly(each * unfinished))}` : "";
  return `Next: repeat the "bench run" command to finish ${counted(unfinished, "trial")}${price}.`;
}

function adopting(best: Comparison): string {
  const effect = best[best.cost_in];
  const saving =
    effect && costConclusion(best) === "better" && 1000 * (effect.baseline_mean - effect.arm_mean);
  return `Next: adopt ${best.arm}${saving ? `, which saves about ${amountIn(best, roughly(saving))} per 1,000 tasks` : ""}.`;
}

/** Below this, it is the few tasks that keep the ranges wide, and not the noise between repeats. */
const FEWEST_TO_REPEAT = 20;

function enlarging(open: Comparison, { kind }: Analysis): string | null {
  if (!open.next_size) return null;
  const { instances, repeats, resolve_rate, cost, price } = open.next_size;
  const more = instances > open.n;
  if (!more && open.n < FEWEST_TO_REPEAT)
    return `Next: get a data set with more tasks. Repeating only ${counted(open.n, "task")} would tell little.`;
  const size = more ? counted(instances, "task") : `${repeats} repeats of each task`;
  const flag = kind === "imported" ? "" : more ? ` (--n ${instances})` : ` (--repeats ${repeats})`;
  const reach = [
    counted(Math.ceil(resolve_rate * 100), "point"),
    ...(cost ? [`${Math.ceil(cost * 100)}% of its cost`] : []),
  ];
  const bill = price ? `, for about ${amountIn(open, roughly(price))} more` : "";
  return `Next: run ${open.arm} and ${open.baseline} on ${size}${flag}${bill}. That would narrow the ranges to ${more ? "about" : "at best"} ${reach.join(" and ")} either way.`;
}

function roughly(amount: number): number {
  return Number(amount.toPrecision(2));
}
