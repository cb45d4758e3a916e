import { statSync } from "node:fs";
import { join } from "node:path";
import type { Pricing } from "../../records/prices.ts";
import { ARTIFACTS, type StoredRun, trialDir } from "../../records/read.ts";
import { flagsOf, type InstanceFacts, keyOf, type Trial } from "../../records/trial.ts";
import { ownFolders, type PathHider } from "../formats/paths.ts";
import type { Tallies } from "../money/breakdown.ts";
import { describeSetup } from "../views/sections/overview.ts";
import { type Html, html } from "./html.ts";
import { breakable, dateOf, page } from "./page.ts";
import { CONTRASTS, troublesOf } from "./parts/filters.ts";
import { outcomeOf, trialPanel } from "./parts/trial.ts";

export interface InstancePage {
  readonly instance: InstanceFacts;
  /** The run, then the run before it if an arm has changed on this instance since. */
  readonly runs: readonly [RunTrials, ...RunTrials[]];
  readonly baseline: string | null;
  /** The address of the run's page. */
  readonly back: string;
}

/** Some trials of one instance, as they are stored, so that their files can be found. */
export interface RunTrials {
  readonly stored: StoredRun;
  readonly trials: readonly Trial[];
  readonly pricing: Pricing;
  /** Takes what their trajectories tell about where the money went. */
  readonly tallies?: Tallies;
}

/**
 * Any two trials of an instance side by side. Each trial is written once, as a template that either side can show.
 * The address's fragment says which: see assets/instance.js.
 */
export function instancePage({ instance, runs, baseline, back }: InstancePage, hide: PathHider): string {
  const [{ stored }] = runs;
  const panels = runs.flatMap(({ stored, trials, pricing, tallies }) =>
    trials.map((trial) => trialPanel(stored.dir, trial, hide, pricing, tallies)),
  );
  const options = runs.flatMap((run) =>
    run.trials.map((trial) => {
      const [arm, name] = hide([trial.arm.label, run.stored.name]);
      const repeated = run.trials.some((other) => other.arm.label === trial.arm.label && other !== trial);
      const title = [arm, repeated && `repeat ${trial.repeat}`, runs.length > 1 && `in ${name}`];
      const outcome = [outcomeOf(trial), flagsOf(trial).length > 0 && "flagged"];
      const figures = Object.entries(CONTRASTS).map(([by, measure]) => html` data-${by}="${measure(trial)}"`);
      return html`<option data-arm="${arm}" data-repeat="${trial.repeat}" data-run="${run.stored !== stored && name}" data-troubles="${troublesOf(trial).join(" ")}"${figures}>${[title, outcome].map((words) => words.filter(Boolean).join(", ")).join(" · ")}</option>`;
    }),
  );
  const side = (name: string, title: string): Html =>
    html`<div class="side" data-side="${name}"><div class="chooser"><select aria-label="${title}" autocomplete="off">${options}</select></div><div class="panel"></div></div>`;
  const facts = [
    ...runs.map(
      ({ stored }, at) => `${at === 0 ? "Run" : "The run before is"} ${stored.name} of ${dateOf(stored)}.`,
    ),
    `${describeSetup(stored.run)}.`,
    instance.difficulty && `Difficulty: ${instance.difficulty}.`,
    instance.gold_files.length > 0 && `Gold files: ${instance.gold_files.join(", ")}.`,
  ];
  const body = html`<h1>${breakable(instance.id)}</h1>
    <p class="quiet">${hide(facts).filter(Boolean).join(" ")}</p>
    <p class="notice" id="unknown" role="status" hidden></p>
    <div class="sides" data-baseline="${baseline}">${side("left", "Left trial")}${options.length > 1 && side("right", "Right trial")}</div>
    ${panels.map((panel) => html`<template>${panel}</template>`)}`;
  // The arrow is an entity, since one wide character would double the memory of the whole page.
  const bar = html`<nav><a id="back" href="${back}#instances/${encodeURIComponent(instance.id)}">&larr; ${hide(stored.name)}</a></nav><span class="quiet here">${instance.id}</span>`;
  return page("instance", instance.id, bar, body);
}

/** All that the page is made from. A file's size and time stand for its content, so that it need not be read. */
export function sourcesOf({ runs, baseline, back }: InstancePage, hide: PathHider): unknown {
  const fileOf = (path: string): unknown => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && [stats.size, stats.mtimeMs];
  };
  const sources = runs.map(({ stored: { name, dir, run }, trials, pricing }) => [
    [name, run, pricing, ownFolders(dir)],
    trials.map((trial) => {
      const folder = trialDir(dir, keyOf(trial));
      const files = ARTIFACTS.map((file) => fileOf(join(folder, file)));
      return [trial, hide(trial.arm.label), files];
    }),
  ]);
  return [baseline, back, sources];
}
