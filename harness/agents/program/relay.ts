import type { Readable } from "node:stream";
import { z } from "zod";
import { unlessAborted } from "../../../io/abort.ts";
import { mustWrite } from "../../sandbox/assemble.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import { lastLines, readAsset } from "./install.ts";
import type { HttpAnswer, HttpRequest } from "./wire.ts";

/** An HTTP server inside a sandbox, whose requests are answered out here. */
export interface Relay {
  /** As the sandbox sees it. */
  readonly url: string;
  /** Settles when the relay has died or broken its protocol. It never rejects. */
  readonly ended: Promise<void>;
  close(): void;
}

/** Far above any context window. The other end is in the agent's reach, so it may send anything. */
const MAX_LINE_BYTES = 64 * 2 ** 20;

const Hello = z.object({ port: z.int() });
const Carried = z.object({ id: z.int(), method: z.string(), path: z.string(), body: z.string() });

/** It travels over one process's stdio, so it needs no network and works with a remote engine. */
export async function openRelay(
  sandbox: Sandbox,
  python: string,
  answer: (request: HttpRequest) => Promise<HttpAnswer>,
  signal: AbortSignal,
): Promise<Relay> {
  const path = `${sandbox.scratch}/relay.py`;
  await mustWrite(sandbox, path, await readAsset("relay.py"), signal);
  const { stdin, stdout, stderr, detach } = await sandbox.spawn([python, "-I", path]);
  let complaint = Buffer.alloc(0);
  stderr.on("data", (chunk: Buffer) => {
    complaint = Buffer.concat([complaint, chunk]).subarray(-4096);
  });
  // A relay that has died shows as the end of its output.
  stdin.on("error", () => {});
  const lines = jsonLines(stdout);

  async function serve(): Promise<void> {
    for await (const line of lines) {
      const { id, ...request } = Carried.parse(line);
      void answer(request).then((answered) => stdin.write(`${JSON.stringify({ id, ...answered })}\n`));
    }
  }

  try {
    const hello = Hello.safeParse((await unlessAborted(lines.next(), signal)).value);
    if (!hello.success)
      throw new SandboxError(
        `The relay did not start. The image needs glibc 2.28 or later.\n${lastLines(complaint)}`,
      );
    return { url: `http://127.0.0.1:${hello.data.port}`, ended: serve().catch(() => {}), close: detach };
  } catch (error) {
    detach();
    throw error;
  }
}

/** Ends at the first line that is too long or is not JSON. */
async function* jsonLines(stream: Readable): AsyncGenerator<unknown> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (let chunk of stream as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n")) {
      try {
        yield JSON.parse(Buffer.concat([...held, chunk.subarray(0, end)]).toString());
      } catch {
        return;
      }
      [held, heldBytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    held.push(chunk);
    heldBytes += chunk.length;
    if (heldBytes > MAX_LINE_BYTES) return;
  }
}
