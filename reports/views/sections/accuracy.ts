import { groupBy } from "../../../stats/arms.ts";
import { type Accuracy, WITHOUT_DOCS } from "../../figures/accuracy.ts";
import { ARM, armTable, type Block, type Column, section, table } from "../../formats/document.ts";
import { changeWithInterval, pValue, range, score } from "../../formats/numbers.ts";
import type { Report } from "../../report.ts";

export function accuracy(report: Report): Block[] {
  const rows = [...groupBy(report.accuracy, ({ arm }) => arm)].map(([arm, own]) => ({ arm, own }));
  const column = (measure: string): Column<{ own: Accuracy[] }> => [
    `${measure} [95%]`,
    ({ own }) => {
      const found = own.find((each) => each.measure === measure);
      return `${score(found?.rate)} ${range(found?.interval, (end) => end.toFixed(2))}`.trim();
    },
  ];
  const withoutDocs = WITHOUT_DOCS.map(([name]) => name);
  const hasDocs = report.accuracy.some(({ measure }) => withoutDocs.includes(measure));
  return section(
    "Accuracy of the lists",
    [["hit@1", "Acc@1"], ["Acc@3", "Acc@5", "Acc@10"], ...(hasDocs ? [withoutDocs] : [])].flatMap(
      (measures) => armTable(rows, measures.map(column)),
    ),
    "hit@1 is how often the first file is gold, and Acc@k how often all the gold files are among the first k." +
      (hasDocs
        ? ' "Without docs" leaves documentation and changelogs out of both the lists and the gold files.'
        : ""),
  );
}

export function accuracyChanges({ accuracy, baseline }: Report): Block[] {
  const changed = accuracy.filter(({ change }) => change);
  const rows = [...groupBy(changed, ({ arm }) => arm).values()].flat();
  return section(
    `Accuracy against ${baseline}`,
    table(
      rows,
      [ARM, ["measure", ({ measure }) => measure]],
      [
        ["change [95%]", ({ change }) => changeWithInterval(change)],
        ["Holm p", ({ change }) => pValue(change?.p_holm)],
      ],
    ),
  );
}
