import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A loopback server that lasts for the current test. `handle` gets `{url, headers, body}` and the raw response.
 * It returns `{status, headers, body}`, or nothing if it has dealt with the response itself.
 */
export async function serve(handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const request = { url: incoming.url, headers: incoming.headers, body: raw ? JSON.parse(raw) : undefined };
    requests.push(request);
    const answer = await handle(request, response);
    if (!answer) return;
    const { status = 200, headers = {}, body = "" } = answer;
    response.writeHead(status, headers);
    response.end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/**
 * A scripted chat server with one model, "scripted". `script` gets each chat request's body and the raw
 * response, and returns a `reply(...)` or a failure. `chats` lists those bodies. The check that
 * `bench run` makes before it starts is answered here, and the script never sees it.
 */
export async function serveModel(script) {
  const chats = [];
  const { url, requests } = await serve(({ url, body }, response) => {
    if (url === "/v1/models") return { body: { data: [{ id: "scripted", max_model_len: 32768 }] } };
    if (url !== "/v1/chat/completions") return { status: 404 };
    if (body.tools?.[0]?.function.name === "report_ready") return reply({ calls: [["report_ready", {}]] });
    chats.push(body);
    return script(body, response);
  });
  return { baseUrl: `${url}/v1`, chats, requests };
}

let callIds = 0;

/** A chat completion. Each call is `[name, arguments]`; arguments given as a string go out as they are. */
export function reply({ content = null, calls = [], usage = {}, finish = undefined } = {}) {
  const tool_calls = calls.map(([name, args]) => ({
    id: `call_${++callIds}`,
    type: "function",
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  const message = { role: "assistant", content, tool_calls: calls.length ? tool_calls : null };
  return {
    body: {
      choices: [{ message, finish_reason: finish ?? (calls.length ? "tool_calls" : "stop") }],
      usage: usage && { prompt_tokens: 100, completion_tokens: 10, ...usage },
    },
  };
}

/** How many replies a conversation has had so far. */
export const roundOf = (body) => body.messages.filter((message) => message.role === "assistant").length;
