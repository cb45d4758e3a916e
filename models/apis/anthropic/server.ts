import { pick } from "es-toolkit/object/pick";
import { z } from "zod";
import { type ChatMessage, JsonObject, type ToolDefinition } from "../../chat.ts";
import { objectsOf } from "../adapter.ts";
import {
  eventStream,
  type HttpResponse,
  jsonResponse,
  optional,
  PLACEHOLDER_KEY,
  type Route,
} from "../route.ts";

/** Every other field is dropped, which is what pins the model and its sampling. */
const FIELDS = [
  "system",
  "messages",
  "tools",
  "tool_choice",
  "stop_sequences",
  "max_tokens",
  "thinking",
  "output_config",
  "context_management",
  "cache_control",
];
const HEADERS = ["anthropic-beta"];

/** A file by address, or a tool that the server hosts, would have the server go online for the agent. */
const Source = z.object({ type: z.enum(["base64", "text"], "expected the file's own data") });
const ToolType = z
  .string()
  .regex(/^(custom|(bash|text_editor)_\d+)$/, "expected a tool that the program runs");

const Block = z.object({
  type: z.string(),
  text: optional(z.string()),
  tool_use_id: optional(z.string()),
  source: optional(Source),
  /** Of a block that adds a tool in the middle of a conversation. */
  tool: optional(z.object({ definition: optional(z.object({ type: optional(ToolType) })) })),
  get content(): z.ZodType<Block[] | undefined> {
    return optional(Content);
  },
});
interface Block {
  readonly type: string;
  readonly text?: string;
  readonly tool_use_id?: string;
  readonly content?: Block[];
}
const Content: z.ZodType<Block[]> = z.preprocess(
  (value) => (typeof value === "string" ? [{ type: "text", text: value }] : value),
  z.array(Block),
);

const Message = z.object({ role: z.enum(["system", "user", "assistant"]), content: Content });
const Tool = z.object({
  type: optional(ToolType),
  name: z.string(),
  description: optional(z.string()),
  input_schema: z.unknown().optional(),
});

/** What is checked, and read for the trajectory. The fields themselves go on as they came. */
const Body = z.object({
  system: optional(Content),
  messages: z.array(Message).min(1),
  tools: optional(z.array(Tool)),
  stream: optional(z.boolean()),
});

const ERROR_TYPES: Readonly<Record<number, string>> = {
  403: "permission_error",
  404: "not_found_error",
  500: "api_error",
};

/** Anthropic's Messages API. Requests and replies pass in its own terms. */
export function anthropicRoute(): Route {
  return {
    path: "/v1/messages",
    variables: (url, modelName) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: PLACEHOLDER_KEY,
      ANTHROPIC_MODEL: modelName,
    }),
    error: (status, _code, message) => errorResponse(status, message),
    read(json, headers) {
      const { system, messages, tools, stream } = Body.parse(json);
      return {
        request: {
          messages: [{ role: "system" as const, content: system ?? [] }, ...messages].flatMap(chatMessagesOf),
          tools: tools?.map(chatToolOf),
          native: { body: pick(JsonObject.parse(json), FIELDS), headers: pick(headers, HEADERS) },
        },
        respond({ body = {} }) {
          // Our client keeps the text of a call that was cut off. The server would refuse it in a history.
          const content = objectsOf(body.content).map(({ partial_json: _, ...block }) => block);
          const message = { ...body, content };
          return stream ? eventStream(eventsOf(message)) : jsonResponse(200, message);
        },
        overflow: () => errorResponse(400, "prompt is too long"),
      };
    },
  };
}

function errorResponse(status: number, message: string): HttpResponse {
  const type = ERROR_TYPES[status] ?? "invalid_request_error";
  return jsonResponse(status, { type: "error", error: { type, message } });
}

function chatMessagesOf({ role, content }: z.infer<typeof Message>): ChatMessage[] {
  const textOf = (blocks: readonly Block[] = []): string =>
    blocks.flatMap(({ text }) => text ?? []).join("\n");
  const results = content
    .filter(({ type }) => type === "tool_result")
    .map(
      (block): ChatMessage => ({
        role: "tool",
        tool_call_id: block.tool_use_id,
        content: textOf(block.content),
      }),
    );
  const text = textOf(content);
  return text || role === "assistant" ? [...results, { role, content: text }] : results;
}

function chatToolOf({ name, description, input_schema }: z.infer<typeof Tool>): ToolDefinition {
  return { type: "function", function: { name, description, parameters: input_schema } };
}

function eventsOf(message: JsonObject): JsonObject[] {
  const ending = pick(message, ["stop_reason", "stop_sequence", "stop_details"]);
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null, stop_sequence: null } },
    ...objectsOf(message.content).flatMap((block, index) => {
      const { empty, deltas } = splitBlock(block);
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: ending, usage: message.usage ?? {} },
    { type: "message_stop" },
  ];
}

/** Clients take these fields from deltas alone. */
function splitBlock({ type, text, thinking, signature, input }: JsonObject): {
  empty: JsonObject;
  deltas: JsonObject[];
} {
  switch (type) {
    case "text":
      return { empty: { text: "" }, deltas: [{ type: "text_delta", text }] };
    case "thinking":
      return {
        empty: { thinking: "", signature: "" },
        deltas: [
          { type: "thinking_delta", thinking },
          { type: "signature_delta", signature: signature ?? "" },
        ],
      };
    case "tool_use":
      return {
        empty: { input: {} },
        deltas: [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
      };
    default:
      return { empty: {}, deltas: [] };
  }
}
