/**
 * Something that the user can fix: a flag, a file, a key, an address. The message names the cause and the
 * remedy. The command line prints it with no stack trace and exits with code 2.
 */
export class InputError extends Error {
  override readonly name: string = "InputError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failure, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}

/** A service that every trial needs has stayed down. The run stops with its state intact, and exit code 1. */
export class OutageError extends Error {
  override readonly name = "OutageError";
}

/** Whether a fault would hit every later trial too, so that trying them would only burn through the queue. */
export function stopsTheRun(error: unknown): boolean {
  return error instanceof InputError || error instanceof OutageError || codeOf(error) === "ENOSPC";
}
