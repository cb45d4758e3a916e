import type { Instance } from "../../../instances/instance.ts";
import { InputError } from "../../../io/errors.ts";
import { VERSION } from "../../../io/package.ts";
import type { ArmIdentity } from "../../../records/arm.ts";
import { differences, type Setup } from "../../../records/run.ts";
import type { Trial } from "../../../records/trial.ts";
import type { Experiment } from "../options.ts";
import type { Rig } from "../rig.ts";

/** All that a worker needs to join a run. It holds no key, and no address of a model. */
export interface Brief {
  readonly name: string;
  readonly experiment: Experiment;
  readonly terms: Terms;
  /** For the checks that need an image. */
  readonly first: Instance;
  /** The whole data set, if an arm uses the answer. */
  readonly answers: readonly Instance[];
  /** For the workers that have none of their own. */
  readonly imageTemplate?: string;
}

/** What the experiment came to on the coordinator. It must come to the same on a worker. */
interface Terms {
  readonly setup: Setup;
  readonly source: Trial["source"];
  readonly arms: Readonly<Record<string, ArmIdentity>>;
}

export function termsOf({ setup, model, arms }: Rig): Terms {
  return {
    setup,
    source: model?.source ?? "live",
    arms: Object.fromEntries(arms.map(({ identity }) => [identity.label, identity])),
  };
}

/** Comes before all else, since another version's brief may have another shape. */
export function refuseOtherVersion(version: string): void {
  refuse(differences(version, VERSION, "version"), `Install codegrep-bench ${version} here.`);
}

export function refuseOtherTerms({ terms }: Brief, rig: Rig): void {
  refuse(differences(terms, termsOf(rig)), "Give it the run's models, sandbox and retriever files.");
}

function refuse(fields: readonly string[], remedy: string): void {
  if (fields.length === 0) return;
  const list = fields.map((field) => `\n  ${field}`).join("");
  throw new InputError(`This worker differs from the run (run -> worker):${list}\n${remedy}`);
}
