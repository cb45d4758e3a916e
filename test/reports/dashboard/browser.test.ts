import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { memoize, range as upTo } from "es-toolkit";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { armFolder } from "../../../records/arm.ts";
import { readRun } from "../../../records/read.ts";
import { writeDashboard } from "../../../reports/dashboard/site.ts";
import { FAULT, identityOf, runOf, storeRun, trialOf } from "../../../simulation/runs.ts";
import { dialArms, simulateRun } from "../../../simulation/simulate.ts";
import { tempDir } from "../../support/files.ts";

const onPath = (name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name));
const executablePath =
  process.env.BENCH_TEST_CHROMIUM ??
  ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);

const MARKUP = `</template></svg><img src=x onerror="window.ran=1">`;

function artifactsOf({ arm }) {
  const round = {
    step_id: 2,
    source: "agent",
    message: `Thinking in ${arm.label}`,
    tool_calls: [
      { tool_call_id: "1", function_name: "execute_bash", arguments: { command: `echo ${MARKUP}` } },
    ],
    observation: { results: [{ content: MARKUP }] },
  };
  const steps = [{ step_id: 1, source: "user", message: MARKUP }, round];
  return {
    "trajectory.json":
      arm.label === "dial:precision=0"
        ? "{"
        : JSON.stringify({ schema_version: "", session_id: "", agent: { name: "", version: "" }, steps }),
    "patch.diff": `--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+${MARKUP}\n`,
    "test_output.txt": `\x1b[31mstart\x1b[0m${arm.label === "none" ? "\n".repeat(300_000) : " "}the verdict`,
  };
}

const INSTALLING = "Collecting a package\n".repeat(1750);
const FAILING_LOG = `${INSTALLING}+ : '>>>>> Start Test Output'
FAILED tests/test_a.py::test_early - KeyError: 7
${"PASSED tests/test_a.py::test_other\n".repeat(100)}1 failed, 100 passed
+ : '>>>>> End Test Output'
+ git checkout
`;

/** The first round is chosen by a verifier, the second calls the arm's tool, and the third opens the gold file. */
function toolTrajectory() {
  const call = (function_name, command) => [{ tool_call_id: "1", function_name, arguments: { command } }];
  const metrics = (thousands) => ({
    prompt_tokens: thousands * 1000,
    completion_tokens: 0,
    cost_usd: thousands / 10,
  });
  const sample = (command) => ({
    role: "agent",
    message: "",
    tool_calls: call("execute_bash", command),
    metrics: metrics(1),
  });
  const calls = [
    sample("rm -r ."),
    sample("ls"),
    { role: "verifier", message: "B is safer.", metrics: metrics(1) },
  ];
  const steps = [
    {
      tool_calls: calls[1].tool_calls,
      metrics: metrics(3),
      extra: { calls, chosen_sample: 2, comparisons: [{ A: 1, B: 2, winner: "B" }] },
    },
    { tool_calls: call("search_code", "the fault"), metrics: metrics(2) },
    {
      tool_calls: call("execute_bash", "cat gold.py"),
      metrics: metrics(4),
      message: "Let me think.\n".repeat(200),
    },
  ].map((step, at) => ({ step_id: at + 1, source: "agent", message: "", ...step }));
  return JSON.stringify({ schema_version: "", session_id: "", agent: { name: "", version: "" }, steps });
}

/** A failing log, and a trajectory long enough to scroll, which says whose it is. */
const longArtifacts = (run) => (trial) => {
  if (trial.arm.label === "tool") return { "trajectory.json": toolTrajectory() };
  const message = `Said in ${run} by ${trial.arm.label}`;
  const steps = Array.from({ length: 40 }, (_, at) => ({ step_id: at + 1, source: "agent", message }));
  const trajectory = { schema_version: "", session_id: "", agent: { name: "", version: "" }, steps };
  return trial.instance.id.endsWith("-1")
    ? { "trajectory.json": JSON.stringify(trajectory), "test_output.txt": FAILING_LOG }
    : {};
};

