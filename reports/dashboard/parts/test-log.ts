import { uniq } from "es-toolkit/array/uniq";
import { END_MARKER, START_MARKER } from "../../../instances/datasets/eval-script.ts";
import { linesOf } from "../../formats/logs.ts";
import { counted } from "../../formats/numbers.ts";
import { block, fold, LONGEST } from "../blocks.ts";
import { type Html, html } from "../html.ts";

/** How the common test runners name a test that failed. It only picks lines to show: no verdict rests on it. */
const FAILURE =
  /^\s*(?:FAIL(?:ED)?|ERROR|--- FAIL|not ok|[✕✗])[:\s]| \.\.\. (?:FAIL(?:ED)?|ERROR)$|^test_\S+ [FE](?: +\[FAIL\])?$/;
/** Django prints its totals before its migrations, so they are not always among the last lines. */
const TOTALS = /^Ran \d+ tests? in |^OK(?: \(|$)|^FAILED \(|^=.* \d+ (?:passed|failed)/;
const MOST_FAILURES = 30;
const LAST_LINES = 8;

/** A log's results first, and the whole of it after them. Installing can print thousands of lines before a test runs. */
export function testLog(log: string): Html {
  const [start, end] = [log.indexOf(START_MARKER), log.lastIndexOf(END_MARKER)];
  const from = start < 0 ? 0 : log.indexOf("\n", start) + 1;
  const to = end > from ? log.lastIndexOf("\n", end) + 1 : log.length;
  const lines = linesOf(log.slice(from, to)).filter((line) => line.trim());
  const earlier = uniq(lines.slice(0, -LAST_LINES).filter((line) => TOTALS.test(line) || FAILURE.test(line)));
  const totals = earlier.filter((line) => TOTALS.test(line)).slice(-LAST_LINES);
  const failures = earlier.filter((line) => !TOTALS.test(line));
  const excerpt = [
    ...totals,
    ...failures.slice(0, MOST_FAILURES),
    ...(failures.length > MOST_FAILURES
      ? [`[${counted(failures.length - MOST_FAILURES, "more line")} like these]`]
      : []),
    ...(totals.length + failures.length > 0 ? [""] : []),
    ...lines.slice(-LAST_LINES),
  ];
  return html`<p class="said quiet">The lines that report results, then the last lines that the tests printed:</p>
    <div class="results">${block(excerpt.join("\n"))}</div>
    ${fold("output", "All that the tests printed", block(log.slice(from, to), LONGEST.file))}
    ${from > 0 && fold("set-up", "Before the tests", block(log.slice(0, from)))}
    ${to < log.length && fold("clean-up", "After the tests", block(log.slice(to)))}`;
}
