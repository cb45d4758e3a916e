import { once } from "node:events";
import { connect } from "node:net";
import { text as readAll } from "node:stream/consumers";
import { attempt } from "es-toolkit/util/attempt";
import { request } from "undici";
import { z } from "zod";
import { InputError, messageOf } from "../../io/errors.ts";
import { limited } from "../../io/limits.ts";
import { proxyAware } from "../../io/proxy.ts";
import { keysIn, withoutEchoOf } from "../../io/secrets.ts";
import { variable } from "../programs/environment.ts";
import { refuseChange, TOO_LONG } from "../programs/fault.ts";
import { SAMPLE_TASK, withSampleCheckout } from "../programs/sample.ts";
import type { Resources, RetrieverKind } from "../retriever.ts";
import { type Ask, LiveOptions, liveRetriever, OPERATIONAL } from "./live.ts";
import { excerpt, parseReply } from "./protocol.ts";
import { revisionOf } from "./revision.ts";

const Options = LiveOptions.extend({ url: z.string(), key_env: z.string().optional() });

/** A service that answers a POST of JSON. Only one on this machine can read a checkout, so only it is given one. */
export const http: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  operational: [...OPERATIONAL, "key_env"],
  async open(options, resources, { inject }) {
    const url = checkedUrl(options.url, "http");
    const key = options.key_env === undefined ? undefined : variable(options.key_env, "key_env").trim();
    const local = isLocal(url);
    // Behind a proxy, only a real request can tell whether the service is there.
    if (local || !Object.keys(process.env).some((name) => /^https?_proxy$/i.test(name))) {
      await checkListening(url, resources.signal);
    }
    const checkout = options.checkout ?? local;
    const post = poster(url, key);
    let stated =
      options.version === undefined ? await askVersion(post, { ...options, checkout }, resources) : undefined;
    const version = options.version ?? stated;
    const revision = await revisionOf(
      `the service at ${url.origin}`,
      [],
      { ...options, version },
      resources.notify,
    );
    const ask: Ask = async (request, signal) => {
      const reply = await post(request, signal);
      const now = versionIn(reply);
      stated ??= now;
      if (stated && now) refuseChange(stated, now);
      return reply;
    };
    return liveRetriever(ask, revision, { ...options, checkout }, resources, inject);
  },
};

/** The version must be known before the first instance. A service that fails on the sample has stated none. */
function askVersion(
  post: Ask,
  { checkout, timeout }: LiveOptions,
  { cache, signal }: Resources,
): Promise<string | undefined> {
  const late = AbortSignal.timeout(Math.ceil(Math.min(timeout, 60) * 1000));
  return withSampleCheckout(cache, async (dir) => {
    const request = { ...SAMPLE_TASK, checkout: checkout ? dir : null };
    const reply = await post(request, AbortSignal.any([signal, late])).catch(() => signal.throwIfAborted());
    return versionIn(reply);
  });
}

function versionIn(reply: unknown): string | undefined {
  const { version } = Object(reply);
  return typeof version === "string" || typeof version === "number"
    ? excerpt(String(version)) || undefined
    : undefined;
}

export function isLocal(url: URL): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
}

/** The address, with each `${NAME}` in it replaced by that variable. */
export function checkedUrl(written: string, kind: string): URL {
  const text = written.replace(/\$\{(\w+)\}/g, (_, name) => variable(name, "url").trim());
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new InputError(
      `${kind}: url= must be an address such as http://localhost:8700/search, not "${written.replace(/\?.*|^.*@/gs, "...")}".`,
    );
  }
  const url = new URL(text);
  if (url.username || url.password) {
    throw new InputError(`${kind}: url= may hold no password. Use key_env=NAME.`);
  }
  return url;
}

async function checkListening(url: URL, signal: AbortSignal): Promise<void> {
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ""), port, timeout: 10_000 });
  socket.on("timeout", () => socket.destroy(new Error("timed out")));
  try {
    await once(socket, "connect", { signal });
  } catch (error) {
    signal.throwIfAborted();
    throw new InputError(
      `Nothing answers at ${url.origin} (${causeOf(error)}). Start the service, or correct url=.`,
    );
  } finally {
    socket.destroy();
  }
}

function poster(url: URL, key: string | undefined): Ask {
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  // The arm's own timeout is the only one.
  const settings = { method: "POST", headers, headersTimeout: 0, bodyTimeout: 0, dispatcher: proxyAware() };
  return async (question, signal) => {
    const { status, text } = await request(url, { ...settings, body: JSON.stringify(question), signal })
      .then(async ({ statusCode, body }) => ({
        status: statusCode,
        text: await readAll(limited("message", body, "")),
      }))
      .catch((error: unknown) => {
        throw new Error(error instanceof InputError ? TOO_LONG : `could not be reached: ${causeOf(error)}`);
      });
    const said = withoutEchoOf([key, ...keysIn(url.href)], text);
    // A short key may also be a part of a path, so a good answer is left as it is.
    const [, reply] = attempt(() => parseReply(text));
    if (status < 300) return reply && !Object(reply).error ? reply : parseReply(said);
    const answered = `answered ${status} ${excerpt(said)}`.trim();
    if (status !== 401 && status !== 403) throw new Error(answered);
    throw new InputError(`${answered}. Give key_env= the name of a variable that holds a key that it takes`);
  };
}

function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}
