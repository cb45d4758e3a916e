import { join, resolve } from "node:path";
import pLimit from "p-limit";
import { armFolder, BASELINE } from "../../records/arm.ts";
import type { Pricing } from "../../records/prices.ts";
import type { StoredRun } from "../../records/read.ts";
import { armCalled, armsOf, compareText } from "../../stats/arms.ts";
import { type AnalysisOptions, checkBaseline } from "../comparison/analysis.ts";
import { pricingFor } from "../comparison/pricing.ts";
import { seriesOf, type TrendStep, trendsOf } from "../figures/trends.ts";
import { type PathHider, pathHider } from "../formats/paths.ts";
import type { Coloured } from "../plots/plot.ts";
import { buildReport } from "../report.ts";
import { INDEX, openSiteFolder, PAGES, type SiteFolder } from "./folder.ts";
import type { Html } from "./html.ts";
import { type InstancePage, instancePage, type RunTrials, sourcesOf } from "./instance-page.ts";
import { changesSince, type Filter, filtersOf } from "./parts/filters.ts";
import { gridRows, instanceGrid } from "./parts/grid.ts";
import { type ReportParts, reportParts, runPage } from "./run-page.ts";
import { regressionsOf, trendLink, trendPlots, trendsSection } from "./trends.ts";

interface Site {
  readonly folder: SiteFolder;
  readonly options: AnalysisOptions;
  readonly hide: PathHider;
  /** From each run as it is shown, with no path of this machine, to the run as it is stored. */
  readonly runs: ReadonlyMap<StoredRun, StoredRun>;
  readonly coloured: Coloured;
  readonly trends: ReadonlyMap<string, Trend>;
}

interface Trend {
  readonly steps: TrendStep[];
  readonly plots: Html[];
}

/**
 * Writes a site of the runs, the first of them on the front page, and returns the path of its index.html.
 * In `outDir` it replaces index.html and pages/, and touches nothing else. What has not changed is not made again.
 */
export async function writeDashboard(
  stored: readonly StoredRun[],
  outDir: string,
  { baseline, margin, prices, retrieverPrices }: AnalysisOptions = {},
): Promise<string> {
  // The front run must have the baseline that was asked for. Another run may not, and then uses its own.
  if (stored[0]) checkBaseline(stored[0], baseline);
  const options = { baseline, margin, prices, retrieverPrices };
  const folder = await openSiteFolder(resolve(outDir));
  const hide = pathHider(stored);
  const runs = new Map(stored.map((run) => [shownRun(run, hide), run]));
  const coloured = colouredArms([...runs.keys()]);
  const trends = new Map<string, Trend>();
  for (const [series, steps] of trendsOf([...runs.keys()], options))
    trends.set(series, { steps, plots: await trendPlots(steps, coloured, hide(baseline ?? BASELINE)) });

  const site = { folder, options, hide, runs, coloured, trends };
  for (const [shown, run] of runs) await writeRun(site, shown, run, run === stored[0]);
  await folder.close();
  return join(resolve(outDir), INDEX);
}

