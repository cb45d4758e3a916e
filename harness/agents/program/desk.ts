import type { ChatModel } from "../../../models/chat.ts";
import type { StopReason } from "../../../records/trial.ts";
import { answerWith, type HttpAnswer, type HttpRequest, readCall, refusal } from "./wire.ts";

/** Answers one program's requests from the metered model, and knows when it must not go on. */
export interface Desk {
  /** It never rejects: a fault of the model's server comes out of `close`. */
  answer(request: HttpRequest): Promise<HttpAnswer>;
  /** Settles at a limit or a fault. */
  readonly halted: Promise<void>;
  /** Takes no more calls, and waits for those under way, since they are paid for. */
  close(): Promise<Account>;
}

export interface Account {
  readonly replies: number;
  /** Why the model would not go on, if it would not. */
  readonly stop: StopReason | undefined;
  /** The last request that was turned away, and why. */
  readonly refused: string | undefined;
}

/** A program may shorten its history and try again, but not for ever. */
const MAX_OVERFLOWS_IN_A_ROW = 5;
/** Clients know an overflow by OpenAI's code and wording. */
const OVERFLOW = refusal(
  400,
  "context_length_exceeded",
  "This model's maximum context length is exceeded. Reduce the length of the messages.",
);
const CLOSED = refusal(403, "trial_over", "The trial is over.");

export function openDesk(model: ChatModel, signal: AbortSignal): Desk {
  const underWay = new Set<Promise<unknown>>();
  let [replies, overflows, open] = [0, 0, true];
  let limit: StopReason | undefined;
  let refused: string | undefined;
  let fault: { error: unknown } | undefined;
  let onHalt = (): void => {};
  const halted = new Promise<void>((resolve) => {
    onHalt = resolve;
  });

  function halt(): HttpAnswer {
    open = false;
    onHalt();
    return CLOSED;
  }

  async function respond(request: HttpRequest): Promise<HttpAnswer> {
    if (!open) return CLOSED;
    const call = readCall(request);
    if ("status" in call) {
      refused = `${request.method} ${request.path}: ${JSON.parse(call.body).error.message}`.slice(0, 500);
      return call;
    }
    const completion = await model.complete(call.request, signal);
    if (completion.ok) {
      overflows = 0;
      return answerWith(completion.reply, call, ++replies);
    }
    if (completion.stop === "context_overflow" && ++overflows < MAX_OVERFLOWS_IN_A_ROW) return OVERFLOW;
    limit ??= completion.stop;
    return halt();
  }

  return {
    halted,
    answer(request) {
      const answered = respond(request).catch((error: unknown) => {
        fault ??= { error };
        return halt();
      });
      underWay.add(answered);
      return answered.finally(() => underWay.delete(answered));
    },
    async close() {
      open = false;
      await Promise.all(underWay);
      if (fault) throw fault.error;
      return { replies, refused, stop: limit ?? (overflows > 0 ? "context_overflow" : undefined) };
    },
  };
}
