import { type Pricing, priceOf, pricesFor } from "../../../records/prices.ts";
import { type Step, type StepToolCall, tokensOf, WrappedRound } from "../../../records/trajectory.ts";
import type { Trial } from "../../../records/trial.ts";
import { addCounts } from "../../../records/usage.ts";
import { compact, counted, money } from "../../formats/numbers.ts";
import type { Episode, Round } from "../../money/rounds.ts";
import { block, fold, LONGEST, shortened } from "../blocks.ts";
import { type Content, type Html, html } from "../html.ts";

interface Spent {
  readonly tokens: number | null;
  readonly cost: number | null;
}

/** A trajectory's prompts and rounds, and a sentence on when it first opened a gold file. */
export function roundsView(
  { trajectory, rounds, headroom }: Episode,
  trial: Trial,
  pricing: Pricing,
): { gold: Content; steps: Html } {
  let total: Spent = { tokens: 0, cost: 0 };
  const totals = rounds.map((round) => {
    total = {
      tokens: addCounts(total.tokens, round.tokens.total),
      cost: addCounts(total.cost, costOf(round, trial, pricing)),
    };
    return total;
  });
  const firstGold = (headroom?.opened_round ?? 0) - 1;
  const [mark, file] = headroom?.stand_in
    ? ["first file that it edits", "a file that it edits"]
    : ["first gold file", "a gold file"];
  const places = new Map(rounds.map((round, at) => [round.step, { round, at }]));
  const outputs = new Set(rounds.map(({ answeredBy }) => answeredBy));
  const steps = trajectory.steps.map((step, index) => {
    const place = places.get(step);
    if (!place) {
      const title = step.source === "system" ? "System prompt" : "Prompt";
      return !outputs.has(step) && fold(`prompt-${index + 1}`, title, block(step.message));
    }
    const { round, at } = place;
    const marks = [
      at === firstGold && html`<span class="tag better">${mark}</span>`,
      retrieverTag(trial, at + 1),
    ];
    return html`${at === 0 && html`<p class="columns quiet"><span>Round</span><span>${inWords(totals[0]) && "Spent so far"}</span></p>`}
      <details class="round ${at === firstGold && "gold"}" data-part="${at + 1}">
      <summary><b>${at + 1}</b>${marks}<code>${gistOf(round)}</code><small>${inWords(totals[at])}</small></summary>
      ${roundBody(round, at + 1)}</details>`;
  });
  const before = firstGold > 0 && inWords(totals[firstGold - 1]);
  const gold =
    firstGold >= 0
      ? html`It first opened ${file} in <button data-round="${firstGold + 1}">round ${firstGold + 1}</button>${before && `, having spent ${before}`}.`
      : headroom && `It was not seen to open ${file}.`;
  return { gold, steps: html`${steps}` };
}

function inWords({ tokens, cost }: Spent = { tokens: null, cost: null }): string {
  return [tokens !== null && `${compact(tokens)} tokens`, cost !== null && money(cost)]
    .filter(Boolean)
    .join(", ");
}

/** Prices that were given are for the agent's model, and not for a sub-agent's or a verifier's that is another. */
function costOf({ step }: Round, { arm, episode }: Trial, pricing: Pricing): number | null {
  const isOther = episode?.models?.slice(1).some(({ name }) => name === step.model_name);
  const prices = isOther ? undefined : pricesFor(arm, pricing);
  const calls = wrappingOf(step).calls ?? [{ ...step, role: "agent" }];
  return calls
    .map((call) => {
      const tokens = tokensOf(call);
      // Some servers leave out a count of cached tokens that is 0.
      const cached = tokens.cached ?? (episode?.tokens.cached == null ? null : 0);
      return priceOf(
        { ...tokens, cached },
        call.role === "verifier" && episode?.verifier_tokens ? undefined : prices,
      );
    })
    .reduce(addCounts, 0);
}

function wrappingOf({ extra }: Step): WrappedRound {
  return (extra && WrappedRound.safeParse(extra).data) ?? {};
}

function gistOf({ step, commands }: Round): string {
  const [call] = step.tool_calls ?? [];
  const called = call && `${call.function_name} ${Object.values(call.arguments).map(asText).join(" ")}`;
  // An agent without tools writes its call after its thoughts.
  const written = /<function=.*/s.exec(step.message)?.[0].replace(/<\/?(?:function|parameter)=?|>/g, " ");
  return (commands[0]?.script ?? called ?? written ?? step.message).slice(0, 160);
}

/** The command and what came back, and only then the thoughts, which can run to pages. */
function roundBody({ step, commands, outputs }: Round, number: number): Html {
  const { masked_results, calls = [], chosen_sample, comparisons = [] } = wrappingOf(step);
  const samples = calls.filter(({ role }) => role === "agent");
  const verdicts = calls.filter(({ role }) => role === "verifier");
  const spentOn = (call: Pick<Step, "metrics">): string =>
    inWords({ tokens: tokensOf(call).total, cost: null });
  const title = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");
  return html`${step.tool_calls?.map(callHtml) ?? commands.map(({ script }) => html`<pre class="call">${shortened(script, LONGEST.step)}</pre>`)}
    ${outputs.map((output) => block(output))}
    ${said(step)}
    ${!!masked_results && html`<p class="said quiet">${counted(masked_results, "older result")} ${masked_results === 1 ? "was" : "were"} masked.</p>`}
    ${samples.map((sample, at) =>
      fold(
        `${number}-sample-${at + 1}`,
        title(`Sample ${at + 1}`, at + 1 === chosen_sample && "chosen", spentOn(sample)),
        html`${sample.tool_calls?.map(callHtml)}${said(sample)}`,
      ),
    )}
    ${verdicts.map((call, at) => fold(`${number}-verifier-${at + 1}`, title("Verifier", outcomeOf(comparisons[at]), spentOn(call)), said(call)))}`;
}

function outcomeOf(
  comparison: NonNullable<WrappedRound["comparisons"]>[number] | undefined,
): string | undefined {
  if (!comparison) return undefined;
  const { A, B, winner } = comparison;
  const result =
    winner === null ? "no usable answer" : winner === "tie" ? "a tie" : `${comparison[winner]} wins`;
  return `sample ${A} against ${B}: ${result}`;
}

function said({ message, reasoning_content }: Pick<Step, "message" | "reasoning_content">): Html {
  return html`${message && html`<p class="said">${shortened(message, LONGEST.step)}</p>`}
    ${reasoning_content && html`<p class="said quiet">${shortened(reasoning_content, LONGEST.step)}</p>`}`;
}

/** Marks a round that called the arm's retriever, with what came of it. */
function retrieverTag({ retrieval, instance }: Trial, round: number): Content {
  const calls = retrieval?.tools?.calls.filter((call) => call.round === round) ?? [];
  if (calls.length === 0) return false;
  if (calls.some(({ files }) => files.some((path) => instance.gold_files.includes(path)))) {
    return html`<span class="tag better">retriever: gold file</span>`;
  }
  if (calls.some(({ error }) => error)) return html`<span class="tag worse">retriever: error</span>`;
  return html`<span class="tag">retriever</span>`;
}

function callHtml({ function_name, arguments: given }: StepToolCall): Html {
  const lines = Object.entries(given).map(([name, value]) => `${name}: ${asText(value)}`);
  return html`<pre class="call"><b>${function_name}</b>${"\n"}${shortened(lines.join("\n"), LONGEST.step)}</pre>`;
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
