import { z } from "zod";
import { argumentsOf } from "../../records/trajectory.ts";
import type { LogRecord } from "./reader.ts";

// How the readers read a record. A field that we can do without never spoils a log.

/** Null, as parquet and pydantic write it, is the same as absent. */
export const maybe = <T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> =>
  schema
    .nullish()
    .transform((value) => value ?? undefined)
    .optional();

/** Absent unless it has the expected shape. */
export const lenient = <T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> =>
  schema.optional().catch(undefined).optional();

export const word = lenient(z.string().min(1));

/** A string, nothing, or content parts. */
export const Text = z
  .union([z.string(), z.array(z.object({ text: z.string().nullish() }))])
  .nullish()
  .transform((text) => (Array.isArray(text) ? text.map((part) => part.text ?? "").join("") : (text ?? "")));

/** The same, or nothing if it has another shape. */
export const text = Text.catch("");

/** Arguments that a model got wrong are none, and do not spoil the trajectory. */
export const Arguments = z
  .union([
    z.record(z.string(), z.unknown()),
    z.string().transform((text) => argumentsOf({ arguments: text }) ?? {}),
  ])
  .catch({});

/** A record's list. A complaint names the field that held it. */
export function listIn<T>({ list, listKey }: LogRecord, item: z.ZodType<T>): T[] {
  return z.object({ [listKey]: z.array(item) }).parse({ [listKey]: list })[listKey] ?? [];
}

/** Whether any of a record's list passes a test. */
export function hasItem({ list }: LogRecord, test: (item: Record<string, unknown>) => unknown): boolean {
  return list.some((item) => test(Object(item)));
}
