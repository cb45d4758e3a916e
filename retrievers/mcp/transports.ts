import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import {
  deserializeMessage,
  type FetchLike,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { attempt } from "es-toolkit/util/attempt";
import { fetch, type RequestInit } from "undici";
import { InputError } from "../../io/errors.ts";
import { LIMITS, limited } from "../../io/limits.ts";
import { proxyAware } from "../../io/proxy.ts";
import { linesOf } from "../../io/read/lines.ts";
import { TOO_LONG } from "../programs/fault.ts";
import { type Subprocess, tailOf } from "../programs/workspace.ts";

/** The way to one server. */
export interface Link {
  readonly transport: Transport;
  /** Aborts once no more answers can come. Its reason ends a sentence that starts with the retriever's name. */
  readonly broken: AbortSignal;
  /** What the server has logged, to end a message with. */
  logs(): string;
  close(): Promise<void>;
}

/** The server has forgotten an idle session, and the protocol asks for a new one. */
export class SessionExpired extends Error {}

/** How long a server gets to end by itself. */
const EXIT_MS = 1000;

/** The library's own transport starts a process on this machine. This one takes any, such as one in a container. */
export function stdioLink({ stdin, stdout, stderr, kill, reaped }: Subprocess): Link {
  const broken = new AbortController();
  const logs = tailOf(stderr);
  const lines = linesOf(stdout, LIMITS.message.most);
  const ended = Promise.allSettled([finished(lines), finished(stderr)]);
  void ended.then(() => broken.abort(new Error(`stopped running${logs()}`)));
  lines.on("error", ({ message }) => /maximum/.test(message) && broken.abort(new Error(TOO_LONG)));
  stdin.on("error", () => {}); // A server that has gone shows as the end of its output.
  const transport: Transport = {
    async start() {
      lines.on("data", (line: string) => {
        // Servers print logs here too.
        const [, message] = attempt(() => deserializeMessage(line));
        if (message) transport.onmessage?.(message);
      });
    },
    send: async (message) => void stdin.write(serializeMessage(message)),
    close: async () => void stdin.end(),
  };
  // The protocol's way to stop a server, which lets it finish writing its index and remove its lock files.
  async function close(): Promise<void> {
    stdin.end();
    await Promise.race([ended, sleep(EXIT_MS, undefined, { ref: false })]);
    kill();
    // A killed server leaves its lock file, and the next one takes that for live while the process is still listed.
    await reaped?.();
  }
  return { transport, broken: broken.signal, logs, close };
}

export function httpLink(url: string, headers: Readonly<Record<string, string>> | undefined): Link {
  const broken = new AbortController();

  /** The library reads a reply of any length, and goes on waiting for one that has broken off. */
  async function* watched(body: AsyncIterable<Uint8Array>, init: RequestInit): AsyncGenerator<Uint8Array> {
    try {
      yield* limited("message", body, "");
    } catch (error) {
      if (error instanceof InputError) broken.abort(new Error(TOO_LONG));
      else if (init.method === "POST" && !init.signal?.aborted)
        broken.abort(new Error("broke off its answer"));
      throw error;
    }
  }

  async function send(address: string, init: RequestInit): Promise<Response> {
    const reply = await fetch(address, { ...init, dispatcher: proxyAware() });
    const { status, body } = reply;
    const expired = status === 404 && init.method === "POST" && transport.sessionId !== undefined;
    if (!expired && status !== 401 && status !== 403)
      return new Response(body && watched(body, init), { status, headers: [...reply.headers] });
    await body?.cancel();
    if (expired) throw new SessionExpired("answered 404 to its own session");
    throw new InputError(`answered ${status}. Give key_env= the name of a variable that holds its key`);
  }

  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: send as FetchLike,
  });
  async function close(): Promise<void> {
    await Promise.race([
      transport.terminateSession().catch(() => {}),
      sleep(EXIT_MS, undefined, { ref: false }),
    ]);
    await transport.close();
  }
  return { transport, broken: broken.signal, logs: () => "", close };
}
