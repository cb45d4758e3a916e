import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Instance } from "../../instances/instance.ts";
import { draw } from "../../io/hash.ts";

export interface Call {
  /** The caller's API key, which tells the workers apart. */
  readonly key: string;
  /** Counts from 0. */
  readonly round: number;
}

interface Chat {
  readonly messages: readonly { role: string; content: string | null }[];
  readonly tools?: readonly { function: { name: string } }[];
}

/**
 * A chat server whose replies follow from the seed and the prompt. It looks around for a while, and applies the
 * reference patch in about two episodes of three. `onCall` may hold a reply back.
 */
export async function serveScriptedModel(
  instances: readonly Instance[],
  seed: number,
  onCall: (call: Call) => Promise<void>,
): Promise<{ baseUrl: string; close(): void }> {
  function movesFor(prompt: string): [name: string, args: object][] {
    const patch = instances.find(({ task }) => prompt.includes(task.problem_statement.trim()))?.patch;
    const lot = Math.floor(draw(seed, prompt) * 6);
    const commands = Array<string>(1 + (lot % 2)).fill("git ls-files | head -3");
    if (lot % 3 > 0)
      commands.push(`echo ${Buffer.from(patch ?? "").toString("base64")} | base64 -d | git apply`);
    const work = commands.map((command): [string, object] => ["execute_bash", { command }]);
    return [...work, ["finish", { message: "Done." }]];
  }

  async function answer({ messages, tools }: Chat, key: string): Promise<object> {
    const probe = tools?.[0]?.function.name === "report_ready";
    const round = messages.filter(({ role }) => role === "assistant").length;
    if (!probe) await onCall({ key, round });
    const prompt = messages.find(({ role }) => role === "user")?.content ?? "";
    const [name, args] = (!probe && movesFor(prompt)[round]) || ["report_ready", {}];
    const call = {
      id: `call_${round}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    };
    return {
      choices: [{ message: { role: "assistant", tool_calls: [call] }, finish_reason: "tool_calls" }],
      usage: { prompt_tokens: JSON.stringify(messages).length, completion_tokens: 10 },
    };
  }

  const server = createServer(async (request, response) => {
    if (request.method === "GET") return void response.end(JSON.stringify({ data: [{ id: "scripted" }] }));
    const chat = await json(request).catch(() => undefined);
    const key = request.headers.authorization?.replace("Bearer ", "") ?? "";
    response.end(chat ? JSON.stringify(await answer(chat as Chat, key)) : undefined);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => void server.close().closeAllConnections(),
  };
}
