import { describe, expect, test } from "vitest";
import { openProxy } from "../../../harness/agents/program/proxy.ts";
import { writeTrajectory } from "../../../harness/runner/instance/trajectory.ts";
import { anthropicRoute } from "../../../models/apis/anthropic/server.ts";
import { chatRoute } from "../../../models/apis/chat/server.ts";
import { responsesRoute } from "../../../models/apis/responses/server.ts";
import { meter } from "../../../models/meter.ts";

// What the relay does with each API's requests and replies, with no program and no server.

const usage = { prompt: 7, completion: 2, cached: 3, reasoning: null, total: 9 };
const replyOf = (fields) => ({
  ok: true,
  reply: { content: "", reasoning: null, tool_calls: [], finish_reason: null, usage, ...fields },
});
const HI = [{ role: "user", content: "hi" }];

/** A proxy whose model gives these completions in turn. `sent` lists the requests that reached the model. */
function proxied(route, completions = [], limits = {}) {
  const sent = [];
  const writer = writeTrajectory("id", { name: "mine", version: "1" });
  const complete = async (request) => completions[sent.push(request) - 1] ?? replyOf({ body: {} });
  const model = meter({ complete }, { ...limits, observe: writer.observe });
  const proxy = openProxy(route, model, new AbortController().signal);
  const post = (body, { path = route.path, headers = {} } = {}) =>
    proxy.answer({ method: "POST", path, headers, body: JSON.stringify(body) });
  return { post, sent, model, close: proxy.close, trajectory: () => writer.finish(usage, {}) };
}

function eventsOf({ body }) {
  return [...body.matchAll(/^event: (.*)\ndata: (.*)\n\n/gm)].map(([, name, data]) => {
    expect(JSON.parse(data).type).toBe(name);
    return JSON.parse(data);
  });
}

describe.each([
  ["chat", chatRoute, { messages: HI }, /context_length_exceeded/],
  ["anthropic", anthropicRoute, { messages: HI, max_tokens: 9 }, /prompt is too long/],
  ["responses", responsesRoute, { input: "hi" }, /context_length_exceeded/],
])("%s", (_, route, body, overflow) => {
  test("a limit stops the calls before the server is asked again", async () => {
    const { post, sent, close } = proxied(route(), [], { maxRounds: 1 });
    expect([(await post(body)).status, (await post(body)).status, sent.length]).toEqual([200, 403, 1]);
    expect(await close()).toMatchObject({ stop: "max_rounds", replies: 1 });
  });

  test("an overflow goes back in the provider's words, and an unknown refusal ends the episode", async () => {
    const stops = ["context_overflow", "context_overflow", "refused"].map((stop) => ({ ok: false, stop }));
    const { post, close } = proxied(route(), stops);
    for (const stream of [false, true]) expect((await post({ ...body, stream })).body).toMatch(overflow);
    await post(body);
    expect((await close()).stop).toBe("refused");
  });

  test("a call that the server could not read is a round, and the program is told to try again", async () => {
    const { post, model } = proxied(route(), [replyOf({ finish_reason: "malformed_call" })]);
    expect([(await post(body)).status, model.read().rounds]).toEqual([500, 1]);
  });

  test("only its own path is answered", async () => {
    const { post } = proxied(route());
    const paths = [
      "/v1/chat/completions",
      "/v1/messages?beta=true",
      "/v1/responses",
      "/v1/responses/compact",
    ];
    const responses = await Promise.all(paths.map((path) => post(body, { path })));
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 404, 404, 404]);
  });
});

const ADDRESS = "http://example.invalid/";
const user = (part) => [{ role: "user", content: [part] }];
const IMAGE = { type: "image", source: { type: "url", url: ADDRESS } };

test.each([
  ["a hosted tool", chatRoute, { messages: HI, tools: [{ type: "web_search" }] }],
  ["an image by address", chatRoute, { messages: user({ type: "image_url", image_url: { url: ADDRESS } }) }],
  ["no messages", chatRoute, { messages: [] }],
  [
    "a hosted tool",
    anthropicRoute,
    { messages: HI, tools: [{ type: "web_fetch_20250910", name: "web_fetch" }] },
  ],
  ["an image by address", anthropicRoute, { messages: user(IMAGE) }],
  [
    "a result with such an image",
    anthropicRoute,
    { messages: user({ type: "tool_result", content: [IMAGE] }) },
  ],
  ["a hosted tool", responsesRoute, { input: HI, tools: [{ type: "web_search" }] }],
  [
    "a hosted tool in the input",
    responsesRoute,
    { input: [{ type: "additional_tools", tools: [{ type: "mcp" }] }] },
  ],
  ["a file by address", responsesRoute, { input: user({ type: "input_file", file_url: ADDRESS }) }],
  ["an image by address", responsesRoute, { input: user({ type: "input_image", image_url: ADDRESS }) }],
  ["a stored history", responsesRoute, { input: HI, previous_response_id: "resp_1" }],
])("%s is refused (%#)", async (_, route, body) => {
  const { post, sent } = proxied(route());
  expect([(await post(body)).status, sent]).toEqual([400, []]);
});

const SAMPLING = { model: "other", temperature: 2, top_p: 0.1 };

