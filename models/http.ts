import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, request } from "undici";
import { codeOf, InputError, messageOf } from "../io/errors.ts";
import { proxyAware } from "../io/proxy.ts";
import { printable } from "../io/text.ts";

/** An OpenAI-compatible server, with the words that its error messages need. */
export interface Endpoint {
  /** Up to and including `/v1`. */
  readonly baseUrl: string;
  readonly apiKey?: string;
  /** The flag that sets the address, and the environment variable that holds the key. */
  readonly urlFlag: string;
  readonly keyVariable: string;
  readonly retry?: Partial<RetryPolicy>;
}

export interface RetryPolicy {
  readonly attempts: number;
  readonly firstDelayMs: number;
  readonly maxDelayMs: number;
  /** How long one request may stay silent. A long reply from a busy server takes many minutes. */
  readonly timeoutMs: number;
}

const RETRY: RetryPolicy = { attempts: 5, firstDelayMs: 250, maxDelayMs: 60_000, timeoutMs: 3_600_000 };

/** The server did not answer, however often we asked. */
export class ServerUnavailableError extends Error {
  override readonly name = "ServerUnavailableError";
  /** Of its last answer, if there was one. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** The server has no such route or model. */
export class RouteNotFoundError extends InputError {}

/** The server refused this request, and would refuse it again. */
export class RequestRejectedError extends Error {
  override readonly name = "RequestRejectedError";
  readonly status: number;
  /** The input did not fit the model's context. */
  readonly overflow: boolean;

  constructor(message: string, status: number, overflow: boolean) {
    super(message);
    this.status = status;
    this.overflow = overflow;
  }
}

// The wordings of OpenAI, vLLM, SGLang, llama.cpp, OpenRouter's providers and Jina.
const OVERFLOW =
  /context_length_exceeded|exceed_context_size|maximum context length|model's context length|maximum allowed length|maximum model length|exceeds the (available )?context|prompt is too long|input is too (long|large)|too large to process|INPUT_TOKEN_LIMIT_EXCEEDED/i;

export interface Call<T> {
  /** Sent as JSON with POST. Without it, the request is a GET. */
  readonly body?: unknown;
  /** Reads a successful answer. If it throws, the answer counts as a passing fault and is asked for again. */
  parse(json: unknown): T;
  readonly signal?: AbortSignal;
}

/**
 * Calls a route such as `/embeddings`, and retries what may pass: 408, 429, 5xx and dropped connections.
 * A wrong key or address throws an InputError, since no later call would fare better.
 */
export async function callServer<T>(endpoint: Endpoint, route: string, call: Call<T>): Promise<T> {
  const policy = { ...RETRY, ...endpoint.retry };
  for (let attempt = 1; ; attempt++) {
    const answer = await ask(endpoint, route, call, policy.timeoutMs);
    if ("value" in answer) return answer.value;
    if (attempt >= policy.attempts || answer.silent) {
      throw new ServerUnavailableError(
        `The server at ${addressOf(endpoint)} failed: ${answer.problem}`,
        answer.status,
      );
    }
    const backoff = policy.firstDelayMs * 2 ** (attempt - 1) * (0.5 + Math.random());
    await sleep(Math.min(answer.waitMs ?? backoff, policy.maxDelayMs), undefined, { signal: call.signal });
  }
}

/** The address without any password or query, for messages. */
export function addressOf({ baseUrl }: Endpoint): string {
  const { origin, pathname } = new URL(baseUrl);
  return origin + pathname.replace(/\/+$/, "");
}

type Answer<T> = { value: T } | { problem: string; status?: number; waitMs?: number; silent?: boolean };

async function ask<T>(
  endpoint: Endpoint,
  route: string,
  call: Call<T>,
  timeoutMs: number,
): Promise<Answer<T>> {
  const url = new URL(endpoint.baseUrl);
  url.pathname = url.pathname.replace(/\/+$/, "") + route;
  let response: Dispatcher.ResponseData;
  let text: string;
  try {
    // Not the built-in fetch, which gives up after five minutes whatever its signal allows.
    response = await request(url, {
      method: call.body === undefined ? "GET" : "POST",
      headers: {
        "content-type": "application/json",
        ...(endpoint.apiKey && { authorization: `Bearer ${endpoint.apiKey}` }),
      },
      body: call.body === undefined ? undefined : JSON.stringify(call.body, wellFormed),
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
      signal: call.signal,
      dispatcher: proxyAware(),
    });
    text = await response.body.text();
  } catch (error) {
    call.signal?.throwIfAborted();
    // A server that has been silent for so long is frozen, and asking again would take as long.
    const silent = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(codeOf(error) ?? "");
    return { problem: messageOf(error instanceof AggregateError ? error.errors[0] : error), silent };
  }

  const json = parseJson(text);
  // OpenRouter reports an upstream failure inside a 200.
  const status =
    response.statusCode < 300 && json?.error ? Number(json.error.code) || 502 : response.statusCode;
  if (status < 300) {
    try {
      return { value: call.parse(json) };
    } catch {
      return {
        problem: `its answer is not what an OpenAI-compatible server sends: ${excerpt(text, endpoint)}`,
      };
    }
  }
  const detail = json?.error?.message ?? json?.message ?? json?.detail ?? json?.error;
  const problem = `${status} ${excerpt(typeof detail === "string" ? detail : text, endpoint)}`.trim();
  refuseIfFinal(endpoint, status, problem, text);
  return { problem, status, waitMs: retryAfterMs(response.headers) };
}

function refuseIfFinal(endpoint: Endpoint, status: number, problem: string, body: string): void {
  const said = `The server at ${addressOf(endpoint)} answered "${problem}".`;
  // Overflow comes first: llama.cpp has reported it as a 500.
  if (status !== 429 && OVERFLOW.test(body)) throw new RequestRejectedError(said, status, true);
  if (status === 402 || /insufficient_quota|INSUFFICIENT_BALANCE/.test(body)) {
    throw new InputError(`${said} Add credit to the account, then run the same command again.`);
  }
  if (status === 401 || status === 403) {
    throw new InputError(`${said} ${endpoint.apiKey ? "Check" : "Set"} the key in ${endpoint.keyVariable}.`);
  }
  if (status === 404 || status === 405 || status < 400) {
    throw new RouteNotFoundError(
      `${said} Check the model's name, and ${endpoint.urlFlag}, which usually ends in /v1.`,
    );
  }
  if (status < 500 && status !== 408 && status !== 429) throw new RequestRejectedError(said, status, false);
}

function retryAfterMs(headers: Dispatcher.ResponseData["headers"]): number | undefined {
  const after = String(headers["retry-after"]);
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  return waits.find((ms) => ms >= 0);
}

interface ErrorBody {
  error?: { code?: unknown; message?: unknown };
  message?: unknown;
  detail?: unknown;
}

function parseJson(text: string): ErrorBody | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Text cut in the middle of an emoji holds half a character, which servers refuse. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
}

/** Some servers echo a wrong key, and messages end up in trial records. */
function excerpt(text: string, { apiKey }: Endpoint): string {
  return printable(apiKey && apiKey.length > 7 ? text.replaceAll(apiKey, "[key]") : text).slice(0, 300);
}
