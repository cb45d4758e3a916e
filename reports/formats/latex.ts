import { printable } from "../../io/text.ts";
import type { Block, Document, Table } from "../document.ts";

/** A fragment to `\input` into a document that loads booktabs. */
export function toLatex(document: Document): string {
  return `% Needs \\usepackage{booktabs}.\n\n${document.map(render).join("\n\n")}\n`;
}

function render(block: Block): string {
  switch (block.kind) {
    case "title":
      return `\\section*{${escaped(block.text)}}`;
    case "heading":
      return `\\subsection*{${escaped(block.text)}}`;
    case "text":
      return escaped(block.text);
    case "list":
      return [
        "\\begin{itemize}",
        ...block.items.map((item) => `  \\item ${escaped(item)}`),
        "\\end{itemize}",
      ].join("\n");
    case "table":
      return tabular(block);
  }
}

function tabular({ columns, rows }: Table): string {
  const line = (cells: readonly string[]): string => `  ${cells.map(figure).join(" & ")} \\\\`;
  const titles = columns.map(({ title }) => title.split("\n"));
  const upper = titles.map((lines) => lines.slice(0, -1).join(" "));
  return [
    "\\begin{center}\\footnotesize",
    `\\begin{tabular}{${columns.map(({ align }) => align[0]).join("")}}`,
    "  \\toprule",
    ...(upper.some(Boolean) ? [line(upper)] : []),
    line(titles.map((lines) => lines.at(-1) ?? "")),
    "  \\midrule",
    ...rows.map(line),
    "  \\bottomrule",
    "\\end{tabular}",
    "\\end{center}",
  ].join("\n");
}

/** A hyphen before a number is a minus sign. */
function figure(cell: string): string {
  return escaped(cell).replace(/(?<=^|\s|\{\[\})-(?=\d)/g, () => "$-$");
}

const NAMED: Readonly<Record<string, string>> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "`": "\\textasciigrave{}",
  '"': "\\texttt{\\char34}",
};

function escaped(text: string): string {
  // Braces keep [ and * from being read as arguments of the \\ or \item before them, and -- from joining.
  return printable(text).replace(
    /([&%$#_{}])|[\\~^<>|`"[*]|-(?=-)/g,
    (character, plain) => NAMED[character] ?? (plain ? `\\${character}` : `{${character}}`),
  );
}
