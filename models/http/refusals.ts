import { keyRemedy } from "../keys.ts";
import { type Flags, flagsFor, type Model, type Role } from "../model.ts";

/** A refusal that concerns one request, and leaves the others alone. */
export type RequestFault = "overflow" | "moderation" | "malformed_call" | "forbidden" | "unknown";

/** What a failed answer means: ask again, give up this request, or stop the run and tell the user what to do. */
export type Diagnosis =
  { readonly kind: "passing" | RequestFault } | { readonly kind: "fatal"; readonly remedy: string };

type Rule = {
  /** Either one is enough: the status, or a wording anywhere in the answer's body. */
  readonly status?: readonly number[];
  readonly wordings?: readonly RegExp[];
  readonly except?: Role;
} & (
  | { readonly kind: "passing" | RequestFault }
  | { readonly kind: "fatal"; remedy(model: Model, flags: Flags): string }
);

/**
 * All that we know of how servers refuse. The first rule that matches decides. Wordings come before statuses,
 * because servers and proxies disagree on the status of nearly every refusal.
 */
const RULES: readonly Rule[] = [
  {
    // First, because these answers quote what the model or the prompt said, which may match any later rule.
    kind: "malformed_call",
    wordings: [
      /tool_use_failed|output_parse_failed|failed to call a function|tool call validation failed/i, // Groq
      /(error parsing|failed to parse) tool call|failed to parse (input at pos|tool_calls)/i, // Ollama, llama.cpp
      /model output does not match the expected|MALFORMED_FUNCTION_CALL/i, // llama.cpp, Gemini
      /model produced invalid sequence as part of ToolUse/i, // Bedrock
    ],
  },
  {
    kind: "moderation",
    wordings: [
      /(requires|by|failed|content) moderation|moderation[_ ](blocked|error)|flagged_input|(was|been) flagged/i, // OpenRouter, OpenAI
      /content[_ ](filter|policy|management policy)|ContentPolicyViolation|invalid_prompt/i, // Azure, LiteLLM, Anthropic
      /data_?inspection_?failed|Content Exists Risk|considered high risk|PROHIBITED_CONTENT/i, // DashScope, DeepSeek, Kimi, Gemini
    ],
  },
  {
    kind: "fatal",
    wordings: [/request too large for .* per (min|day)/i], // OpenAI as a 429, Groq as a 413
    remedy: (_, flags) =>
      "One request is larger than the account's rate limit, so waiting cannot help. " +
      `Move to a higher usage tier, or lower ${flags.maxTokens}.`,
  },
  {
    // Gemini's limit by the minute speaks of quota and billing too.
    kind: "passing",
    wordings: [/PerMinute|too many tokens, please wait/i],
  },
  {
    kind: "fatal",
    status: [402],
    wordings: [
      /insufficient[_ ](quota|balance|credit|funds)|exceeded_current_quota|Arrearage/i, // OpenAI, DeepSeek, Jina, Kimi, DashScope
      /(credit|balance)[^."]{0,30}(too low|insufficient|not enough|used up|exhausted|depleted)/i, // Anthropic
      /(out of|no more|used all available) credits|billing[_ ](hard[_ ]limit|error)/i, // xAI, OpenAI
      /(reached|exceeded|hit)[^."]{0,40}(usage|spend(ing)?) (limit|cap)/i, // Anthropic
      /(usage|spend(ing)?|key) (limit|cap)[^."]{0,30}(reached|exceeded|used up|exhausted)/i, // OpenRouter
      /budget[_ ](has been )?exceeded|ExceededBudget/i, // LiteLLM
    ],
    remedy: () => "Add credit to the account or raise its spending limit, then run the same command again.",
  },
  // What a rate limit says of tokens and limits is no overflow.
  { kind: "passing", status: [429] },
  {
    kind: "overflow",
    status: [413],
    wordings: [
      /context[_ ](length|window|size)[_ ](has been |is )?exceed|exceed_context_size|ContextWindowExceeded/i, // OpenAI, llama.cpp, MiniMax, LiteLLM
      /(maximum|model's|configured|greater than the) (context|model|prompt) (length|size)/i, // vLLM, SGLang, xAI, LM Studio
      /exceed(s|ed)? (the )?(available |max )?context/i, // OpenAI, llama.cpp, Anthropic, Ollama
      /(prompt|input) (is )?too (long|large)|prompt exceeds max length|request_too_large/i, // Anthropic, Bedrock, Z.ai
      /(input|prompt) token count.{0,40} exceeds/i, // Gemini, Copilot
      /maximum allowed (input )?length|range of input length|exceeded model token limit/i, // SGLang, Poolside, DashScope, Kimi
      /reduce the length of the messages|too large to process|INPUT_TOKEN_LIMIT_EXCEEDED/i, // Groq, llama.cpp, Jina
      /`?max_new_tokens`? must be <=/i, // Text Generation Inference, Together
    ],
  },
  {
    kind: "fatal",
    wordings: [
      /(use|only supported in|supported (only )?(on|by|with)) (the )?(\/?v1\/responses|Responses API)/i,
    ],
    remedy: (_, flags) => `Give ${flags.api} responses.`,
  },
  {
    kind: "fatal",
    // The user did not choose its temperature, so the client asks again without one.
    except: "verifier",
    wordings: [
      /temperature[^.]{0,60}(not support|unsupported|deprecated|only)|(unsupported|invalid)[^.]{0,30}temperature/i,
      /temperature\W+extra inputs are not permitted/i,
    ],
    remedy: (_, flags) => `Give ${flags.noTemperature}.`,
  },
  {
    kind: "fatal",
    wordings: [
      /max_(completion_|output_)?tokens\W+(is too large|must be less than|\d+ > \d+)|range of max_tokens/i,
    ],
    remedy: (_, flags) => `Lower ${flags.maxTokens}.`,
  },
  {
    kind: "fatal",
    status: [404, 405],
    wordings: [/model_not_found|model not exist|not a valid model|invalid model|unknown model/i],
    remedy: ({ role, api }, flags) =>
      `Check the model's name, and ${flags.url}, which usually ends in /v1.` +
      (role !== "embedder"
        ? ` If the server has another API than ${api}, give ${flags.api} chat, anthropic or responses.`
        : ""),
  },
  {
    kind: "fatal",
    status: [401],
    wordings: [/API_KEY_INVALID|incorrect API key|API key not valid/i], // Gemini and xAI, as a 400
    remedy: keyRemedy,
  },
  // The key may lack a right, or a firewall may dislike one prompt. Only another request can tell.
  { kind: "forbidden", status: [403] },
];

/** Some servers quote the request in their answer, so words that were `sent` never stop the run. */
export function diagnose(model: Model, status: number, body: string, sent = ""): Diagnosis {
  const said = body.slice(0, 20_000);
  const isSaid = (wording: RegExp): boolean => wording.test(said);
  const isServersOwn = (wording: RegExp): boolean =>
    said.match(new RegExp(wording, "gi"))?.some((words) => !sent.includes(words)) ?? false;
  const rule = RULES.find(
    (rule) =>
      rule.except !== model.role &&
      (rule.status?.includes(status) || rule.wordings?.some("remedy" in rule ? isServersOwn : isSaid)),
  );
  if (!rule) return { kind: status === 408 || (status >= 500 && status !== 501) ? "passing" : "unknown" };
  if (!("remedy" in rule)) return { kind: rule.kind };
  return { kind: rule.kind, remedy: rule.remedy(model, flagsFor(model)) };
}
