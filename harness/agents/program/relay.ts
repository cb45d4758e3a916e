import { readFile } from "node:fs/promises";
import { z } from "zod";
import { unlessAborted } from "../../../io/abort.ts";
import { packageFile } from "../../../io/package.ts";
import { linesOf } from "../../../io/read/lines.ts";
import type { HttpRequest, HttpResponse } from "../../../models/apis/route.ts";
import { mustWrite } from "../../sandbox/assemble.ts";
import { type Sandbox, SandboxError } from "../../sandbox/sandbox.ts";
import { lastLines } from "../bundle.ts";

/** An HTTP server inside a sandbox, whose requests are answered out here. */
export interface Relay {
  /** As the sandbox sees it. */
  readonly url: string;
  /** Settles when the relay has died or broken its protocol. It never rejects. */
  readonly ended: Promise<void>;
  close(): void;
}

/** Far above any context window. The other end is in the agent's reach, so it may send anything. */
const MAX_LINE_LENGTH = 32 * 2 ** 20;

const Listening = z.object({ port: z.int() });
const RelayedRequest = z.object({
  id: z.int(),
  method: z.string(),
  path: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.string(),
});

/** It travels over one process's stdio, so it needs no network and works with a remote engine. */
export async function openRelay(
  sandbox: Sandbox,
  python: string,
  answer: (request: HttpRequest) => Promise<HttpResponse>,
  signal: AbortSignal,
): Promise<Relay> {
  const path = `${sandbox.scratch}/relay.py`;
  const source = await readFile(packageFile("harness/agents/program/assets/relay.py"));
  await mustWrite(sandbox, path, source, signal);
  const { stdin, stdout, stderr, detach } = await sandbox.spawn([python, "-I", path]);
  let errorOutput = Buffer.alloc(0);
  stderr.on("data", (chunk: Buffer) => {
    errorOutput = Buffer.concat([errorOutput, chunk]).subarray(-4096);
  });
  // A relay that has died shows as the end of its output.
  stdin.on("error", () => {});
  // A line that is too long or is not JSON ends the relay.
  const lines = linesOf(stdout, MAX_LINE_LENGTH)
    .map((line) => JSON.parse(line))
    [Symbol.asyncIterator]();

  async function serve(): Promise<void> {
    for await (const line of lines) {
      const { id, ...request } = RelayedRequest.parse(line);
      void answer(request).then((answered) => stdin.write(`${JSON.stringify({ id, ...answered })}\n`));
    }
  }

  try {
    const firstLine = lines.next().catch(() => undefined);
    const listening = Listening.safeParse((await unlessAborted(firstLine, signal))?.value);
    if (!listening.success)
      throw new SandboxError(
        `The relay did not start. The image needs glibc 2.28 or later.\n${lastLines(errorOutput)}`,
      );
    return { url: `http://127.0.0.1:${listening.data.port}`, ended: serve().catch(() => {}), close: detach };
  } catch (error) {
    detach();
    throw error;
  }
}
