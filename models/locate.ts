import { InputError } from "../io/errors.ts";
import type { Api, CallScope } from "./chat.ts";
import type { OutageSettings } from "./http/outage.ts";
import { keyFor, keyRemedy } from "./keys.ts";
import type { Model } from "./model.ts";
import {
  ANTHROPIC,
  AZURE,
  movedTo,
  OPENAI,
  PROVIDERS,
  type Provider,
  providerAt,
  variable,
} from "./providers.ts";

/** Where the models are, as the flags of the same names say. Keys come from the environment only. */
export interface ModelSettings extends OutageSettings {
  /** `PROVIDER/NAME`, or with `baseUrl` the name that this server knows. */
  readonly model?: string;
  /** Tells apart weights that are served under that name. */
  readonly modelRevision?: string;
  readonly baseUrl?: string;
  /** The provider's own, if left out, and `chat` at any other address. */
  readonly api?: Api;
  readonly retrieverModel?: string;
  readonly retrieverBaseUrl?: string;
  readonly retrieverApi?: Api;
  readonly embeddingModel?: string;
  readonly embeddingBaseUrl?: string;
  /** How many seconds one whole reply may take. */
  readonly replyTimeout?: number;
  /** A folder to write replies to, or to serve them from. */
  readonly record?: string;
  readonly replay?: string;
}

type Role = CallScope["role"];

/** Where a chat model is, from the settings and the environment alone. The retriever's defaults to the agent's. */
export function locateChat(role: Role, settings: ModelSettings): Model {
  const model = role === "retriever" ? locateRetriever(settings) : locate(role, settings);
  // No hosted service answers without a key, so there is no need to ask.
  if (!model.apiKey && providerAt(model.baseUrl))
    throw new InputError(`${new URL(model.baseUrl).hostname} needs a key. ${keyRemedy(model)}`);
  return model;
}

function locateRetriever(settings: ModelSettings): Model {
  const { model, retrieverModel: name, retrieverBaseUrl: baseUrl, retrieverApi: api } = settings;
  const role = "retriever";
  if (baseUrl !== undefined) {
    const own = { role, name, baseUrl, api: api ?? apiAt(baseUrl) } as const;
    if (baseUrl !== (settings.baseUrl ?? movedTo(OPENAI)) || variable("RETRIEVER_API_KEY"))
      return { ...own, ...keyFor(baseUrl, undefined, "RETRIEVER_API_KEY") };
    return locate(role, { baseUrl, model: name, api: api ?? settings.api });
  }
  if (name !== undefined && settings.baseUrl === undefined && providerNamedIn(name))
    return locate(role, { model: name, api });
  const agents = locate(role, { ...settings, model: model ?? name, api: api ?? settings.api });
  return { ...agents, atAgentsServer: true, ...(name !== undefined && { name, typed: undefined }) };
}

function locate(role: Role, { model: name, baseUrl: given, api }: ModelSettings): Model {
  const named = given === undefined && name !== undefined ? providerNamedIn(name) : undefined;
  if (named && name !== undefined) {
    const baseUrl = addressOf(named, api);
    const own = name.slice(name.indexOf("/") + 1);
    const naming = { name: own || undefined, typed: name, provider: named.names[0] };
    return { role, ...naming, baseUrl, api: api ?? named.api ?? "chat", ...keyFor(baseUrl, named) };
  }
  const baseUrl = given ?? movedTo(OPENAI);
  if (baseUrl !== undefined) {
    const likeliest = api === "anthropic" ? ANTHROPIC : OPENAI;
    return { role, name, baseUrl, api: api ?? apiAt(baseUrl), ...keyFor(baseUrl, likeliest) };
  }
  const maker = api === "anthropic" || name?.startsWith("claude") ? ANTHROPIC : OPENAI;
  if (name !== undefined && !name.includes("/") && isSetUp(maker))
    return locate(role, { model: `${maker.names[0]}/${name}`, api });
  throw new InputError(
    (name === undefined
      ? `The ${role} needs a chat model. `
      : `The model "${name}" has no provider or address. `) +
      "Give --model PROVIDER/NAME and set that provider's key, such as anthropic/claude-sonnet-4-5 with " +
      "ANTHROPIC_API_KEY, or give --base-url the address of a server, such as http://localhost:8000/v1. " +
      `The providers are ${PROVIDERS.map(({ names }) => names[0]).join(", ")}.`,
  );
}

/** A gateway in OPENAI_BASE_URL has names such as `google/gemma-3`, and keeps those of providers that are not set up. */
function providerNamedIn(name: string): Provider | undefined {
  const provider = PROVIDERS.find(({ names }) =>
    names.some((one) => name.toLowerCase().startsWith(`${one}/`)),
  );
  return provider && (isSetUp(provider) || !movedTo(OPENAI)) ? provider : undefined;
}

function isSetUp(provider: Provider): boolean {
  return Boolean(variable(provider.keyVariable) ?? movedTo(provider));
}

function addressOf(provider: Provider, api: Api | undefined): string {
  const baseUrl = movedTo(provider) ?? ((api === "anthropic" && provider.messagesUrl) || provider.baseUrl);
  if (baseUrl) return baseUrl;
  throw new InputError(`Set ${provider.urlVariable} to the address of your ${provider.names[0]} resource.`);
}

/** Azure also serves other makers' models, which have only the chat API. */
function apiAt(baseUrl: string): Api {
  const provider = providerAt(baseUrl);
  return (provider !== AZURE && provider?.api) || "chat";
}
