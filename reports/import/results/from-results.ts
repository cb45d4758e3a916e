import { difference } from "es-toolkit/array/difference";
import { uniq } from "es-toolkit/array/uniq";
import type { Dataset } from "../../../instances/datasets/dataset.ts";
import { InputError } from "../../../io/errors.ts";
import { counted, listSome } from "../../formats/numbers.ts";
import type { ImportRequest, Source } from "../source.ts";
import { factsFor, trialOf } from "../trial.ts";
import { parseColumns } from "./columns.ts";
import { type Lists, rowsOfLists, wasSubmitted } from "./lists.ts";
import { type ResultsFile, readResults } from "./read.ts";
import type { ImportedRow } from "./table.ts";

/** The trials of a table, or of lists of ids. */
export async function fromResults(request: ImportRequest): Promise<Source> {
  const { path, notify } = request;
  const read = await readResults(path, { columns: parseColumns(request.column ?? []), notify });
  const named = read.kind === "table" ? uniq(read.rows.map(({ id }) => id)) : read.named;
  const dataset = await datasetFor(read, named, request);
  const known = new Map(dataset?.instances.map((instance) => [instance.task.instance_id, instance]));
  const rows =
    read.kind === "table" ? read.rows : countedRows(read, dataset ? [...known.keys()] : named, request);
  if (rows.length === 0)
    throw new InputError(`${path} names no submitted instance. Leave out --submitted-only.`);
  if (!dataset && rows.some(({ files }) => files?.length))
    notify(`The file lists of ${path} are left out. To score them against the gold files, give --dataset.`);
  const incoming = rows.map((row) => ({
    arm: row.arm,
    trial: trialOf(row, factsFor(row.id, known.get(row.id))),
  }));
  return { dataset: dataset?.name, incoming, skipped: [] };
}

const VERIFIED_SIZE = 500;

/** The one that was given, or for lists of ids Verified. A report that names all its instances can do without. */
async function datasetFor(
  read: ResultsFile,
  named: readonly string[],
  request: ImportRequest,
): Promise<Dataset | undefined> {
  const canDoWithout =
    request.dataset === undefined && (read.kind === "table" || read.total === named.length);
  if (canDoWithout && (read.kind === "table" || read.total !== VERIFIED_SIZE)) return undefined;
  const dataset = await request.loadDataset(request.dataset ?? "verified");
  const ids = dataset.instances.map(({ task }) => task.instance_id);
  const strangers = difference(named, ids);
  if (strangers.length === 0) return dataset;
  if (canDoWithout) return undefined;
  throw new InputError(
    `${request.path} has ${counted(strangers.length, "instance")} that ${dataset.name} does not: ${listSome(strangers, 3)}. Give --dataset the set that it was run on.`,
  );
}

/** As on the leaderboard, every instance of the data set counts, submitted or not. */
function countedRows(
  lists: Lists,
  all: readonly string[],
  { path, dataset, submittedOnly, notify }: ImportRequest,
): ImportedRow[] {
  const submitted = all.filter((id) => wasSubmitted(lists, id));
  if (submittedOnly) return rowsOfLists(lists, submitted);
  if (dataset === undefined && (lists.total ?? all.length) !== all.length) {
    throw new InputError(
      `${path} is a report on ${lists.total} instances, not the ${all.length} of Verified. Give --dataset the set that it was run on, or give --submitted-only.`,
    );
  }
  if (submitted.length < all.length) {
    notify(
      `${path} has no submission for ${all.length - submitted.length} of ${all.length} instances. They count as unresolved; --submitted-only leaves them out.`,
    );
  }
  return rowsOfLists(lists, all);
}
