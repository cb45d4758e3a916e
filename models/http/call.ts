import { setTimeout as sleep } from "node:timers/promises";
import { InputError, messageOf } from "../../io/errors.ts";
import { describeLimit } from "../../io/limits.ts";
import { printable } from "../../io/read/text.ts";
import { addressOf, flagsFor, headersOf, type Model, urlOf } from "../model.ts";
import { diagnose, type RequestFault } from "./refusals.ts";
import { eventsIn, type HttpResponse, send } from "./request.ts";

/** `timeoutMs` is for one whole reply. A long reply from a busy server takes many minutes. */
const RETRY = { attempts: 5, firstDelayMs: 250, maxDelayMs: 60_000, timeoutMs: 3_600_000 };
export type Retry = Partial<typeof RETRY>;

/** The server did not answer, however often we asked. */
export class ServerUnavailableError extends Error {
  override readonly name = "ServerUnavailableError";
  /** Of its last answer, if there was one. */
  readonly status: number | undefined;

  constructor(message: string, status: number | undefined) {
    super(message);
    this.status = status;
  }
}

/** For `parse` to throw: the answer is well formed, but the server did not let the model finish. */
export class GaveUpError extends Error {}

/** The server refused this request, and may well take others. */
export class RequestRejectedError extends Error {
  override readonly name = "RequestRejectedError";
  readonly status: number;
  readonly fault: RequestFault;

  constructor(message: string, status: number, fault: RequestFault) {
    super(message);
    this.status = status;
    this.fault = fault;
  }
}

export interface Call<T> {
  /** Sent as JSON with POST. Without it, the request is a GET. */
  readonly body?: unknown;
  readonly query?: Record<string, string>;
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes of a stream's events the answer that the server would have sent whole. It throws if some are missing. */
  assemble?(events: readonly unknown[]): unknown;
  /** Reads a successful answer. If it throws, the answer counts as a passing fault and is asked for again. */
  parse(json: unknown, streamed: boolean): T;
  readonly retry?: Retry;
  readonly signal?: AbortSignal;
}

/**
 * Calls a route such as `/embeddings`, and retries what may pass, such as a 503 or a dropped connection.
 * A wrong key or address throws an InputError, since no later call would fare better.
 */
export async function callServer<T>(model: Model, route: string, call: Call<T>): Promise<T> {
  const policy = { ...RETRY, ...call.retry };
  for (let attempt = 1; ; attempt++) {
    const result = await attemptCall(model, route, call, policy.timeoutMs);
    if ("value" in result) return result.value;
    // Asking again after a timeout would take as long again.
    if (attempt >= policy.attempts || result.timedOut) {
      throw new ServerUnavailableError(
        `The server at ${addressOf(model)} failed: ${result.problem}`,
        result.status,
      );
    }
    const backoff = policy.firstDelayMs * 2 ** (attempt - 1) * (0.5 + Math.random());
    await sleep(Math.min(result.waitMs ?? backoff, policy.maxDelayMs), undefined, { signal: call.signal });
  }
}

interface PassingFault {
  readonly problem: string;
  readonly status?: number;
  readonly waitMs?: number;
  readonly timedOut?: boolean;
}

async function attemptCall<T>(
  model: Model,
  route: string,
  call: Call<T>,
  timeoutMs: number,
): Promise<{ value: T } | PassingFault> {
  const { signal } = call;
  signal?.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const deadline = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  let response: HttpResponse;
  try {
    const headers = { ...call.headers, ...headersOf(model) };
    response = await send(urlOf(model, route, call.query), headers, call.body, stop.signal);
  } catch (error) {
    signal?.throwIfAborted();
    if (stop.signal.aborted) return { problem: `no whole reply in ${timeoutMs / 1000} s`, timedOut: true };
    if (error instanceof InputError) {
      const said = `The server at ${addressOf(model)} sent a reply of over ${describeLimit("reply")}.`;
      throw new RequestRejectedError(said, 200, "unknown");
    }
    return { problem: messageOf(error instanceof AggregateError ? error.errors[0] : error) };
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener("abort", abort);
  }
  return read(model, call, response);
}

