import type { Process } from "./sandbox.ts";

/** The little that differs between a container and a local folder. The rest of a sandbox is built on it. */
export interface Backend {
  readonly imageDigest: string | null;
  readonly scratch: string;
  /** As commands and their output spell it. */
  readonly workdir: string;
  /** Whether the working folder came with a repository. */
  readonly hasRepository: boolean;
  /** Starts a process as the leader of its own process group. */
  spawn(argv: readonly string[]): Promise<Process>;
  terminal(argv: readonly string[]): Promise<number>;
  /** A negative target is a process group. One that is already gone is no failure. */
  signal(name: "INT" | "KILL" | "USR1", targets: readonly number[]): Promise<void>;
  killAll(): Promise<void>;
  connect?(): Promise<void>;
  close(): Promise<void>;
  /** Turn the instance's working folder into the real one, and back. */
  mapPaths(text: string): string;
  unmapPaths(output: Buffer): Buffer;
}
