import type { Trial } from "../../records/trial.ts";
import { linesOf } from "../formats/logs.ts";

// These patterns only pick lines to show. No verdict rests on them.

export interface FailedTest {
  readonly name: string;
  /** The line of the log that says what went wrong, if one is found. */
  readonly error: string | null;
}

/** How pytest, SymPy, unittest, Go, Rust, Jest and TAP begin what they say of one test's failure. */
const HEADING =
  /^\s*(?:_+ (.+?) _+$|(?:FAIL|ERROR): (.+)|--- FAIL: (\S+)|---- (\S+) stdout ----|● (.+)|not ok \d+ (?:- )?(.+))/;
/** pytest's summary, which may have the error beside the name. */
const SUMMARY = /^(?:FAILED|ERROR) (?!\()(\S+)(?: - (.+))?/;
const END = /^={5,}|^Ran \d+ tests? in |^>>>>> |^\+ /;
const EXCEPTION =
  /^(?:E\s+)?((?:\w+\.)*\w*(?:Error|Exception|Warning|Failed|DoesNotExist)\b.*)|^E\s+(assert .*)/;
const LONGEST_LINE = 2000;
const LONGEST_ERROR = 300;

/** The hidden tests that a trial failed, each with its error. Trials from before 0.3 do not name them, so their log does. */
export function failedTests({ grading, outcome }: Trial, log: string): FailedTest[] {
  if (outcome !== "unresolved") return [];
  const reported = failuresIn(log);
  if (!grading?.failed_tests) return reported;
  return grading.failed_tests.map((name) => {
    const own = reported.filter((failure) => failure.error && areOneTest(failure.name, name));
    return { name, error: (own.find((failure) => failure.name === name) ?? own[0])?.error ?? null };
  });
}

function failuresIn(log: string): FailedTest[] {
  const sections = new Map<string, string[]>();
  let lines: string[] | undefined;
  for (const whole of linesOf(log)) {
    const line = whole.slice(0, LONGEST_LINE);
    const summary = SUMMARY.exec(line);
    const name = summary?.[1] ?? HEADING.exec(line)?.slice(1).find(Boolean);
    if (name && /\w/.test(name.replaceAll("_", ""))) {
      lines = sections.get(name) ?? [];
      sections.set(name, lines);
      // pytest cuts the message to the terminal's width, and then the test's own section has all of it.
      const message = summary?.[2];
      if (message && !message.endsWith("...")) lines.push(message);
      if (summary) lines = undefined;
    } else if (END.test(line)) lines = undefined;
    else if (lines && /\w/.test(line)) lines.push(line.trim());
  }
  return [...sections].map(([name, said]) => ({ name, error: errorIn(said) }));
}

/** The last exception, since a traceback ends in its cause. Other languages state the failure first. */
function errorIn(lines: readonly string[]): string | null {
  const exception = lines.flatMap((line) => EXCEPTION.exec(line)?.slice(1).find(Boolean) ?? []).at(-1);
  return (exception ?? lines[0])?.slice(0, LONGEST_ERROR) ?? null;
}

/** One runner may call a test `tests/a.py::Case::test_b` here and `Case.test_b` there. */
function areOneTest(...names: [string, string]): boolean {
  const [a = "", b = ""] = names.map((name) => `.${name.replace(/::?/g, ".").replace(/\) [[(].*/, ")")}`);
  return a.endsWith(b) || b.endsWith(a);
}
