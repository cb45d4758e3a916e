import type { StoredRun } from "../../records/read.ts";
import { describeSetup } from "../views/overview.ts";
import type { GridRow } from "./grid.ts";
import { type Html, html } from "./html.ts";
import { page } from "./page.ts";
import { trialPanel } from "./trial.ts";

/**
 * Any two trials of an instance side by side. Each trial is written once, as a template that either side can
 * show. The address's fragment is the place of the arm to show on the right.
 */
export async function instancePage(
  stored: StoredRun,
  { instance, cells }: GridRow,
  baseline: string | null,
  back: string,
): Promise<string> {
  const trials = cells.flatMap((repeats, armAt) =>
    repeats.map((trial) => ({
      trial,
      armAt,
      title: trial.arm.label + (repeats.length > 1 ? `, repeat ${trial.repeat}` : ""),
    })),
  );
  const panels = await Promise.all(trials.map(({ trial }) => trialPanel(stored.dir, trial)));
  const leftAt = Math.max(
    0,
    trials.findIndex(({ trial }) => trial.arm.label === baseline),
  );
  const rightAt = Math.max(
    0,
    trials.findIndex((_, at) => at !== leftAt),
  );
  const side = (name: string, chosen: number): Html => {
    const options = trials.map(
      ({ title, armAt }, at) =>
        html`<option value="${at}" data-arm="${armAt}" ${at === chosen && "selected"}>${title}</option>`,
    );
    return html`<div class="side"><select aria-label="${name}" autocomplete="off">${options}</select><div class="panel"></div></div>`;
  };
  const facts = [
    `${describeSetup(stored.run)}.`,
    instance.difficulty && `Difficulty: ${instance.difficulty}.`,
    instance.gold_files.length > 0 && `Gold files: ${instance.gold_files.join(", ")}.`,
  ];
  const body = html`<h1>${instance.id}</h1>
    <p class="quiet">${facts.filter(Boolean).join(" ")}</p>
    <div class="sides">${side("Left trial", leftAt)}${trials.length > 1 && side("Right trial", rightAt)}</div>
    ${panels.map((panel) => html`<template>${panel}</template>`)}`;
  return page(
    "instance",
    instance.id,
    html`<nav><a href="${back}#instances">← ${stored.name}</a></nav>`,
    body,
  );
}
