import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tryJson } from "../../../io/read/json.ts";
import { armNotes, retrieves } from "../../../records/arm.ts";
import { type Pricing, trialCost } from "../../../records/prices.ts";
import { ARTIFACTS, trialDir } from "../../../records/read.ts";
import { Trajectory } from "../../../records/trajectory.ts";
import { flagsOf, keyOf, netTokens, type Trial } from "../../../records/trial.ts";
import { type FailedTest, failedTests } from "../../figures/failures.ts";
import { compact, counted, money } from "../../formats/numbers.ts";
import { ownFolders, type PathHider, withoutFolders } from "../../formats/paths.ts";
import type { Tallies } from "../../money/breakdown.ts";
import { tallyOf } from "../../money/episode.ts";
import { episodeOf } from "../../money/rounds.ts";
import { block, fold, LONGEST, shortened } from "../blocks.ts";
import { type Html, html } from "../html.ts";
import { tags } from "../page.ts";
import { roundsView } from "./rounds.ts";
import { testLog } from "./test-log.ts";

const MOST_FAILED = 12;

/** All that is stored of one trial: its verdict, its list, its patch, its test log and its trajectory. */
export function trialPanel(
  runDir: string,
  trial: Trial,
  hide: PathHider = (value) => value,
  pricing: Pricing = {},
  tallies?: Tallies,
): Html {
  const folders = ownFolders(runDir);
  // Synchronous on purpose: it takes less CPU time, and keeps one page's text in memory and not several.
  const folder = trialDir(runDir, keyOf(trial));
  const stored = ARTIFACTS.map((name) => join(folder, name)).map((path) =>
    existsSync(path) ? readFileSync(path, "utf8") : undefined,
  );
  const [trajectory, patch, log] = stored.map((text) => text && withoutFolders(text, folders));
  const { retrieval, instance, grading } = trial;
  const files = retrieval?.files.map(
    (path) =>
      html`<li><code>${hide(path)}</code>${instance.gold_files.includes(path) && html` <span class="tag better">gold</span>`}</li>`,
  );
  const tests = Object.entries(grading?.tests ?? {}).map(
    ([name, { passed, failed }]) => `${name.toUpperCase()}: ${passed} of ${passed + failed} passed`,
  );
  const parsed = trajectory === undefined ? null : tryJson(Trajectory, trajectory);
  const episode = parsed && episodeOf(parsed, trial);
  // The breakdown would otherwise read it again. It must see the paths that are hidden here.
  if (episode && trajectory === stored[0]) tallies?.set(trial, tallyOf(episode));
  const rounds = episode && roundsView(episode, trial, pricing);
  const failed = failedTests(trial, log ?? "");
  return html`<div class="card">
      <div class="facts">${facts(trial, trialCost(trial, pricing), hide)}${rounds?.gold && html`<p>${rounds.gold}</p>`}</div>
      ${failed.length > 0 && failures(failed)}
      ${!!files?.length && fold("files", retrieval?.tools ? "Files that its calls returned" : "Listed files", html`<ol>${files}</ol>`, true)}
      ${hasEmptyList(trial) && html`<p class="said quiet">${retrieval?.tools ? "The retriever's tools returned no file." : "The retriever returned an empty list."}</p>`}
      ${retrieval?.context && fold("context", "Injected context", block(withoutFolders(retrieval.context, folders)))}
      ${patch !== undefined && fold("patch", patch ? "Patch" : "Patch: empty", diff(patch), patch !== "")}
      ${log !== undefined && fold("log", ["Test log", ...tests].join(" · "), testLog(log))}
    </div>
    ${trajectory !== undefined && html`<div class="card steps">${rounds?.steps ?? html`<p class="facts quiet">Its trajectory.json is damaged.</p>`}</div>`}`;
}

/** The arm has a retriever, and it found nothing. */
export function hasEmptyList({ arm, retrieval }: Trial): boolean {
  return retrieves(arm) && retrieval?.files.length === 0;
}

/** In a word or two, for its tag and for menus. */
export function outcomeOf({ outcome, episode, source }: Trial): string {
  return outcome ?? (episode ? (source === "imported" ? "no verdict" : "no verdict yet") : "retrieval only");
}

function facts(trial: Trial, cost: number | null, hide: PathHider): Html {
  const { outcome, reason, episode, error, source, arm, shared_with } = trial;
  const tokens = netTokens(trial);
  const spent = [
    episode?.rounds != null && counted(episode.rounds, "round"),
    tokens !== null && `${compact(tokens)} net tokens`,
    !!cost && money(cost),
    episode?.stop_reason && `stopped: ${episode.stop_reason}`,
    shared_with && `the same episode as ${hide(shared_with)}, whose prompt was the same`,
  ];
  return html`<span class="tag ${outcome === "resolved" ? "better" : outcome && "worse"}">${outcomeOf(trial)}${reason && `: ${reason}`}</span>
    ${tags([...armNotes(hide(arm)), ...(source === "live" ? [] : [source]), ...hide(flagsOf(trial))])}
    <span class="quiet">${spent.filter(Boolean).join(" · ")}</span>
    ${error && block(`${error.stage}: ${hide(error.message)}`)}`;
}

function failures(failed: readonly FailedTest[]): Html {
  const items = failed
    .slice(0, MOST_FAILED)
    .map(
      ({ name, error }) =>
        html`<li><code>${name}</code>${error && html` <code class="error">${error}</code>`}</li>`,
    );
  const more =
    failed.length > MOST_FAILED && html`<li class="quiet">and ${failed.length - MOST_FAILED} more</li>`;
  return fold(
    "failed",
    counted(failed.length, "failed test"),
    html`<ul class="failed">${items}${more}</ul>`,
    true,
  );
}

function diff(patch: string): Html {
  const styleOf = (line: string): string => {
    if (/^(diff |index |--- |\+\+\+ |@@)/.test(line)) return "quiet";
    return { "+": "added", "-": "removed" }[line.charAt(0)] ?? "";
  };
  const lines = shortened(patch.trimEnd(), LONGEST.file).split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class="${styleOf(line)}">${`${line}\n`}</span>`)}</pre>`;
}
