import { posix } from "node:path";
import { z } from "zod";
import { tryJson } from "../../io/read/json.ts";
import { withoutThinking } from "../../models/messages.ts";
import { LineRange } from "../../records/trial.ts";

/** What the model named: distinct files, best first, and any line ranges. They may not exist. */
export interface Answer {
  readonly files: readonly string[];
  readonly line_ranges: readonly LineRange[];
}

const Written = z.object({ files: z.array(z.string()), line_ranges: z.array(z.unknown()).catch([]) });

/** The last `<answer>` of a reply, or null if that is not JSON with a list of files. A bad range is dropped. */
export function parseAnswer(content: string): Answer | null {
  // A draft inside the model's reasoning is no answer.
  const said = withoutThinking(content);
  const end = said.lastIndexOf("</answer>");
  const start = said.lastIndexOf("<answer>", end);
  if (start < 0 || end < start) return null;
  const inside = said.slice(start, end);
  // From brace to brace, which passes over a code fence.
  const written = tryJson(Written, inside.slice(inside.indexOf("{"), inside.lastIndexOf("}") + 1));
  if (!written) return null;
  return {
    files: [...new Set(written.files.filter((path) => path.trim()).map(tidy))],
    line_ranges: written.line_ranges.flatMap((entry) => {
      const range = LineRange.safeParse(entry).data;
      return range && range.start_line <= range.end_line ? [{ ...range, path: tidy(range.path) }] : [];
    }),
  };
}

function tidy(path: string): string {
  return posix.normalize(path.trim());
}
