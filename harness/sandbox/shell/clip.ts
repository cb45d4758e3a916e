import type { CommandResult } from "../sandbox.ts";

export type Clipped = Omit<CommandResult, "exitCode">;

/** Collects any amount of output in bounded memory, by keeping its start and its end. */
export class Clip {
  readonly #half: number;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #total = 0;

  constructor(maxBytes: number) {
    this.#half = Math.ceil(maxBytes / 2);
  }

  push(bytes: Buffer): void {
    this.#total += bytes.length;
    const room = Math.min(bytes.length, this.#half - this.#headBytes);
    if (room > 0) this.#head.push(bytes.subarray(0, room));
    this.#headBytes += room;
    if (room === bytes.length) return;
    this.#tail.push(bytes.subarray(room));
    this.#tailBytes += bytes.length - room;
    if (this.#tailBytes > 2 * this.#half) {
      this.#tail = [Buffer.concat(this.#tail).subarray(-this.#half)];
      this.#tailBytes = this.#half;
    }
  }

  result(): Clipped {
    const tail = Buffer.concat(this.#tail).subarray(-this.#half);
    const cut = this.#total - this.#headBytes - tail.length;
    const note = cut > 0 ? [Buffer.from(`\n[... ${cut} bytes cut ...]\n`)] : [];
    return { output: Buffer.concat([...this.#head, ...note, tail]), truncated: cut > 0 };
  }
}
