import { z } from "zod";
import type { TrialKey } from "../records/trial.ts";
import { Tokens } from "../records/usage.ts";

export const ToolCall = z.object({
  id: z.string(),
  name: z.string(),
  /** As the model wrote them, which may not be valid JSON. */
  arguments: z.string(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const ChatReply = z.object({
  content: z.string(),
  reasoning: z.string().nullable(),
  tool_calls: z.array(ToolCall),
  finish_reason: z.string().nullable(),
  usage: Tokens,
});
export type ChatReply = z.infer<typeof ChatReply>;

/** A message as the OpenAI chat API spells it. */
export interface ChatMessage {
  readonly role: "system" | "developer" | "user" | "assistant" | "tool";
  readonly content?: string | readonly { readonly type: string; readonly text?: string }[] | null;
  readonly tool_calls?: readonly {
    readonly id: string;
    readonly type: "function";
    readonly function: { readonly name: string; readonly arguments: string };
  }[];
  readonly tool_call_id?: string;
}

export interface ToolDefinition {
  readonly type: "function";
  readonly function: { readonly name: string; readonly description?: string; readonly parameters?: unknown };
}

export interface ChatRequest {
  readonly messages: readonly ChatMessage[];
  readonly tools?: readonly ToolDefinition[];
  readonly tool_choice?: unknown;
  readonly stop?: string | readonly string[];
  /** These two override the model's own sampling for one call. */
  readonly temperature?: number;
  readonly max_tokens?: number;
}

/** A reply, or the reason why the conversation cannot go on. */
export type Completion =
  | {
      readonly ok: true;
      readonly reply: ChatReply;
      /** A replayed reply that was recorded for a different request. */
      readonly diverged?: boolean;
    }
  | { readonly ok: false; readonly stop: "context_overflow" | "max_rounds" | "budget" };

/** One call, one reply, one usage record. It throws only for a fault of the machinery. */
export interface ChatModel {
  complete(request: ChatRequest, signal: AbortSignal): Promise<Completion>;
}

/** Whose calls these are. Recordings are keyed by it. */
export interface CallScope extends TrialKey {
  readonly role: "agent" | "retriever";
}

/** A model that is ready to be called: live, or replayed from a recording. */
export interface ChatProvider {
  readonly name: string;
  /** In tokens, as its server reports it. */
  readonly contextLimit: number | null;
  readonly source: "live" | "replay";
  /** The model for one attempt at one trial. Its calls are numbered from 1. */
  open(scope: CallScope): ChatModel;
  /** Tries a live server's tool calling. Throws if the server is at fault, and gives a warning if the model is. */
  probe?(signal: AbortSignal): Promise<string | undefined>;
}