describe("chat", () => {
  test("a program chooses neither the model nor its sampling", async () => {
    const { post, sent } = proxied(chatRoute());
    await post({ ...SAMPLING, messages: HI, max_tokens: 1, seed: 1, tools: null, stop: ["x"] });
    expect(sent).toEqual([{ messages: HI, stop: ["x"] }]);
  });

  test("each repeated reply gets its own signatures back, though the server reuses ids and the history is cut", async () => {
    const native = (n) => ({ api: "chat", items: [{ signature: n }] });
    const tool_calls = [{ id: "call_0", name: "bash", arguments: "{}" }];
    const replies = [{ tool_calls }, { tool_calls }, { content: "So.\n" }, { tool_calls }];
    const { post, sent } = proxied(
      chatRoute(),
      replies.map((reply, n) => replyOf({ ...reply, native: native(n) })),
    );
    const said = [];
    for (const _ of replies) said.push(JSON.parse((await post({ messages: HI })).body).choices[0].message);
    await post({ messages: [...HI, { role: "assistant", content: "An example." }, ...said.slice(1)] });
    expect(sent.at(-1).messages.map((message) => message.native)).toEqual([
      undefined,
      undefined,
      ...[1, 2, 3].map(native),
    ]);
  });
});

const CALLED = { tool_calls: [{ id: "c1", name: "bash", arguments: '{"command":"ls"}' }] };
const STEPS = [
  { source: "system", message: "Be brief." },
  { source: "user", message: "hi" },
  { source: "agent", observation: { results: [{ source_call_id: "c1", content: "a.py" }] } },
  { source: "agent" },
];

describe("anthropic", () => {
  const content = [
    { type: "thinking", thinking: "", signature: "c2ln" },
    { type: "redacted_thinking", data: "ZGF0YQ" },
    { type: "text", text: "né\n\n" },
    { type: "tool_use", id: "c1", name: "bash", input: { command: "ls" }, caller: { type: "direct" } },
  ];
  const message = {
    id: "msg_1",
    content,
    stop_reason: "tool_use",
    usage: { input_tokens: 4, output_tokens: 2 },
  };
  const first = {
    system: [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }],
    messages: HI,
    tools: [{ name: "bash", input_schema: { type: "object" }, defer_loading: true }],
    max_tokens: 9,
    thinking: { type: "adaptive" },
  };

  test("the conversation passes unchanged both ways, and the trajectory tells it", async () => {
    const { post, sent, trajectory } = proxied(anthropicRoute(), [replyOf({ ...CALLED, body: message })]);
    expect(JSON.parse((await post(first)).body)).toEqual(message);
    const result = { type: "tool_result", tool_use_id: "c1", content: [{ type: "text", text: "a.py" }] };
    const second = { ...first, messages: [...HI, { role: "assistant", content }, ...user(result)] };
    await post(
      { ...second, ...SAMPLING, metadata: { user_id: "random" }, mcp_servers: [{ url: ADDRESS }] },
      { headers: { "anthropic-beta": "effort-2025-11-24", "x-api-key": "not-a-key" } },
    );
    expect(sent[1].native).toEqual({ body: second, headers: { "anthropic-beta": "effort-2025-11-24" } });
    expect(trajectory()).toMatchObject({
      steps: STEPS,
      agent: { tool_definitions: [{ function: { name: "bash", parameters: { type: "object" } } }] },
    });
  });

  test("a stream adds up to the same message", async () => {
    const { post } = proxied(anthropicRoute(), [replyOf({ body: message })]);
    const [start, ...events] = eventsOf(await post({ ...first, stream: true }));
    const built = start.message;
    for (const { type, index, content_block, delta, usage } of events) {
      const block = built.content[index];
      if (type === "content_block_start") built.content.push(content_block);
      else if (type === "message_delta") Object.assign(built, delta, { usage });
      else if (delta?.partial_json) block.input = JSON.parse(delta.partial_json);
      else if (delta) block[delta.type.replace("_delta", "")] += delta[delta.type.replace("_delta", "")];
    }
    expect([built, events.at(-1).type]).toEqual([{ ...message, stop_sequence: null }, "message_stop"]);
  });
});

describe("responses", () => {
  const output = [
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "ZW5j" },
    {
      type: "message",
      id: "m1",
      role: "assistant",
      phase: "commentary",
      content: [{ type: "output_text", text: "né" }],
    },
    { type: "custom_tool_call", id: "ctc_1", call_id: "c1", name: "bash", input: "ls" },
  ];
  const response = {
    id: "resp_1",
    status: "completed",
    output,
    usage: { input_tokens: 7, output_tokens: 2 },
  };
  const first = {
    instructions: "Be brief.",
    input: HI,
    tools: [{ type: "namespace", name: "shell", tools: [{ type: "custom", name: "bash", format: {} }] }],
    reasoning: { effort: "low" },
  };

  test("the provider's items pass unchanged both ways, and the trajectory tells the conversation", async () => {
    const { post, sent, trajectory } = proxied(responsesRoute(), [replyOf({ ...CALLED, body: response })]);
    expect(JSON.parse((await post(first)).body)).toEqual(response);
    const result = { type: "custom_tool_call_output", call_id: "c1", output: "a.py" };
    const input = [{ ...HI[0], id: "random" }, ...output, { ...result, id: "random" }];
    await post({ ...first, ...SAMPLING, input, store: true, client_metadata: { session_id: "random" } });
    expect(sent[1].native.body).toEqual({ ...first, input: [...HI, ...output, result], store: false });
    expect(trajectory()).toMatchObject({
      steps: STEPS,
      agent: { tool_definitions: [{ function: { name: "bash" } }] },
    });
  });

  test.each(["completed", "incomplete"])(
    "a stream that ends %s holds every item, and the text as a delta",
    async (status) => {
      const { post } = proxied(responsesRoute(), [replyOf({ body: { ...response, status } })]);
      const events = eventsOf(await post({ ...first, stream: true }));
      const all = (type) => events.filter((event) => event.type === `response.${type}`);
      expect(all("output_item.done").map(({ item }) => item)).toEqual(output);
      expect(all("output_text.delta")).toMatchObject([{ item_id: "m1", output_index: 1, delta: "né" }]);
      expect(events.at(-1)).toMatchObject({ type: `response.${status}`, response: { ...response, status } });
    },
  );
});
