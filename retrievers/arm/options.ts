import { pick } from "es-toolkit/object/pick";
import { isEqual } from "es-toolkit/predicate/isEqual";
import { z } from "zod";
import { InputError } from "../../io/errors.ts";
import { withoutKeys } from "../../io/secrets.ts";
import { checkOptions, formatSpec, type Spec } from "../../io/spec.ts";
import { didYouMean } from "../../io/suggest.ts";
import { BASELINE, Change } from "../../records/arm.ts";
import { type ArmObject, objectKind } from "../custom/object.ts";
import type { Options, RetrieverKind } from "../retriever.ts";
import { RETRIEVERS } from "../table.ts";
import type { Injection } from "./context.ts";

/** An arm as it was asked for, with its options checked and its defaults filled in. */
export interface CheckedArm {
  readonly spec: Spec;
  readonly kind: RetrieverKind;
  /** What the kind is opened with. */
  readonly own: Partial<Options>;
  readonly injection: Injection;
  /** Those that can change a result. */
  readonly options: Options;
  /** Its changes to the agent's setup, as they were written. The runner checks and applies them. */
  readonly changes: Options;
  readonly canonical: string;
  readonly label: string;
}

/** Each distinct arm once, in the order given. */
export async function checkArms(specs: readonly (Spec | ArmObject)[]): Promise<CheckedArm[]> {
  const arms = new Map<string, CheckedArm>();
  for (const given of specs) {
    const [spec, kind] = "retriever" in given ? objectKind(given) : [given, await kindNamed(given.name)];
    for (const options of kind.expand?.(spec.options) ?? [spec.options]) {
      const arm = check({ name: spec.name.toLowerCase(), options }, kind);
      const earlier = arms.get(arm.label) ?? arm;
      if (
        earlier.canonical !== arm.canonical ||
        earlier.kind !== kind ||
        !isEqual(earlier.changes, arm.changes)
      ) {
        throw new InputError(`Two arms are labelled "${arm.label}". Give each its own label.`);
      }
      arms.set(arm.label, arm);
    }
  }
  return [...arms.values()];
}

async function kindNamed(written: string): Promise<RetrieverKind> {
  const name = written.toLowerCase();
  const names = Object.keys(RETRIEVERS);
  const kind = names.includes(name) ? await RETRIEVERS[name]?.() : undefined;
  if (kind) return kind;
  const hint = didYouMean(name, names);
  throw new InputError(`There is no retriever "${name}".${hint} Choose from: ${names.join(", ")}.`);
}

const CHANGES: string[] = [...Change.options, "prices"];

function check(spec: Spec, kind: RetrieverKind): CheckedArm {
  // A tool's result may be as long as the output of one of the agent's commands.
  const budgetByDefault = spec.options.inject === "tool" ? 30_000 : 8000;
  // The options that every arm takes.
  const shared = z.object({
    label: z.coerce.string().trim().min(1).max(200).optional(),
    inject: z.enum(["paths", "ranges", "snippets", "text", "tool"]).default(kind.inject ?? "paths"),
    budget: z.coerce.number().int().positive().default(budgetByDefault),
    steer: z.string().trim().min(1).optional(),
  });
  const own = checkOptions(spec, kind.options, [...Object.keys(shared.shape), ...CHANGES]);
  const { label, inject, budget, steer } = checkOptions(spec, shared, [
    ...Object.keys(kind.options.shape),
    ...CHANGES,
  ]);
  const budgeted = inject !== "paths" && inject !== "ranges";
  const refuse = (problem: string): never => {
    throw new InputError(`${formatSpec(spec)}: ${problem}.`);
  };
  if (!budgeted && "budget" in spec.options)
    refuse("budget needs inject=snippets, inject=text or inject=tool");
  if (steer && inject !== "tool") refuse("steer is advice on the use of a tool, so it needs inject=tool");
  if (inject === "tool" && kind.ignoresQuery) refuse(`${spec.name} takes no query, so it cannot be a tool`);
  const decisive = Object.entries({
    ...own,
    inject,
    budget: budgeted ? budget : undefined,
    steer,
  }).filter(([key, value]) => value !== undefined && !kind.operational?.includes(key));
  const fields: Record<string, z.ZodType> = { ...kind.options.shape, ...shared.shape };
  const chosen = decisive.filter(([key, value]) => fields[key]?.safeParse(undefined).data !== value);
  const changes = pick(spec.options, CHANGES);
  // Prices change no result, so they are no part of a label.
  const { prices, ...named } = { ...Object.fromEntries(chosen), ...changes } as Options;
  const spelled = formatSpec({ name: spec.name, options: named });
  const changesSetup = Object.keys(changes).some((option) => option !== "prices");
  const canonical = changesSetup && spec.name === BASELINE ? spelled.slice(BASELINE.length + 1) : spelled;
  if (label === BASELINE && (spec.name !== BASELINE || changesSetup)) {
    throw new InputError(`${canonical} cannot be labelled "${BASELINE}", which is the baseline's name.`);
  }
  const options = Object.fromEntries(
    decisive.map(([key, value]) => [key, typeof value === "string" ? withoutKeys(value) : value]),
  ) as Options;
  const injection = { inject, budget, steer };
  return { spec, kind, own, injection, options, changes, canonical, label: label ?? canonical };
}
