import { uniq } from "es-toolkit/array/uniq";
import { printable } from "../../io/read/text.ts";
import type { TrialKey } from "../../records/trial.ts";
import { armTable, type Block, list, section, table, text } from "../formats/document.ts";
import { compact, counted, listSome, money, UNKNOWN } from "../formats/numbers.ts";
import { toTerminal } from "../formats/terminal.ts";
import type { RunState } from "./state.ts";
import type { TrialDetails } from "./trials.ts";

const WIDTH = 110;
const MOST_TESTS = 10;

export function showState({ run, complete, arms, running, spent, errors }: RunState): string {
  const state = complete
    ? "complete"
    : running.length > 0
      ? "in progress"
      : "incomplete, with no agent at work";
  const some = (count: number): string => (count ? String(count) : UNKNOWN);
  return toTerminal([
    ...text(
      `${run} is ${state}.`,
      spent.tokens > 0 &&
        `It has spent ${compact(spent.tokens)} tokens${spent.cost === null ? "" : `, or ${money(spent.cost)}`}.`,
    ),
    ...armTable(arms, [
      ["resolved", ({ resolved }) => String(resolved)],
      ["unresolved", ({ unresolved }) => String(unresolved)],
      ["errors", ({ errors }) => some(errors)],
      ["to grade", ({ to_grade }) => some(to_grade)],
      ["to run", ({ pending, to_grade }) => some(pending - to_grade)],
    ]),
    ...list(arms.flatMap(({ arm, halted }) => (halted ? [`${arm} was stopped, since ${halted}.`] : []))),
    ...section(
      "Running",
      table(
        running,
        [
          ["instance", ({ instance_id }) => instance_id],
          ["arm", nameOf],
        ],
        [
          ["round", ({ round }) => String(round)],
          ["tokens", ({ tokens }) => compact(tokens)],
        ],
      ),
    ),
    ...section(
      "Errors",
      list(
        errors.map(({ stage, message, trials }) => {
          const ids = listSome(uniq(trials.map(({ instance_id }) => instance_id)), 3);
          return `${counted(trials.length, "trial")} in ${stage} (${ids}): ${clip(message, 3 * WIDTH)}`;
        }),
      ),
    ),
    ...text(`"bench show ${run} INSTANCE" shows an instance's trials.`),
  ]);
}

export function showTrials(trials: readonly TrialDetails[]): string {
  const overview: Block[] = table(
    trials,
    [
      ["arm", nameOf],
      ["outcome", ({ outcome, reason }) => (reason ? `${outcome}, ${spaced(reason)}` : outcome)],
    ],
    [
      ["rounds", ({ rounds }) => (rounds.length ? String(rounds.length) : UNKNOWN)],
      ["tokens", ({ tokens }) => compact(tokens)],
      ["cost", ({ cost }) => money(cost)],
      ["ended as", ({ stop_reason }) => (stop_reason ? spaced(stop_reason) : UNKNOWN), "left"],
    ],
  );
  const isShown = (arm: string | null): boolean => trials.some((trial) => trial.arm === arm);
  return [
    toTerminal(overview).trimEnd(),
    ...trials.map((trial) => showTrial(trial, isShown(trial.shared_with))),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Its lines are not wrapped, so that the patch can be copied. */
function showTrial(trial: TrialDetails, twinIsShown: boolean): string {
  const { outcome, error, files, flags, shared_with, failed_tests, rounds, patch } = trial;
  const more = failed_tests.length - MOST_TESTS;
  const part = (heading: string, lines: readonly string[]): string[] =>
    lines.length ? ["", heading, ...lines] : [];
  const work = [
    ...part("Failed tests:", [
      ...failed_tests
        .slice(0, MOST_TESTS)
        .flatMap(({ name, error }) => [`  ${name}`, ...(error ? [`    ${error}`] : [])]),
      ...(more > 0 ? [`  and ${more} more`] : []),
    ]),
    ...part(
      "Rounds:",
      rounds.map((round, at) => `${String(at + 1).padStart(4)}  ${clip(round, WIDTH - 6)}`),
    ),
    ...(patch === "" ? ["", "The patch is empty."] : part("Patch:", patch?.trimEnd().split("\n") ?? [])),
  ];
  return [
    `== ${nameOf(trial)}: ${outcome}`,
    ...(error ? `Error in ${error.stage}: ${error.message}`.split("\n") : []),
    ...(files.length ? [`Retrieved: ${listSome(files, 10)}`] : []),
    ...(flags.length ? [`Flags: ${flags.join(", ")}`] : []),
    ...(shared_with ? [`It shares the episode of ${shared_with}.`] : []),
    ...(twinIsShown ? [] : work),
  ]
    .map((line) => line.split("\t").map(printable).join("\t"))
    .join("\n");
}

function nameOf({ arm, repeat }: TrialKey): string {
  return repeat > 1 ? `${arm} #${repeat}` : arm;
}

function spaced(word: string): string {
  return word.replaceAll("_", " ");
}

function clip(line: string, width: number): string {
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}