function read<T>(model: Model, call: Call<T>, response: HttpResponse): { value: T } | PassingFault {
  const { status, text } = response;
  if (status >= 300) return failure(model, call.body, response);
  const events = eventsIn(text)?.map(jsonOrText);
  const whole = events ? undefined : jsonOrText(text);
  // Once a server has sent its 200, it can report a failure only in the body.
  const error = (events ?? [whole]).map(errorIn).find(Boolean);
  if (error)
    return failure(model, call.body, {
      ...response,
      status: statusOf(error),
      text: JSON.stringify({ error }),
    });
  try {
    return { value: call.parse(events ? call.assemble?.(events) : whole, events !== undefined) };
  } catch (error) {
    if (error instanceof GaveUpError) return { problem: excerpt(error.message, model), status };
    const problem = events
      ? `its stream did not hold a whole reply: ${excerpt(text.slice(-300), model)}`
      : `its answer is not what a model server sends: ${excerpt(text, model)}`;
    return { problem, status };
  }
}

/** Throws unless the failure may pass. */
function failure(model: Model, sent: unknown, { status, headers, text }: HttpResponse): PassingFault {
  const problem = `${status} ${excerpt(detailIn(text), model)}`.trim();
  const said = `The server at ${addressOf(model)} answered "${problem}".`;
  if (status < 400) {
    const target = excerpt(String(headers.location), model);
    throw new InputError(`${said} It redirects to ${target}. Correct ${flagsFor(model).url}.`);
  }
  const diagnosis = diagnose(model, status, text, JSON.stringify(sent));
  if ("remedy" in diagnosis) throw new InputError(`${said} ${diagnosis.remedy}`);
  if (diagnosis.kind !== "passing") throw new RequestRejectedError(said, status, diagnosis.kind);
  const after = String(headers["retry-after"]);
  const waits = [Number(headers["retry-after-ms"]), Number(after) * 1000, Date.parse(after) - Date.now()];
  return { problem, status, waitMs: waits.find((ms) => ms >= 0) };
}

interface ErrorBody {
  readonly type?: unknown;
  readonly code?: unknown;
  readonly status_code?: unknown;
  readonly message?: unknown;
  readonly detail?: unknown;
  readonly error?: ErrorBody;
  readonly response?: ErrorBody;
  readonly choices?: readonly ErrorBody[];
}

function errorIn(json: unknown): ErrorBody | undefined {
  const body = json as ErrorBody | null | undefined;
  return (
    (body?.error ?? body?.response?.error ?? body?.choices?.[0]?.error) ||
    (body?.type === "error" ? body : undefined)
  );
}

/** For errors inside a 200 that name no status. Any other counts as a fault of the gateway. */
const STATUS_OF_TYPE: readonly (readonly [RegExp, number])[] = [
  [/invalid_request/, 400],
  [/rate_limit/, 429],
  [/overloaded/, 529],
];

function statusOf({ code, status_code, type }: ErrorBody): number {
  const given = [code, status_code].map(Number).find((status) => status >= 400 && status < 600);
  return given ?? STATUS_OF_TYPE.find(([name]) => name.test(`${type} ${code}`))?.[1] ?? 502;
}

/** Gemini wraps its error in a list. */
function detailIn(text: string): string {
  const [json] = [jsonOrText(text)].flat() as (ErrorBody | null | undefined)[];
  const detail = json?.error?.message ?? json?.message ?? json?.detail ?? json?.error;
  return typeof detail === "string" ? detail : text;
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Some servers echo a wrong key, and messages end up in trial records. */
function excerpt(text: string, { apiKey }: Model): string {
  const start = text.slice(0, 2000);
  return printable(apiKey && apiKey.length > 7 ? start.replaceAll(apiKey, "[key]") : start).slice(0, 300);
}
