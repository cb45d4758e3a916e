// What `lenient=true` forgives. Small models often have the right answer and get its form wrong.

import { type Edit, editsIn, type Files } from "./edits.ts";

/** The one path that a name stands for once its missing folders are put back. Otherwise the name as it came. */
export function completePath(name: string, paths: readonly string[]): string {
  if (paths.includes(name)) return name;
  const endInIt = paths.filter((path) => path.endsWith(`/${name}`));
  const [only, ...others] = endInIt.length ? endInIt : paths.filter((path) => skipsFolders(name, path));
  return only !== undefined && others.length === 0 ? only : name;
}

function skipsFolders(name: string, path: string): boolean {
  const left = name.split("/");
  if (!path.endsWith(`/${left.at(-1)}`)) return false;
  for (const part of path.split("/")) if (part === left[0]) left.shift();
  return left.length === 0;
}

/** A reply's edits, even if they have no code fence, a shortened or made-up path, or the wrong indentation throughout. */
export function lenientEditsIn(reply: string, shown: Files): Edit[] {
  return editsIn(reply, { needsFence: false }).map((edit) => {
    const named = completePath(edit.path, [...shown.keys()]);
    // An edit for a file that was never shown goes to the one shown file that it fits.
    const [only, ...others] = [...shown]
      .filter(([path]) => path === named || !shown.has(named))
      .map(([path, text]) => withinLine(text, indentedAsIn(text, { ...edit, path })))
      .filter(({ path, search }) => shown.get(path)?.includes(search));
    return only && others.length === 0 ? only : { ...edit, path: named };
  });
}

/** Takes the indentation off an edit that quotes part of a line as a whole one, if the file has that part once. */
function withinLine(text: string, edit: Edit): Edit {
  if (text.includes(edit.search) || `${edit.search}${edit.replace}`.includes("\n")) return edit;
  const search = edit.search.trim();
  return text.split(search).length === 2 ? { ...edit, search, replace: edit.replace.trim() } : edit;
}

/** Moves both sides of an edit by the same amount, if there is exactly one depth at which the file has its lines. */
function indentedAsIn(text: string, edit: Edit): Edit {
  const written = /^[ \t]*(?=\S)/m.exec(edit.search)?.[0] ?? "";
  const move = (lines: string, margin: string): string =>
    lines.replace(new RegExp(`^${written}(?=.*\\S)`, "gm"), margin);
  const [only, ...others] = [...new Set(text.match(/^[ \t]*(?=\S)/gm))].filter((margin) =>
    `\n${text}`.includes(`\n${move(edit.search, margin)}`),
  );
  if (only === undefined || others.length > 0) return edit;
  return { ...edit, search: move(edit.search, only), replace: move(edit.replace, only) };
}