describe.skipIf(!executablePath && !process.env.CI)("the dashboard in Chromium", () => {
  let browser;
  let context;
  /** A site with plots of every kind, which takes a while to draw. */
  const simulated = memoize(async () => {
    const night = (name, day, tokens) =>
      simulateRun([{ label: "none" }, { label: MARKUP, precision: 0.5, tokens }, ...dialArms(1.5, 0.5)], {
        n: 24,
        noise: 0.05,
        world: 0,
        seed: day,
        name,
        at: `2026-01-0${day}`,
      });
    const latest = readRun(await storeRun(tempDir(), night("tuesday", 2, 2), artifactsOf));
    return {
      latest,
      index: pathToFileURL(await writeDashboard([latest, night("monday", 1, 1)], tempDir())).href,
    };
  });
  /** A second site, of runs with every kind of trial. */
  let varied;

  beforeAll(async () => {
    varied = await writeDashboard(await variedRuns(), tempDir());
    browser = await chromium.launch({
      executablePath,
      args: ["--disable-quic", "--disable-gpu"],
      ignoreDefaultArgs: ["--disable-back-forward-cache"],
    });
    context = await browser.newContext({ offline: true });
  });
  afterAll(() => browser?.close());

  async function variedRuns() {
    // Since run-2, precise has lost instances 0 to 11 and the gold file of 0 to 14. Only 0 is lost against none.
    const night = (name, day, broken) => {
      const trials = upTo(20).flatMap((instance) => [
        trialOf({ instance, resolved: instance === 0 }),
        trialOf({
          instance,
          arm: "precise",
          rounds: 10 + (instance % 7) - 3,
          resolved: !broken || instance >= 12,
          files: [broken && instance < 15 ? "other.py" : "gold.py"],
        }),
      ]);
      return runOf(trials, { name, created_at: `2026-01-0${day}T00:00:00Z` });
    };
    const verdicts = {
      none: [true, true],
      agreeing: [true, true],
      "unsteady:inject=snippets": [true, false],
    };
    const repeated = Object.entries(verdicts).flatMap(([arm, each]) =>
      each.map((resolved, at) => trialOf({ instance: 1, arm, resolved, repeat: at + 1 })),
    );
    const unfinished = [
      ...[2, 3, 4].flatMap((instance) => [trialOf({ instance }), trialOf({ instance, repeat: 2 })]),
      ...[2, 3].map((instance) => trialOf({ instance, arm: "agreeing" })),
      trialOf({ instance: 4, arm: "agreeing", shared_with: "none" }),
      trialOf({ instance: 2, arm: "agreeing", repeat: 2, ...FAULT }),
      trialOf({ instance: 3, arm: "agreeing", repeat: 2, outcome: null, reason: null, grading: null }),
      trialOf({ instance: 4, arm: "agreeing", repeat: 2, flags: ["forged_output"] }),
      trialOf({
        instance: 5,
        arm: identityOf({ label: "tool", inject: "tool" }),
        files: ["gold.py"],
        retrieval: {
          tools: {
            characters: 9,
            calls: [
              { tool: "search_code", round: 2, error: false, seconds: 1, characters: 7, files: ["gold.py"] },
            ],
          },
        },
      }),
    ];
    const lists = {
      ...trialOf({ arm: "bm25", files: ["gold.py"] }),
      outcome: null,
      reason: null,
      episode: null,
    };
    const imported = { ...trialOf({ arm: "theirs", source: "imported", resolved: true }), retrieval: null };
    const runs = tempDir();
    const stored = [
      night("run-3", 3, true),
      night("run-2", 2),
      runOf([...repeated, ...unfinished], { name: "messy" }),
    ];
    return [
      ...(await Promise.all(stored.map((run) => storeRun(runs, run, longArtifacts(run.name))))).map(readRun),
      runOf([lists], { name: "lists", kind: "retrieval" }),
      runOf([imported], { name: "imported", kind: "imported" }),
    ];
  }

  const addressOf = (run, rest = ".html") =>
    pathToFileURL(join(dirname(varied), "pages", armFolder(run))).href + rest;
  const idsIn = (page) => page.locator(".grid tbody tr:visible th").allInnerTexts();
  const pairIn = async (page) => {
    await page.locator(".panel .facts").first().waitFor();
    return (await page.locator(".side option:checked").allTextContents()).map(
      (title) => title.split(" · ")[0],
    );
  };
  /** The text of what has the focus, if it can be seen. */
  const focusIn = (page) =>
    page.evaluate(() => {
      const { x, y, width, height } = document.activeElement.getClientRects()[0];
      const inView = document.activeElement.contains(
        document.elementFromPoint(x + width / 2, y + height / 2),
      );
      return inView ? document.activeElement.textContent.trim() : "covered";
    });
  const choose = async (menu, title) =>
    menu.selectOption({ label: await menu.locator("option", { hasText: title }).first().textContent() });

  /** Opens the front page from disk. The test fails on any error in a page, and any request beyond the disk. */
  async function open({ address, viewport, colorScheme } = {}) {
    const page = await context.newPage();
    if (viewport) await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()));
    onTestFinished(async () => {
      expect(await page.locator("img").count()).toBe(0);
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(address ?? (await simulated()).index);
    return page;
  }

  it("shows the comparison, the threshold and a marked regression, with labels as text", async () => {
    const page = await open();
    expect(await page.locator(".comparison tr", { hasText: MARKUP }).innerText()).toMatch(/avoid|trade-off/);
    expect(await page.locator("#threshold").innerText()).toMatch(
      /in net tokens, the one to quote: 0\.\d\d \[.*as a check/s,
    );
    expect(await page.locator("#regressions").innerText()).toContain(
      `tuesday: ${MARKUP} failed on net tokens +`,
    );
    expect(await page.locator("#regressed .links").innerText()).toMatch(
      /^20 instances whose tokens rose most\s+\d+ instances? lost and \d+ gained/,
    );
    expect(await page.locator('#trends [aria-label="regression"]').count()).toBe(2);
    await page.click(".runs summary");
    await page.locator(".runs").getByRole("link", { name: "monday 2026-01-01" }).click();
    await page.getByRole("heading", { name: "Results of monday" }).waitFor();
  });

  it("saves a plot as a well-formed SVG that names its run and its marks", async () => {
    const page = await open();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText("Save SVG").first().click(),
    ]);
    const svg = readFileSync(await download.path(), "utf8");
    expect(download.suggestedFilename()).toBe("tuesday-precision-net_tokens.svg");
    const root = await page.evaluate((text) => {
      const { nodeName, textContent } = new DOMParser().parseFromString(
        text,
        "image/svg+xml",
      ).documentElement;
      return { nodeName, textContent };
    }, svg);
    expect(root).toEqual({ nodeName: "svg", textContent: expect.stringContaining("dial (uses the answer)") });
    expect(root.textContent).toMatch(/Run tuesday.*bars are 95% intervals.*dashed ?line/);
  });

  it("filters the grid", async () => {
    const page = await open();
    const shown = () => page.locator(".grid tbody tr:visible th").allInnerTexts();
    await page.selectOption("[name=repo]", "toy/beta");
    await page.selectOption("[name=difficulty]", "hard");
    await page.fill("[name=find]", "-1");
    expect(await shown()).toEqual(["toy__beta-1", "toy__beta-13", "toy__beta-19"]);

    const { index, latest } = await simulated();
    await page.goto(index);
    await page.selectOption("[name=show]", "unresolved");
    const solved = new Set(
      latest.trials.filter(({ outcome }) => outcome === "resolved").map(({ instance }) => instance.id),
    );
    expect(await shown()).toHaveLength(24 - solved.size);
  });

  it("opens a cell as that arm beside the baseline, with patch, log and trajectory", async () => {
    const page = await open();
    await page.locator(".grid tbody tr").first().locator("td a").last().click();
    const [left, right] = [0, 1].map((side) => page.locator(".side").nth(side));
    await right.locator(".round summary").click();
    expect(await right.innerText()).toContain("Thinking in dial:precision=1");
    expect(await right.locator(".added").innerText()).toContain(MARKUP);
    await left.getByText("Test log").click();
    await left.getByText("All that the tests printed").click();
    expect(await left.innerText()).toMatch(/start\s+\[[\d,]+ characters left out here\]\s+the verdict/);
    await choose(right.locator("select"), "dial:precision=0, in tuesday");
    expect(await right.innerText()).toContain("trajectory.json is damaged");
  });

  it("fits a phone and follows its dark mode", async () => {
    const page = await open({ viewport: { width: 360, height: 700 }, colorScheme: "dark" });
    const layout = () =>
      page.evaluate(() => [
        document.documentElement.scrollWidth,
        getComputedStyle(document.body).backgroundColor,
      ]);
    expect(await layout()).toEqual([360, "rgb(14, 17, 22)"]);
    const sizes = await page
      .locator("figure text")
      .evaluateAll((texts) =>
        texts.map(
          (text) =>
            Number.parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a,
        ),
      );
    expect(Math.min(...sizes)).toBeGreaterThan(10.5);
    expect(await page.locator("#threshold svg").first().textContent()).toMatch(/break-even 0\.\d\d \[/);
    await page.locator(".grid td a").first().click();
    await page.locator(".round").first().waitFor();
    expect(await layout()).toEqual([360, "rgb(14, 17, 22)"]);
  });

  it("keeps the grid's filters through a reload, the page's back link and a newer front page", async () => {
    const page = await open({ address: pathToFileURL(varied).href });
    await page.selectOption("[name=repo]", "toy/beta");
    await page.selectOption("[name=show]", "gained:precise");
    const ids = ["toy__beta-13", "toy__beta-16", "toy__beta-19"];
    await page.reload();
    expect(await idsIn(page)).toEqual(ids);
    expect(new URL(page.url()).searchParams.get("run")).toBe("run-3");
    await page.getByRole("link", { name: ids[1] }).click();
    await page.click("#back");
    await page.locator(".grid a:focus", { hasText: ids[1] }).waitFor();
    expect(await idsIn(page)).toEqual(ids);

    await page.goto(`${pathToFileURL(varied)}?find=-19&show=gone&run=run-2#instances`, {
      waitUntil: "commit",
    });
    await page.getByText('The address asks for "gone"').waitFor();
    expect([await page.title(), await idsIn(page)]).toEqual(["run-2 · codegrep-bench", ["toy__beta-19"]]);
  });

  it("leads from a regression to what it lost, and on to both runs' trajectories", async () => {
    const page = await open({ address: addressOf("run-2") });
    await page.locator("#trends").getByText("the latest, run-3").click();
    await page.locator("#regressions").getByText("15 instances whose list lost a gold file").click();
    await page.getByText("15 of 20", { exact: true }).waitFor();
    expect(await page.locator("[name=show]").textContent()).toContain("Lost by precise against none (1)");
    await page.locator("#regressed").getByText("12 instances lost").click();
    await page.getByText("12 of 20", { exact: true }).waitFor();
    expect((await idsIn(page)).map((id) => Number(id.split("-")[1])).sort((a, b) => a - b)).toEqual(upTo(12));
    await page.getByRole("link", { name: "toy__beta-1", exact: true }).click();
    expect(await pairIn(page)).toEqual(["precise, in run-2", "precise, in run-3"]);
    expect(await page.locator('[data-part="1"] summary code').allInnerTexts()).toEqual([
      "Said in run-2 by precise",
      "Said in run-3 by precise",
    ]);
  });

  it("opens an instance on the repeats that differ, and keeps the pair and what is open in its address", async () => {
    const page = await open({ address: addressOf("messy") });
    await page.getByRole("link", { name: "toy__beta-1" }).click();
    expect(await pairIn(page)).toEqual(["none, repeat 1", "unsteady:inject=snippets, repeat 2"]);
    await choose(page.getByLabel("Left trial"), "agreeing, repeat 2");
    await page.locator(".side").last().getByText("Test log").click();
    await expect.poll(() => page.url()).toContain("right-open=failed,log");
    await page.reload();
    expect(await pairIn(page)).toEqual(["agreeing, repeat 2", "unsteady:inject=snippets, repeat 2"]);
    expect(await page.locator("pre:visible").allInnerTexts()).toEqual([
      expect.stringMatching(/^FAILED tests.test_a.py::test_early.*1 failed, 100 passed$/s),
    ]);

    await page.evaluate(() => location.assign("#left=none&left-repeat=2&right=agreeing"));
    await expect.poll(() => pairIn(page)).toEqual(["none, repeat 2", "agreeing, repeat 1"]);
    await page.evaluate(() => location.assign("#right=gone"));
    await page.getByText("names a trial that this page does not have").waitFor();
  });

  it("names the run that is shown after Back, from the back-forward cache", async () => {
    // Pages from disk are never kept in that cache.
    const server = createServer(({ url }, response) => {
      const path = join(dirname(varied), new URL(url, "http://host").pathname);
      response.setHeader("content-type", "text/html").end(existsSync(path) ? readFileSync(path) : "");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const page = await browser.newPage();
    onTestFinished(() => page.close().then(() => server.close()));
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html?show=lost:precise`);
    await page.evaluate(() =>
      addEventListener("pageshow", ({ persisted }) => {
        const { open, firstElementChild: summary } = document.querySelector(".runs");
        const count = document.querySelector("output").value;
        location.assign(`/seen?${[persisted, open, summary.textContent, count]}`);
      }),
    );
    await page.click(".runs summary");
    await page.locator(".runs").getByText("messy").click();
    await page.getByRole("heading", { name: "messy" }).waitFor();
    const seen = [];
    server.on("request", ({ url }) => seen.push(decodeURIComponent(url)));
    await page.evaluate(() => history.back());
    await expect.poll(() => seen, { timeout: 30_000 }).toContain("/seen?true,false,run-3,1 of 20");
  });

  it("can be used by keyboard alone, with the focus never covered", async () => {
    const page = await open({ address: addressOf("run-3"), viewport: { width: 390, height: 500 } });
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return focusIn(page);
    };
    await page.focus(".runs summary");
    expect(await press("ArrowDown", "ArrowDown")).toBe("run-2 2026-01-02");
    expect([await press("Escape"), page.url()]).toEqual(["run-3", addressOf("run-3")]);
    expect(await page.locator('.grid a:not([tabindex="-1"])').count()).toBe(1);
    await page.focus("[name=sort]");
    expect(await press("Tab")).toBe("toy__alpha-0");
    expect(await press("End")).toBe("toy__gamma-8");
    expect(await press("PageUp", "ArrowUp", "ArrowUp")).toBe("toy__beta-1");
    expect(await press("ArrowRight", "ArrowRight")).toBe("✗ ○ 8r 1.00K");
    await page.keyboard.press("Enter");
    expect(await pairIn(page)).toEqual(["none, in run-3", "precise, in run-3"]);
  });

  it("keeps section links, ids and arms' names in view at every width", async () => {
    const page = await open({ address: addressOf("messy") });
    const uncovered = (selector) =>
      page.locator(selector).evaluateAll((elements) =>
        elements.map((element) => {
          const { x, y, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + 4, y + height / 2));
        }),
      );
    for (const width of [390, 768, 1050]) {
      await page.setViewportSize({ width, height: 700 });
      await page
        .locator(".grid")
        .evaluate((grid) => grid.querySelector("tbody td:last-child").scrollIntoView({ block: "center" }));
      expect(await uncovered("nav a, .grid tbody th")).not.toContain(false);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }
    await page.goto(addressOf("messy", "/toy__beta-1.html"));
    await page.evaluate(() => scrollTo(0, 1e6));
    expect(await uncovered(".side select")).toEqual([true, true]);
  });

  it("opens the very trial that a filter or a cell is about, and its menus show outcomes", async () => {
    const page = await open({ address: addressOf("messy") });
    const right = () => page.getByLabel("Right trial").locator("option:checked").textContent();
    for (const [filter, outcome] of Object.entries({
      errors: "error",
      pending: "no verdict yet",
      flagged: "unresolved, flagged",
    })) {
      await page.goto(addressOf("messy", `.html?show=${filter}`));
      await page.locator(".grid tbody tr:visible th a").click();
      expect([(await pairIn(page))[0], await right()]).toEqual([
        "none, repeat 2",
        `agreeing, repeat 2 · ${outcome}`,
      ]);
    }
    await page.goto(addressOf("messy"));
    await page.click(".grid .error");
    expect(await right()).toBe("agreeing, repeat 2 · error");
  });

  it("marks the first gold round, totals what was spent, and puts a command before its thoughts", async () => {
    const page = await open({ address: addressOf("messy", "/toy__gamma-5.html") });
    expect(await page.locator(".facts").innerText()).toContain(
      "first opened a gold file in round 3, having spent 5.00K tokens, $0.50.",
    );
    const lines = await page.locator(".columns, .round > summary").allInnerTexts();
    expect(lines.map((line) => line.replace(/\s+/g, " "))).toEqual([
      "Round Spent so far",
      "1 ls 3.00K tokens, $0.30",
      "2 retriever: gold file search_code the fault 5.00K tokens, $0.50",
      "3 first gold file cat gold.py 9.00K tokens, $0.90",
    ]);
    await page.getByRole("button", { name: "round 3" }).click();
    expect(await page.locator(".gold").innerText()).toMatch(/command: cat gold.py\s+Let me think/);
    await page.click('[data-part="1"] > summary');
    expect(await page.locator('[data-part="1"] details summary').allInnerTexts()).toEqual([
      "Sample 1 · 1.00K tokens",
      "Sample 2 · chosen · 1.00K tokens",
      "Verifier · sample 1 against 2: 2 wins · 1.00K tokens",
    ]);
  });

  it("shows a failed test's error beside its name, with no click", async () => {
    const page = await open({ address: addressOf("messy", "/toy__beta-1.html") });
    expect(await page.locator(".failed li:visible").innerText()).toMatch(
      /^tests.test_a.py::test_early\s+KeyError: 7$/,
    );
  });

  it("sorts the grid by two arms' difference, and keeps a gold mark beside its own verdict", async () => {
    const page = await open({ address: addressOf("run-3") });
    await page.selectOption("[name=sort]", "rounds");
    expect((await idsIn(page)).slice(0, 2)).toEqual(["toy__alpha-6", "toy__beta-13"]);
    await page.selectOption("[name=in]", "none");
    await page.selectOption("[name=against]", "precise");
    await page.reload();
    expect((await idsIn(page)).slice(0, 3)).toEqual(["toy__alpha-0", "toy__beta-7", "toy__gamma-14"]);
    expect(await page.locator(".grid tbody th").first().getAttribute("data-gap")).toBe("+3");
    const [cell, mark] = await Promise.all(
      [".grid td:has(i)", ".grid td i"].map((selector) => page.locator(selector).first().boundingBox()),
    );
    expect(mark.x - cell.x).toBeLessThan(40);
  });

  it.each([1280, 390])(
    "keeps the place through Back from disk and in a shared link, %i pixels wide",
    async (width) => {
      const page = await open({ address: addressOf("run-3"), viewport: { width, height: 400 } });
      await page.locator(".grid tr", { hasText: "toy__gamma-8" }).locator("td a").last().click();
      await pairIn(page);
      await page.goBack();
      await expect.poll(() => focusIn(page)).toBe("✗ ○ 8r 1.00K");
      expect(await page.locator(".grid tr:focus-within th").innerText()).toBe("toy__gamma-8");

      await page.goto(addressOf("run-3", "/toy__beta-1.html"));
      for (const round of [2, 35])
        await page.locator(`[data-side=right] [data-part="${round}"] > summary`).click();
      await expect.poll(() => page.url()).toContain("at=right:35");
      const shared = await open({ address: page.url(), viewport: { width, height: 400 } });
      expect(await focusIn(shared)).toMatch(/^35/);
      for (const _ of upTo(14)) {
        await shared.keyboard.press("Shift+Tab");
        expect(await focusIn(shared)).not.toBe("covered");
      }
      const scrolled = () => shared.evaluate(() => scrollY);
      const before = await scrolled();
      await shared.focus("#back");
      expect(await scrolled()).toBe(before);
    },
  );

  it("has the methods one click away, at an address of their own", async () => {
    const page = await open({ address: addressOf("run-3") });
    await page.click('[id="figures/methods"] summary');
    await page.reload();
    expect(await page.locator('[id="figures/methods"] p').first().isVisible()).toBe(true);
  });

  it("says what its signs mean, for unfinished, imported and retrieval runs too", async () => {
    const page = await open({ address: addressOf("messy") });
    expect(await page.locator("main").innerText()).toMatch(/Begun on 2026-01-01.*to finish 2 trials/s);
    expect(await page.locator(".key span").allInnerTexts()).toEqual([
      "✗ unresolved",
      "! error",
      "… no verdict yet",
      "● the list held a gold file",
      "∅ the list was empty",
      "⚑ flagged",
      "0/2 resolved in 0 of 2 repeats",
      "10r rounds",
      "1.00K net tokens per trial",
      "blank not run",
    ]);
    for (const [filter, id] of Object.entries({
      errors: "gamma-2",
      pending: "alpha-3",
      unsteady: "beta-1",
      flagged: "beta-4",
    })) {
      await page.selectOption("[name=show]", filter);
      expect(await idsIn(page)).toEqual([`toy__${id}`]);
    }
    await page.goto(addressOf("messy", "/toy__beta-4.html#right=agreeing&right-repeat=1"));
    await page.getByText("the same episode as none").waitFor();
    await page.getByText("The retriever returned an empty list").waitFor();
    for (const [run, said] of Object.entries({ lists: "retrieval only", imported: "imported" })) {
      await page.goto(addressOf(run));
      await page.click(".grid td a");
      expect(await page.locator(".facts").innerText()).toContain(said);
    }
  });
});
