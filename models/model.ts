import type { Api } from "./chat.ts";
import type { Key } from "./keys.ts";
import type { PriceList } from "./prices.ts";
import { ANTHROPIC, providerAt } from "./providers.ts";

/** A model in any role: what it is called, where it is, and how to reach it. */
export interface Model extends Key {
  readonly role: Role;
  /** Left out, it is the server's only one. */
  readonly name?: string;
  /** An embedder's route belongs to `chat`. */
  readonly api: Api;
  /** Up to and including `/v1`. */
  readonly baseUrl: string;
  /** If it was named as `PROVIDER/NAME`: the provider's usual name, and the whole of what was typed. */
  readonly provider?: string;
  readonly typed?: string;
  /** A retriever that was given no address of its own. */
  readonly atAgentsServer?: boolean;
}

/** A model whose server has been asked about it. */
export interface ServedModel extends Model {
  readonly name: string;
  readonly contextLimit: number | null;
  /** What its server runs, where the list of models tells, such as `vllm`. */
  readonly software?: string;
  /** Absent if the table of prices does not know it. */
  readonly prices?: PriceList;
}

const AGENT = {
  model: "--model",
  url: "--base-url",
  api: "--api",
  noTemperature: "--temperature default",
  maxTokens: "--max-output-tokens",
};

/** What the user types to change each setting of a role, for messages. */
const FLAGS = {
  agent: AGENT,
  verifier: { ...AGENT, model: "verifier=" },
  retriever: {
    model: "--retriever-model",
    url: "--retriever-base-url",
    api: "--retriever-api",
    noTemperature: "codegrep:temperature=default",
    maxTokens: "codegrep:max_tokens=",
  },
  embedder: { ...AGENT, model: "--embedding-model", url: "--embedding-base-url" },
};
export type Role = keyof typeof FLAGS;
export type Flags = typeof AGENT;

export function flagsFor({ role, atAgentsServer }: Model): Flags {
  return atAgentsServer ? { ...FLAGS[role], url: AGENT.url } : FLAGS[role];
}

/** The address without any password or query, for messages. */
export function addressOf({ baseUrl }: Model): string {
  const { origin, pathname } = new URL(baseUrl);
  return origin + pathname.replace(/\/+$/, "");
}

export function urlOf({ baseUrl, api }: Model, route: string, query: Record<string, string> = {}): URL {
  const url = new URL(baseUrl);
  const path = url.pathname.replace(/\/+$/, "");
  // Providers publish the address of their Messages API without /v1, since Anthropic's own clients add it.
  url.pathname = (api === "anthropic" && !path.endsWith("/v1") ? `${path}/v1` : path) + route;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

export function headersOf({ baseUrl, api, apiKey }: Model): Record<string, string> {
  const bearer = apiKey && { authorization: `Bearer ${apiKey}` };
  if (api !== "anthropic") return { ...bearer };
  return {
    "anthropic-version": "2023-06-01",
    ...(apiKey && { "x-api-key": apiKey }),
    // Other servers of this API, such as vLLM, check the same header as on their other routes.
    ...(providerAt(baseUrl) !== ANTHROPIC && bearer),
  };
}
