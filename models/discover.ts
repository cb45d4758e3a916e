import { z } from "zod";
import { InputError } from "../io/errors.ts";
import { didYouMean } from "../io/suggest.ts";
import { callServer, RequestRejectedError, ServerUnavailableError } from "./http/call.ts";
import { keyRemedy } from "./keys.ts";
import type { ModelSettings } from "./locate.ts";
import { addressOf, flagsFor, type Model, type ServedModel } from "./model.ts";

const limit = z.number().positive().nullish().catch(null);

const Models = z.array(
  z.object({
    id: z.string(),
    max_model_len: limit, // vLLM and SGLang
    owned_by: z.string().nullish().catch(null),
    max_input_tokens: limit, // Anthropic
    context_length: limit, // OpenRouter and Together
    meta: z.object({ n_ctx: limit }).nullish().catch(null), // llama.cpp
  }),
);
type Models = z.infer<typeof Models>;

/** Anthropic's list comes in pages, and Together's is a bare array. */
const Page = z.preprocess(
  (json) => (Array.isArray(json) ? { data: json } : json),
  z.object({ data: Models, has_more: z.boolean().nullish().catch(null) }),
);
const MOST_PAGES = 50;

/**
 * Asks a server which models it has, and so checks the address before anything is spent. `name` may be left out
 * when the server has only one. Given a name, the list cannot veto it, since many are wrong: the first real call
 * decides. `api` is the one that the user asked for, if any.
 */
export async function discoverModel(
  model: Model,
  { api, notify, signal }: Pick<ModelSettings, "api" | "notify"> & { readonly signal?: AbortSignal },
): Promise<ServedModel> {
  const flags = flagsFor(model);
  if (!/^https?:\/\//i.test(model.baseUrl) || !URL.canParse(model.baseUrl)) {
    throw new InputError(
      `${flags.url} must be an address such as http://localhost:8000/v1, not "${model.baseUrl}".`,
    );
  }
  const address = addressOf(model);
  const models = await listModels(model, signal).catch((error: Error): Models => {
    signal?.throwIfAborted();
    // A server that is still starting would report its context limit later, and that is part of the setup.
    if (error instanceof ServerUnavailableError && [undefined, 502, 503, 504].includes(error.status))
      throw new InputError(`${error.message}. Start the server, or correct ${flags.url}.`);
    if (model.name !== undefined) return [];
    const key =
      error instanceof RequestRejectedError && error.fault === "forbidden" ? ` ${keyRemedy(model)}` : "";
    throw new InputError(
      `${error.message.replace(/\.?$/, ".")}${key} If the server has no list of models, give ${flags.model}.`,
    );
  });
  const ids = models.map(({ id }) => id);
  // Some names begin with a provider's, such as openai/gpt-oss-120b on a vLLM that OPENAI_BASE_URL points to.
  const whole = ids.find((id) => id === model.typed);
  const name = whole ?? model.name;
  const offer = `It has: ${ids.slice(0, 8).join(", ") || "none"}${ids.length > 8 ? ", and more" : ""}.`;
  if (name === undefined && models.length !== 1) {
    throw new InputError(`Choose a model of the server at ${address} with ${flags.model}. ${offer}`);
  }
  const found =
    models.find(({ id }) => name === undefined || id === name) ??
    models.find(({ id }) => isAlias(name ?? "", id));
  if (name !== undefined && !found && models.length > 0) {
    const unlisted = `The server at ${address} lists no model "${name}".${didYouMean(name, ids) || ` ${offer}`}`;
    // llama.cpp would answer to any name, and the results would carry the wrong one.
    if (models.some(({ meta }) => meta)) throw new InputError(unlisted);
    notify?.(`warning: ${unlisted}`);
  }
  return {
    ...model,
    name: name ?? found?.id ?? "",
    // Such a server is not OpenAI's, and may well lack its newer API.
    ...(whole && model.api === "responses" && !api && { api: "chat" }),
    contextLimit:
      found?.max_model_len ?? found?.max_input_tokens ?? found?.context_length ?? found?.meta?.n_ctx ?? null,
    software: (found ?? models[0])?.owned_by ?? model.provider,
  };
}

/** Ollama lists "x:latest" and Anthropic "x-20250929", and both take "x". OpenRouter lists "x" and takes "x:nitro". */
function isAlias(name: string, id: string): boolean {
  const undated = id.replace(/-\d{8}$/, "");
  return (
    [`${name}:latest`, `models/${name}`].includes(id) ||
    name.startsWith(`${id}:`) ||
    (undated !== id && [undated, `${undated}-latest`, `${undated}-0`].includes(name))
  );
}

async function listModels(model: Model, signal?: AbortSignal): Promise<Models> {
  const retry = { attempts: 4, firstDelayMs: 200, maxDelayMs: 2000, timeoutMs: 20_000 };
  const parse = (json: unknown): z.infer<typeof Page> => Page.parse(json);
  const models: Models = [];
  for (let page = 0; page < MOST_PAGES; page++) {
    const after_id = models.at(-1)?.id;
    const query = after_id ? { after_id } : undefined;
    const { data, has_more } = await callServer(model, "/models", { query, parse, retry, signal });
    models.push(...data);
    if (!has_more) break;
  }
  return models;
}