async function writeRun(site: Site, shown: StoredRun, stored: StoredRun, inFront: boolean): Promise<void> {
  const { folder, hide } = site;
  const asked = stored.trials.some(({ arm }) => arm.label === site.options.baseline);
  const options = { ...site.options, baseline: asked ? site.options.baseline : undefined };
  const arms = armsOf(shown);
  const baseline = armCalled(arms, hide(options.baseline ?? BASELINE))?.identity.label ?? null;
  const trend = site.trends.get(seriesOf(shown));
  const step = trend?.steps.find((each) => each.stored === shown);
  const changes = step?.earlier ? changesSince(arms, step.earlier) : [];
  const { pricing } = pricingFor(stored, options);
  const filters = [...filtersOf(arms, baseline), ...changes];

  const earlier = step?.earlier && site.runs.get(step.earlier);
  const back = `../../${pathOf(shown.name)}.html`;
  const own = { stored, pricing, tallies: new Map() };
  await pLimit(8).map(trialsByInstance(own, earlier, changes, site), async (trials) => {
    const page = { ...trials, baseline, back };
    const path = `${pathOf(shown.name)}/${page.instance.id}.html`;
    // As bytes, the pages that wait for the disk are no work for the garbage collector.
    await folder.update(path, sourcesOf(page, hide), () => Buffer.from(instancePage(page, hide)));
  });

  // No instance's id begins with an underscore.
  const partsPath = `${pathOf(shown.name)}/_report.json`;
  const colours = arms.map(({ identity }) => [identity.label, site.coloured.indexOf(identity.label)]);
  await folder.update(partsPath, [stored, options, colours], async () =>
    JSON.stringify(
      await reportParts(
        hide(buildReport(stored, { ...options, money: true, tallies: own.tallies })),
        site.coloured,
      ),
    ),
  );
  const parts: ReportParts = JSON.parse(await folder.read(partsPath));

  // The front run has a page of its own too, whose address stays when another run takes its place.
  for (const path of [`${pathOf(shown.name)}.html`, ...(inFront ? [INDEX] : [])]) {
    const toTop = path === INDEX ? "" : "../";
    const addressOf = (name: string): string => `${toTop}${pathOf(name)}.html`;
    // A trend grows with its runs, so only the latest of them carries it.
    const trendsOn = ({ steps, plots }: Trend): Html =>
      path === INDEX || step === steps.at(-1)
        ? trendsSection(steps, plots, addressOf)
        : trendLink(steps, addressOf);
    const page = runPage({
      ...parts,
      stored: shown,
      regressions: step ? regressionsOf(step, addressOf) : [],
      trends: trend?.plots.length ? trendsOn(trend) : null,
      inFront: path === INDEX,
      grid: instanceGrid(
        { arms, baseline, filters, pricing: hiddenPricing(pricing, hide) },
        toTop + pathOf(shown.name),
      ),
      runs: [...site.runs.keys()],
      addressOf,
    });
    await folder.write(path, page);
  }
}

/** Each instance's trials, and those of the earlier run for the arms that have changed on it. */
function trialsByInstance(
  own: Omit<RunTrials, "trials">,
  earlier: StoredRun | null | undefined,
  changes: readonly Filter[],
  { hide, options }: Site,
): Pick<InstancePage, "instance" | "runs">[] {
  const earlierArms = earlier ? armsOf(earlier) : [];
  const pricing = earlier ? pricingFor(earlier, options).pricing : {};
  return gridRows(armsOf(own.stored)).map(({ instance, cells }) => {
    const changed = changes.filter(({ ids }) => ids.has(instance.id)).map(({ arm }) => arm);
    const trials = earlierArms
      .filter(({ identity }) => changed.includes(hide(identity.label)))
      .flatMap(({ byInstance }) => byInstance.get(instance.id) ?? []);
    const before = earlier && trials.length > 0 ? [{ stored: earlier, trials, pricing }] : [];
    return { instance, runs: [{ ...own, trials: cells.flat() }, ...before] };
  });
}

function pathOf(run: string): string {
  return `${PAGES}/${armFolder(run)}`;
}

/** Prices are found by an arm's label or its model's name, which are then without their paths too. */
function hiddenPricing(pricing: Pricing, hide: PathHider): Pricing {
  return { ...hide(pricing), armPrices: Object.fromEntries(hide(Object.entries(pricing.armPrices ?? {}))) };
}

/** Only what grids and trends show of a trial is copied, since there may be a great many. */
function shownRun({ trials, ...run }: StoredRun, hide: PathHider): StoredRun {
  return {
    ...hide(run),
    trials: trials.map((trial) => ({ ...trial, arm: hide(trial.arm), origin: hide(trial.origin) })),
  };
}

/** In the order in which they first ran, so that a new run changes no arm's colour. */
function colouredArms(runs: readonly StoredRun[]): Coloured {
  const arms = runs.toSorted((a, b) => compareText(a.run.created_at, b.run.created_at)).flatMap(armsOf);
  const tested = arms.filter(({ identity }) => identity.label !== BASELINE && identity.retriever !== "dial");
  return [...new Set(tested.map(({ identity }) => identity.label))];
}
