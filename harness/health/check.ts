import { messageOf } from "../../io/errors.ts";

/** One finding about this machine. `fail` means that a run would not work, and `warn` that it might disappoint. */
export interface Check {
  readonly name: string;
  readonly status: "ok" | "warn" | "fail" | "skip";
  /** What was found and, unless all is well, the remedy. */
  readonly detail: string;
}

export type Finding = Omit<Check, "name">;

/** A check that throws has failed. It never keeps the others from running. */
export async function check(name: string, look: () => Promise<Finding>): Promise<Check> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    return { name, status: "fail", detail: messageOf(error) };
  }
}
