import { UnresolvedReason } from "../../records/trial.ts";
import { groupBy } from "../../stats/arms.ts";
import { type Column, type Document, list, section, table } from "../formats/document.ts";

/** What `bench grade` knows of one model on one instance. */
interface GradedPatch {
  readonly model: string;
  readonly instance_id: string;
  readonly resolved: boolean;
  readonly reason: UnresolvedReason | null;
  readonly error: string | null;
  readonly flags: readonly string[];
}

const NAMED_PER_FLAG = 5;

/** A line for each model, then the flags and the faults. */
export function gradingDocument(rows: readonly GradedPatch[]): Document {
  const models = [...groupBy(rows, ({ model }) => model).values()];
  const flags = [...new Set(rows.flatMap((row) => row.flags))].sort();
  const nameOf = (row: GradedPatch): string =>
    models.length > 1 ? `${row.model}/${row.instance_id}` : row.instance_id;
  const counted = (title: string, holds: (row: GradedPatch) => boolean): Column<GradedPatch[]>[] =>
    rows.some(holds) ? [[title, (own) => String(own.filter(holds).length)]] : [];
  const unflagged: Column<GradedPatch[]> = [
    "Without\nflagged",
    (own) => rate(own.filter((row) => !row.flags.length)),
  ];
  const flagLine = (flag: string): string => {
    const flagged = rows.filter((row) => row.flags.includes(flag));
    const resolved = flagged.filter((row) => row.resolved).length;
    const names = flagged.slice(0, NAMED_PER_FLAG).map(nameOf).join(", ");
    return `${flag} on ${flagged.length} (${resolved} resolved): ${names}${flagged.length > NAMED_PER_FLAG ? ", ..." : ""}`;
  };
  return [
    ...table(
      models,
      [["Model", (own) => own[0]?.model ?? ""]],
      [
        ["Resolved", rate],
        ...(flags.length ? [unflagged] : []),
        ...UnresolvedReason.options.flatMap((reason) =>
          counted(reason.replace("_", "\n").replace("_", " "), (row) => row.reason === reason),
        ),
        ...counted("error", (row) => row.error !== null),
      ],
    ),
    ...section("Flags, which change no verdict", list(flags.map(flagLine))),
    ...section(
      "Not graded, through no fault of the patch",
      list(rows.flatMap((row) => (row.error === null ? [] : `${nameOf(row)}: ${row.error}`))),
    ),
  ];
}

function rate(rows: readonly GradedPatch[]): string {
  const resolved = rows.filter((row) => row.resolved).length;
  return rows.length ? `${resolved}/${rows.length} (${((100 * resolved) / rows.length).toFixed(1)}%)` : "0/0";
}
