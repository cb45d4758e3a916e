import { pick } from "es-toolkit/object/pick";
import { z } from "zod";
import { type ChatMessage, JsonObject, type ToolDefinition } from "../../chat.ts";
import { objectsOf } from "../adapter.ts";
import {
  eventStream,
  jsonResponse,
  OVERFLOW,
  openAiError,
  openAiVariables,
  optional,
  type Route,
} from "../route.ts";

/** Every other field is dropped, which is what pins the model and its sampling. */
const FIELDS = [
  "instructions",
  "input",
  "tools",
  "tool_choice",
  "parallel_tool_calls",
  "reasoning",
  "text",
  "include",
];
/** Codex CLI marks the requests that carry their tools among the input. */
const HEADERS = ["x-openai-internal-codex-responses-lite"];

/** A file by address, or a tool that the server hosts, would have the server go online for the agent. */
const Part = z.object({
  text: optional(z.string()),
  image_url: optional(z.string().startsWith("data:")),
  file_url: optional(z.never("expected the file's own data")),
  file_id: optional(z.never("expected the file's own data")),
});
const Callable = z.object({
  type: z.enum(["function", "custom"]),
  name: z.string(),
  description: optional(z.string()),
  parameters: z.unknown().optional(),
});
const Tool = z.discriminatedUnion(
  "type",
  [
    Callable,
    z.object({ type: z.literal("namespace"), tools: z.array(Callable) }),
    z.object({ type: z.literal("tool_search"), execution: z.literal("client") }),
  ],
  "expected a tool that the program runs",
);

const Content = z.preprocess(
  (value) => (typeof value === "string" ? [{ text: value }] : value),
  z.array(Part),
);
const Item = z.object({
  type: z.string().default("message"),
  role: optional(z.enum(["system", "developer", "user", "assistant"])),
  content: optional(Content),
  call_id: optional(z.string()),
  output: optional(Content),
  tools: optional(z.array(Tool)),
});
type Item = z.infer<typeof Item>;

const NOT_STORED = optional(z.never("the server stores nothing, so send the whole history"));

/** What is checked, and read for the trajectory. The fields themselves go on as they came. */
const Body = z.object({
  instructions: optional(z.string()),
  input: z.preprocess(
    (value) => (typeof value === "string" ? [{ role: "user", content: value }] : value),
    z.array(Item).min(1),
  ),
  tools: optional(z.array(Tool)),
  previous_response_id: NOT_STORED,
  conversation: NOT_STORED,
  stream: optional(z.boolean()),
});

/** OpenAI's Responses API. Requests and replies pass in its own terms. */
export function responsesRoute(): Route {
  return {
    path: "/v1/responses",
    variables: openAiVariables,
    error: openAiError,
    read(json, headers) {
      const { instructions, input, tools = [], stream } = Body.parse(json);
      const body = pick(JsonObject.parse(json), FIELDS);
      if (Array.isArray(body.input)) body.input = body.input.map(withoutOwnId);
      const system: ChatMessage[] = instructions ? [{ role: "system", content: instructions }] : [];
      return {
        request: {
          messages: [...system, ...input.flatMap(chatMessagesOf)],
          tools: [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(chatToolsOf),
          native: { body: { ...body, store: false }, headers: pick(headers, HEADERS) },
        },
        respond: ({ body = {} }) => (stream ? eventStream(eventsOf(body)) : jsonResponse(200, body)),
        overflow: () =>
          stream
            ? eventStream(eventsOf({ id: "resp_overflow", status: "failed", error: OVERFLOW, output: [] }))
            : openAiError(400, OVERFLOW.code, OVERFLOW.message),
      };
    },
  };
}

/** The ids that a program gives its own items are random, and would make every arm's first request differ. */
function withoutOwnId(item: JsonObject): JsonObject {
  const { id: _, ...rest } = item;
  const isOwn = item.role ? item.role !== "assistant" : String(item.type).endsWith("_output");
  return isOwn ? rest : item;
}

function chatMessagesOf({ type, role, content, call_id, output }: Item): ChatMessage[] {
  const text = (content ?? output ?? []).flatMap((part) => part.text ?? []).join("\n");
  if (type === "message") return [{ role: role ?? "user", content: text }];
  if (type.endsWith("_output")) return [{ role: "tool", tool_call_id: call_id, content: text }];
  return type.endsWith("_call") ? [{ role: "assistant" }] : [];
}

function chatToolsOf(tool: z.infer<typeof Tool>): ToolDefinition[] {
  if (tool.type === "namespace") return tool.tools.flatMap(chatToolsOf);
  if (tool.type === "tool_search") return [];
  const { name, description, parameters } = tool;
  return [{ type: "function", function: { name, description, parameters } }];
}

function eventsOf(response: JsonObject): JsonObject[] {
  const started = { ...response, status: "in_progress", output: [], usage: null, error: null };
  const ending =
    response.status === "incomplete" || response.status === "failed" ? response.status : "completed";
  return [
    { type: "response.created", response: started },
    ...objectsOf(response.output).flatMap((item, output_index) => {
      const { empty, deltas } = splitItem(item);
      return [
        { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
        ...deltas.map((delta) => ({ ...delta, output_index, item_id: item.id })),
        { type: "response.output_item.done", output_index, item },
      ];
    }),
    { type: `response.${ending}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

/** Some clients take text and arguments from deltas alone. */
function splitItem(item: JsonObject): { empty: JsonObject; deltas: JsonObject[] } {
  if (item.type === "function_call") {
    const delta = { type: "response.function_call_arguments.delta", delta: item.arguments };
    return { empty: { arguments: "" }, deltas: [delta] };
  }
  if (item.type !== "message") return { empty: {}, deltas: [] };
  const deltas = objectsOf(item.content).flatMap((part, content_index): JsonObject[] => {
    const added = { type: "response.content_part.added", content_index, part };
    if (part.type !== "output_text") return [added];
    return [
      { ...added, part: { ...part, text: "" } },
      { type: "response.output_text.delta", content_index, delta: part.text },
    ];
  });
  return { empty: { content: [] }, deltas };
}
