import { pick } from "es-toolkit/object/pick";
import { InputError } from "../../io/errors.ts";
import { groupBy } from "../../stats/arms.ts";
import { parseColumns } from "./results/columns.ts";
import { rowsOfLists } from "./results/lists.ts";
import { readResults } from "./results/read.ts";
import type { ImportedRow } from "./results/table.ts";
import type { ImportRequest } from "./source.ts";

type Verdict = Pick<ImportedRow, "resolved" | "reason" | "fault" | "files">;

/** The verdicts of an arm's logs of one instance, in the order of their repeats. Undefined if there are none. */
export type VerdictsOf = (id: string, arm: string | undefined) => readonly Verdict[] | undefined;

/** Reads the file that `--verdicts` names. */
export async function openVerdicts(
  path: string,
  { column = [], arm: asked, notify }: ImportRequest,
): Promise<VerdictsOf> {
  const read = await readResults(path, { columns: parseColumns(column), notify });
  const rows = read.kind === "table" ? read.rows : rowsOfLists(read, read.named);
  const arms = groupBy(rows, ({ arm = "" }) => arm);
  const byKey = groupBy(rows, ({ id, arm = "" }) => `${id}/${arms.size > 1 ? arm : ""}`);
  const takenBy = new Map<string, string | undefined>();
  return (id, own) => {
    const arm = arms.size > 1 ? (own ?? asked ?? "") : "";
    if (arms.size > 1 && !arms.has(arm))
      throw new InputError(`${path} has several arms. Name one with --arm: ${[...arms.keys()].join(", ")}.`);
    if (arms.size === 1 && takenBy.has(id) && takenBy.get(id) !== own) {
      throw new InputError(
        `${path} has one verdict for ${id}, and both ${takenBy.get(id)} and ${own} have a log of it. Choose one with --arm.`,
      );
    }
    takenBy.set(id, own);
    const found = byKey.get(`${id}/${arm}`)?.toSorted((a, b) => a.repeat - b.repeat);
    const listed = found ?? (read.kind === "lists" ? rowsOfLists(read, [id]) : undefined);
    return listed?.map((row) => pick(row, ["resolved", "reason", "fault", "files"]));
  };
}
