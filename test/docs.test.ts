import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, test } from "vitest";
import { limitsOf } from "../cli/flags/run.ts";
import { samplingOf } from "../cli/flags/shared.ts";
import { buildProgram } from "../cli/program.ts";
import { loadAgent } from "../harness/agents/table.ts";
import { runConfig } from "../harness/runner/config.ts";
import { packageFile } from "../io/package.ts";
import { parseSpecs } from "../io/spec.ts";
import { BASELINE } from "../records/arm.ts";
import { renderReports } from "../reports/render.ts";
import { buildReport } from "../reports/report.ts";
import { checkArms } from "../retrievers/arm/options.ts";
import { readStudy } from "../simulation/studies.ts";
import { dataFile, describeWithData } from "./support/files.ts";

const DOCS = readdirSync(packageFile("docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const MANUAL = ["README.md", ...DOCS];
const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

const read = (page) => readFileSync(packageFile(page), "utf8");
const proseOf = (page) => read(page).replace(FENCE, "");
const blocksOf = (page, language) =>
  [...read(page).matchAll(FENCE)].filter((block) => block[1] === language).map((block) => block[2]);

/** The arguments of each `bench` in a script, as a shell would pass them. Variables and substitutions become 1. */
function commandsIn(script) {
  const lines = script.replaceAll("\\\n", " ").split("\n");
  return lines.flatMap((line) => {
    const words = line.replace(/\$\(.*\)|\$\w+/g, "1").match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
    const commands = [];
    let args = null;
    for (const word of words) {
      if (word.startsWith("#")) break;
      if (/^(\||&&|>>?)$/.test(word)) args = null;
      else if (args) args.push(word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
      else if (word === "bench") {
        args = [];
        commands.push(args);
      }
    }
    return commands;
  });
}

/** Checks the arguments as their command does before it starts work. */
async function parse(args) {
  const program = await buildProgram();
  for (const command of program.commands) {
    command.configureOutput({ writeErr: () => {} }).allowExcessArguments(false);
    command.action(async () => {
      const flags = command.opts();
      if (command.name() === "run")
        runConfig({ ...flags, sampling: samplingOf(flags), limits: limitsOf(flags) });
      if (flags.agent) await loadAgent(flags.agent);
      await checkArms((flags.retriever ?? []).flatMap((arms) => parseSpecs(arms, BASELINE)));
    });
  }
  await program.parseAsync(args, { from: "user" });
}

const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)/g)].map((link) => link[1]).filter((to) => !/^https?:/.test(to));

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every command and flag is documented, and a command's own flags on a page that names it", async () => {
  const { commands } = await buildProgram();
  const flagsOf = ({ options }) => options.flatMap(({ long, short }) => (short ? [long, short] : [long]));
  const pages = MANUAL.map(read);
  const missing = commands.flatMap((command) => {
    const name = `bench ${command.name()}`;
    const own = command.name() === "run" ? pages : pages.filter((page) => page.includes(name));
    const isShared = (flag) => commands.some((other) => other !== command && flagsOf(other).includes(flag));
    const isOn = (flag) => (page) => new RegExp(`${flag}(?![\\w-])`).test(page);
    return flagsOf(command)
      .filter((flag) => own.length === 0 || !(isShared(flag) ? pages : own).some(isOn(flag)))
      .map((flag) => `${name} ${flag}`);
  });
  expect(missing).toEqual([]);
});

describe("a command", () => {
  const commands = MANUAL.flatMap((page) =>
    blocksOf(page, "sh")
      .flatMap(commandsIn)
      .map((args) => [page, args]),
  );

  it("parses wherever the manual shows one", async () => {
    const refused = [];
    for (const [page, args] of commands)
      await parse(args).catch((error) => refused.push(`${page}: bench ${args.join(" ")}: ${error.message}`));
    expect(refused).toEqual([]);
    expect(commands.length).toBeGreaterThan(50);
  });

  it.each([
    ["bench report --al", /unknown option/],
    ["bench reprot", /too many arguments/],
    ["bench --n none", /--n/],
    ["bench --agent codecat", /no agent/],
    ["cd x && bench retrieve \\\n  --arm 'bm25:kk=5' # why", /no option "kk"/],
  ])("with a mistake would be noticed: %s", async (script, message) => {
    await expect(parse(commandsIn(script)[0])).rejects.toThrow(message);
  });
});

test("every relative link leads to a file, and to a heading in it", () => {
  const broken = [...MANUAL, "CHANGELOG.md"].flatMap((page) =>
    linksOf(page)
      .filter((link) => {
        const [path, anchor] = link.split("#");
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(packageFile(target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("every source file that the page on development names is there", () => {
  const paths = proseOf("docs/development.md").match(/(?<=`)[\w-]+\/[\w/.-]*(?=`)/g);
  const isThere = (path) =>
    path === "dist/" || existsSync(packageFile(path)) || existsSync(packageFile(`harness/${path}`));
  expect(paths.filter((path) => !isThere(path))).toEqual([]);
});

test("the README links to every page", () => {
  expect(linksOf("README.md")).toEqual(expect.arrayContaining(DOCS));
});

describeWithData("on the published study", () => {
  it("the report says what the README shows", () => {
    const printed = renderReports([buildReport(readStudy(dataFile("studies/dasein.jsonl")))]);
    for (const paragraph of blocksOf("README.md", "text")[0].trimEnd().split("\n\n"))
      expect(printed).toContain(paragraph);
  });
});
