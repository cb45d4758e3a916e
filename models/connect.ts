import { InputError } from "../io/errors.ts";
import type { Sampling } from "../records/run.ts";
import type { CallScope, ChatModel, ChatProvider } from "./chat.ts";
import { chatClient, refuseOwnFields } from "./client.ts";
import { discoverModel } from "./discover.ts";
import { newHabits } from "./habits.ts";
import { RequestRejectedError } from "./http/call.ts";
import { type Persist, waitingOutOutages } from "./http/outage.ts";
import { locateChat, type ModelSettings } from "./locate.ts";
import { addressOf, type ServedModel, urlOf } from "./model.ts";
import { openPriceTable } from "./prices.ts";
import { probeServer, probeTools } from "./probe.ts";
import { providerAt } from "./providers.ts";
import { recordTo, replayFrom } from "./recording.ts";
import { viaChat } from "./token-ids/via-chat.ts";

/** Everything is left to the server. Hosted reasoning models refuse a temperature, and others loop at 0. */
export const DEFAULT_SAMPLING: Sampling = { temperature: null, top_p: null, max_tokens: null, extra: {} };

const PING = { messages: [{ role: "user", content: "Say OK." } as const], max_tokens: 16, oneOff: true };
/** A gateway may send the same request to another provider the next time. */
const REFUSAL_ATTEMPTS = 2;

/**
 * A chat model, checked to be there. The retriever's defaults to the agent's. `arm` is the label of the arm whose
 * own model this is, under which a recording names it.
 */
export async function connectChat(
  role: CallScope["role"],
  settings: ModelSettings,
  sampling: Sampling = DEFAULT_SAMPLING,
  signal?: AbortSignal,
  arm?: string,
): Promise<ChatProvider> {
  const { token_ids } = sampling;
  if (settings.replay !== undefined) {
    if (settings.record !== undefined) throw new InputError("Give --record or --replay, not both.");
    return replayFrom({ dir: settings.replay, role, arm, token_ids });
  }
  refuseOwnFields(sampling.extra);
  const api = role === "retriever" ? (settings.retrieverApi ?? settings.api) : settings.api;
  const located = locateChat(role, settings);
  if (token_ids && providerAt(located.baseUrl))
    throw new InputError(
      `--token-ids needs vLLM, SGLang or llama.cpp, and ${addressOf(located)} is a hosted service.`,
    );
  const served = await discoverModel(located, { api, notify: settings.notify, signal });
  const listed = served.provider ? `${served.provider}/${served.name}` : served.name;
  const prices = (await openPriceTable())(listed, served.baseUrl, sampling.extra.service_tier);
  const model: ServedModel = {
    ...served,
    prices,
    ...(token_ids && { api: "chat", baseUrl: urlOf(served, "").href }),
  };
  const retry = settings.replyTimeout === undefined ? {} : { timeoutMs: settings.replyTimeout * 1000 };
  const habits = newHabits(model);
  const client = (): ChatModel => chatClient(model, sampling, retry, habits);
  const once = chatClient(model, sampling, { ...retry, attempts: 1 }, habits);
  const persist = waitingOutOutages(model, (signal) => once.complete(PING, signal), settings);
  const live: ChatProvider = {
    name: model.name,
    provider: providerAt(model.baseUrl)?.names[0],
    contextLimit: model.contextLimit,
    source: "live",
    api: served.api,
    rates: prices?.rates(),
    open: () => persistent(token_ids ? viaChat(client()) : client(), persist),
    probe: (signal) => probeServer(client(), model, sampling.max_tokens, signal),
    async ping(signal) {
      const completion = await persistent(client(), persist).complete(PING, signal);
      if (!completion.ok) return completion.refusal;
      const lacksIds = token_ids && !completion.reply.token_ids;
      return lacksIds
        ? `The server at ${addressOf(model)} answered without token ids and their logprobs.`
        : undefined;
    },
    probeTools: (tools, signal) => probeTools(persistent(client(), persist), tools, signal),
  };
  return settings.record === undefined
    ? live
    : recordTo(live, { dir: settings.record, role, arm, token_ids });
}

/** A request that the server will not take ends the episode as `refused`. A server that fails is thrown. */
function persistent(client: ChatModel, persist: Persist): ChatModel {
  return {
    async complete(request, signal) {
      for (let attempt = 1; ; attempt++) {
        try {
          return await persist(() => client.complete(request, signal), signal);
        } catch (error) {
          if (!(error instanceof RequestRejectedError)) throw error;
          if (attempt === REFUSAL_ATTEMPTS) return { ok: false, stop: "refused", refusal: error.message };
        }
      }
    },
  };
}

/** Whether the settings name a model for the agent, or a place to find one. */
export function namesModel({ model, baseUrl, replay }: ModelSettings): boolean {
  return (model ?? baseUrl ?? replay) !== undefined;
}
