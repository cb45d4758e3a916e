import type { Spec } from "../../io/spec.ts";
import type { ModelSettings } from "../../models/connect.ts";
import type { Sampling } from "../../records/run.ts";
import type { SandboxSettings } from "../sandbox/open.ts";

/** The limits on one trial. They are part of the setup. */
export type Limits = {
  readonly max_rounds: number;
  readonly max_tokens: number | null;
  /** For the agent's own work. Waiting for the model does not count. */
  readonly trial_seconds: number;
  readonly command_seconds: number;
  readonly memory_gb: number;
  readonly max_processes: number;
  /** For the eval script. */
  readonly test_seconds: number;
};

export const DEFAULT_LIMITS: Limits = {
  max_rounds: 100,
  max_tokens: null,
  trial_seconds: 3600,
  command_seconds: 300,
  memory_gb: 4,
  max_processes: 2048,
  test_seconds: 1800,
};

/** What is to be measured. It is plain JSON with no address or key, so a worker can be sent it. */
export interface Experiment {
  /** As `--agent` takes it. */
  readonly agent: string;
  readonly arms: readonly Spec[];
  readonly sampling: Sampling;
  readonly modelRevision: string | null;
  readonly limits: Limits;
  readonly seed: number;
  /** `empty` runs a trial whose retriever failed with no context, and flags it. */
  readonly onRetrieverError: "error" | "empty";
}

/** What differs from machine to machine, and changes no result. */
export interface MachineSettings extends ModelSettings, SandboxSettings {
  /** How many agents, and how many gradings, run at once. */
  readonly concurrency?: number;
  readonly gradeConcurrency?: number;
}
