import { kebabCase } from "es-toolkit/string/kebabCase";
import { z } from "zod";
import { InputError } from "./errors.ts";

// The parts of which the schemas of options are built. An option has the name of its flag, in camel case.

export function wholeNumber(least: number): z.ZodInt {
  return z.int(`expected a whole number, ${least} or more`).min(least);
}

export function numberFrom(least: number, most = Infinity): z.ZodNumber {
  const range = most === Infinity ? `${least} or more` : `from ${least} to ${most}`;
  return z.number(`expected a number, ${range}`).min(least).max(most);
}

/** For a limit that a program may lift by giving `Infinity`. */
export function orInfinity(schema: z.ZodNumber): z.ZodType<number, number> {
  return z.union([schema, z.literal(Infinity)], { error: ({ errors }) => errors[0]?.[0]?.message });
}

export function callback<F>(): z.ZodType<F, F> {
  return z.custom<F>((value) => typeof value === "function", "expected a function");
}

/** The options with their defaults filled in. `flags` names the flags of those that are kept in groups. */
export function parseOptions<T>(
  schema: z.ZodType<T>,
  options: unknown,
  flags: Readonly<Record<string, Record<string, string>>> = {},
): T {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message, input }) => {
    if (path.length === 0) return message;
    const [name = "", inner = ""] = path.map(String);
    const flag = `--${kebabCase(flags[name]?.[inner] ?? name)}`;
    const got = typeof input === "object" || input === undefined ? "" : `, but got ${JSON.stringify(input)}`;
    return `${flag}: ${message.replace(/^Invalid (input|option): /, "")}${got}.`;
  });
  throw new InputError([...new Set(problems)].join("\n"));
}
