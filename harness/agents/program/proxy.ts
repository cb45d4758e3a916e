import { once } from "node:events";
import { z } from "zod";
import { describeIssues } from "../../../io/read/rows.ts";
import type { Call, HttpRequest, HttpResponse, Route } from "../../../models/apis/route.ts";
import type { ChatModel } from "../../../models/chat.ts";
import type { StopReason } from "../../../records/trial.ts";

/** Answers one program's requests from the metered model, and knows when it must not go on. */
export interface ModelProxy {
  /** It never rejects: a fault of the model's server comes out of `close`. */
  answer(request: HttpRequest): Promise<HttpResponse>;
  /** Settles at a limit, at a fault, or on `close`. */
  readonly stopped: Promise<unknown>;
  /** Takes no more calls, and waits for those under way, since they are paid for. */
  close(): Promise<ProxySummary>;
}

export interface ProxySummary {
  readonly replies: number;
  /** Why the model would not go on, if it would not. */
  readonly stop: StopReason | undefined;
  /** The last request that was turned away, and why. */
  readonly refused: string | undefined;
}

/** A program may shorten its history and try again, but not for ever. */
const MAX_OVERFLOWS_IN_A_ROW = 5;

export function openProxy(route: Route, model: ChatModel, signal: AbortSignal): ModelProxy {
  const closed = route.error(403, "trial_over", "The trial is over.");
  const inFlight = new Set<Promise<unknown>>();
  const ended = new AbortController();
  let [replies, overflows] = [0, 0];
  let limit: StopReason | undefined;
  let refused: string | undefined;
  let fault: { error: unknown } | undefined;

  function stop(): HttpResponse {
    ended.abort();
    return closed;
  }

  async function respond(request: HttpRequest): Promise<HttpResponse> {
    if (ended.signal.aborted) return closed;
    const call = readCall(route, request);
    if ("status" in call) {
      refused = `${request.method} ${request.path}: ${JSON.parse(call.body).error.message}`.slice(0, 500);
      return call;
    }
    const completion = await model.complete(call.request, signal);
    if (completion.ok) {
      overflows = 0;
      replies++;
      // There is no reply to pass on, and clients try again after a 500.
      if (completion.reply.finish_reason === "malformed_call")
        return route.error(500, "malformed_call", "The model wrote a tool call that could not be read.");
      return call.respond(completion.reply);
    }
    if (completion.stop === "context_overflow" && ++overflows < MAX_OVERFLOWS_IN_A_ROW)
      return call.overflow();
    limit ??= completion.stop;
    return stop();
  }

  return {
    stopped: once(ended.signal, "abort"),
    answer(request) {
      const answered = respond(request).catch((error: unknown) => {
        fault ??= { error };
        return stop();
      });
      inFlight.add(answered);
      return answered.finally(() => inFlight.delete(answered));
    },
    async close() {
      ended.abort();
      await Promise.all(inFlight);
      if (fault) throw fault.error;
      return { replies, refused, stop: limit ?? (overflows > 0 ? "context_overflow" : undefined) };
    },
  };
}

/** The call that a request makes, or the response that refuses it. */
function readCall(route: Route, { method, path, headers, body }: HttpRequest): Call | HttpResponse {
  if (method !== "POST" || path.split("?")[0] !== route.path)
    return route.error(404, "unknown_url", `The relay answers POST ${route.path} and nothing else.`);
  try {
    return route.read(JSON.parse(body), headers);
  } catch (error) {
    if (error instanceof z.ZodError) return route.error(400, "invalid_value", `${describeIssues(error)}.`);
    return route.error(400, "invalid_json", "The body is not valid JSON.");
  }
}
