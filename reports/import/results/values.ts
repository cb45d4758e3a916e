import { sum } from "es-toolkit/math/sum";
import { z } from "zod";

// Cells as spreadsheets and scripts write them.

const YES =
  /^(true|t|yes|y|1([.,]0+)?|resolved|pass(ed)?|solved|success|correct|wahr|ja|vrai|oui|verdadero|s[ií]|[✓✔✅])$/i;
const NO =
  /^(false|f|no|n|0([.,]0+)?|unresolved|not resolved|fail(ed|ure)?|unsolved|incorrect|falsch|nein|faux|non|falso|[✗✘❌])$/i;
const BLANK = /^(|-|[–—]|#?n\/?a|nan|null|none|\\n)$/i;

/** A blank is unknown. */
export const YesOrNo = z.unknown().transform((value, context) => {
  const text = String(value ?? "").trim();
  if (BLANK.test(text) || /^(unknown|pending|\?)$/i.test(text)) return null;
  if (YES.test(text) || NO.test(text)) return YES.test(text);
  context.addIssue(`expected true or false (or yes or no, 1 or 0), not "${text}"`);
  return z.NEVER;
});

export const Outcome = z.unknown().transform((value, context) => {
  if (/^\s*error\s*$/i.test(String(value))) return "error" as const;
  const { data = null, error } = YesOrNo.safeParse(value);
  if (error) context.addIssue(error.issues[0]?.message ?? "");
  return data;
});

export const Label = z.unknown().transform(
  (value) =>
    String(value ?? "")
      .trim()
      .normalize() || undefined,
);

const Listed = z.array(z.union([z.string(), z.object({ path: z.string() }).transform(({ path }) => path)]));

/** A list, or a cell that holds one: as JSON or Python writes it, or with commas, semicolons or lines between paths. */
export const Paths = z.unknown().transform((value) => {
  if (typeof value !== "string") return Listed.safeParse(value).data;
  // A count of files is no list.
  if (/^\s*\d+\s*$/.test(value)) return undefined;
  const parts = value.replace(/^\s*\[|\]\s*$/g, "").split(/[,;|\n]/.test(value) ? /[,;|\n]/ : /\s/);
  return parts.map((part) => part.trim().replace(/^["']|["']$/g, "")).filter((path) => !BLANK.test(path));
});

/** Where the comma is the decimal mark, spreadsheets separate cells with semicolons and thousands with points. */
export type ThousandsMark = "," | ".";

/** A whole number, or a list of them (one for each call) to add up. A blank is unknown. */
export function countIn(thousands: ThousandsMark): z.ZodType<number | null> {
  return z.unknown().transform((value, context) => {
    const parts = [value]
      .flat()
      .map((part) => (typeof part === "number" ? part : numberIn(String(part ?? "").trim(), thousands)));
    const known = parts.filter((part) => part !== null);
    if (!known.every((part) => Number.isSafeInteger(part) && part >= 0)) {
      context.addIssue(`expected a whole number with no separators, not "${value}"`);
      return z.NEVER;
    }
    return known.length === 0 || known.length < parts.length ? null : sum(known);
  });
}

/** An amount of money, with or without its sign, or a list of them to add up. Null for a blank, NaN if unreadable. */
export function costOf(value: unknown, thousands: ThousandsMark): number | null {
  const texts = [value].flat().map((part) => String(part ?? "").replace(/USD?|[$€£\s]/g, ""));
  if (texts.length === 0 || texts.some((text) => BLANK.test(text))) return null;
  // Such as 1.234 among semicolons. A trial may well cost about one, or about a thousand.
  const ambiguous = texts.some((text) => /^[1-9]\d{0,2}([.,])\d{3}$/.exec(text)?.[1] === thousands);
  const parts = texts.map((text) => Number(text.replace(/[.,](?=.*[.,])/g, "").replace(",", ".")));
  return !ambiguous && parts.every((part) => part >= 0 && Number.isFinite(part)) ? sum(parts) : Number.NaN;
}

function numberIn(text: string, thousands: ThousandsMark): number | null {
  if (BLANK.test(text)) return null;
  // Two groups, or a mark that is never a decimal one, can only be thousands. One group goes by the file.
  const grouped = /^[1-9]\d{0,2}([,.\s'’_])\d{3}((?:\1\d{3})*)((?!\1)[.,]0+)?$/.exec(text);
  const [, mark = "", moreGroups, decimals = ""] = grouped ?? [];
  if (grouped && (moreGroups || decimals || mark === thousands || !",.".includes(mark))) {
    return Number(text.slice(0, text.length - decimals.length).replaceAll(mark, ""));
  }
  // What is left of that shape, such as 12.000 in a file with commas, could be either.
  return !grouped && /^\+?\d+([.,]\d+)?(e\+?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
}
