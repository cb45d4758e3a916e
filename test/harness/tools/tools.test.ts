import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, test } from "vitest";
import { answerMcp } from "../../../harness/agents/program/mcp.ts";
import { netTokens } from "../../../records/trial.ts";
import { trialPanel } from "../../../reports/dashboard/parts/trial.ts";
import { buildReport } from "../../../reports/report.ts";
import { renderSummary } from "../../../reports/views/summary.ts";
import { sampleRun } from "../../support/agents.ts";
import { TEST_IMAGE } from "../../support/docker.ts";
import { tempDir } from "../../support/files.ts";
import { toyServer } from "../../support/mcp.ts";
import { reply, serve } from "../../support/server.ts";
import { FINISH, inTurn, REPAIR, toyRun } from "../../support/trials.ts";

const namesIn = (body) => body.tools?.map((tool) => tool.function.name) ?? [];
const search = (name, query) => reply({ calls: [[name, { query }]] });
const trialOf = ({ trials }, label, id = "toy__project-1") =>
  trials.find(({ arm, instance }) => arm.label === label && instance.id === id);

test("the arms' first requests differ only in the arm's tools and steering", async () => {
  const toy = await toyRun(() => FINISH);
  const { spec } = toyServer({ inject: "tool", tool: "search+read", steer: "Use search first." });
  await toy.run({ retriever: ["lexical:inject=tool", spec], concurrency: 1 });

  const [baseline, lexical, mcp] = toy.chats.toSorted((a, b) => a.tools.length - b.tools.length);
  expect(toy.chats).toHaveLength(3);
  expect(namesIn(lexical).slice(4)).toEqual(["search_code"]);
  expect({ ...lexical, tools: lexical.tools.slice(0, 4) }).toEqual(baseline);
  expect(mcp.tools.slice(4)).toMatchObject([
    { function: { name: "search", description: "A toy.", parameters: { required: ["query"] } } },
    { function: { name: "read" } },
  ]);
  const [system, task] = mcp.messages;
  const messages = [
    { ...system, content: system.content.replace(/\n\nSearch before you read\.$/, "") },
    { ...task, content: task.content.replace("\nUse search first.\n", "") },
  ];
  expect(messages.map(({ content }, at) => content === mcp.messages[at].content)).toEqual([false, false]);
  expect({ ...mcp, messages, tools: mcp.tools.slice(0, 4) }).toEqual(baseline);
});

test("calls are counted, and the report compares the arm as assigned", async () => {
  const calling = inTurn(search("search_code", " "), search("search_code", "return x"), REPAIR);
  const script = (body) =>
    namesIn(body).includes("search_code") && body.messages[1].content.includes("project-1")
      ? calling(body)
      : FINISH;
  const toy = await toyRun(script, { count: 2 });
  const run = await toy.run({ retriever: "bm25:k=1:inject=tool:label=tool" });

  expect(toy.chats.flatMap(({ messages }) => messages.map(({ content }) => content))).toContain(
    "- lib.py (lines 1-2)",
  );
  expect(trialOf(run, "tool").retrieval.tools.calls).toMatchObject([
    { round: 1, error: true, files: [] },
    { round: 2, error: false, files: ["lib.py"], characters: 20 },
  ]);
  const { arms, comparisons } = buildReport(run);
  expect(arms.find(({ arm }) => arm === "tool")).toMatchObject({
    tool_use: { called: 0.5, calls: 1, errors: 0.5, gold_returned: 0.5, gold_round: 2 },
    retrieval: { precision: 1, recall: 0.5 },
  });
  expect(comparisons[0]).toMatchObject({ n: 2, only_arm: 1, gold_listed: { resolve_rate: null } });
  expect(renderSummary(run)).toMatch(/used.*50%/s);
  expect(JSON.stringify(trialPanel(run.dir, trialOf(run, "tool")))).toMatch(
    /retriever: error.*retriever: gold file/,
  );
});

test("a model behind a tool counts toward net tokens, and each of its searches is recorded and replayed", async () => {
  const answers = ["lib.py", "runner.py"].map((path) =>
    reply({ content: `<answer>{"files": ["${path}"]}</answer>` }),
  );
  const agent = inTurn(search("search_code", "first"), search("search_code", "second"));
  const toy = await toyRun((body) => (namesIn(body).includes("finish") ? agent(body) : answers.shift()));
  const [record, options] = [tempDir(), { retriever: "codegrep:inject=tool", baseline: false }];
  const costs = [];
  const [prices, retrieverPrices] = [0, 1e6].map((price) => ({
    prompt: price,
    completion: price,
    cached: price,
  }));
  const onProgress = ({ cost }) => costs.push(cost);
  const live = await toy.run({ ...options, record, prices, retrieverPrices, onProgress });
  expect(costs.at(-1)).toBe(2 * 110);
  const replayed = await toy.run({ ...options, replay: record, runs: tempDir() });

  expect(toy.chats).toHaveLength(5);
  for (const { trial } of [live, replayed]) {
    expect(trial.retrieval).toMatchObject({ files: ["lib.py", "runner.py"], flags: [] });
    expect(netTokens(trial)).toBe(5 * 110);
  }
});

test.each([
  ["dies in a call", "", ["die", "f", "f"], [true, false, false]],
  ["exits after its first call", "ONE_CALL=1", ["f", "f", "f"], [false, true, false]],
])("a server that %s is started again, and the episode is kept", async (_, variables, queries, errors) => {
  const toy = await toyRun(inTurn(...queries.map((query) => search("search", query)), REPAIR));
  const { spec } = toyServer({ inject: "tool" }, variables);
  const { trial } = await toy.run({ retriever: [spec], baseline: false });
  expect(trial).toMatchObject({ outcome: "resolved", abandoned_tokens: { total: 0 } });
  expect(netTokens(trial)).toBe(toy.chats.length * 110);
  const { calls } = trial.retrieval.tools;
  expect(calls.map(({ error }) => error)).toEqual(errors);
  expect(calls.find(({ error }) => error).failure).toContain("stopped running");
  expect(JSON.stringify(toy.chats.at(-1))).toContain("The tool failed");
});

test("a user's retriever that fails in a call costs the arm that call, and its tokens are then unknown", async () => {
  const toy = await toyRun(inTurn(search("search_code", "crash"), search("search_code", "f"), REPAIR));
  async function retrieve({ task }) {
    if (task.problem_statement === "crash") throw new Error("Out of memory.");
    return { hits: [], tokens: { prompt: 5, completion: 1, cached: 0, reasoning: 0, total: 6 } };
  }
  const arm = { label: "mine", version: "1", inject: "tool", retriever: { retrieve } };
  const { trial } = await toy.run({ retriever: [arm], baseline: false });
  expect(trial).toMatchObject({ outcome: "resolved", retrieval: { tokens: { total: null } } });
  expect(trial.retrieval.tools.calls).toMatchObject([
    { error: true, failure: "Out of memory." },
    { error: false },
  ]);
});

test("a schema that the model's server refuses is found before the baseline is paid for", async () => {
  const refusal = {
    status: 400,
    body: { error: { message: "input_schema does not support oneOf at the top level" } },
  };
  const toy = await toyRun(() => FINISH);
  const { url } = await serve(async ({ url, body }) => {
    if (JSON.stringify(body?.tools)?.includes("oneOf")) return refusal;
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const passed = await fetch(new URL(url, toy.baseUrl), init);
    return { status: passed.status, body: await passed.text() };
  });
  const { spec } = toyServer({ inject: "tool", tool: "search+pick", label: "mine" });
  await expect(toy.run({ retriever: [spec], baseUrl: `${url}/v1` })).rejects.toThrow(
    /mine cannot take effect.*pick.*oneOf/s,
  );
  expect(toy.chats).toEqual([]);
});

test.each([
  [{ retriever: "bm25:inject=tool", agent: "agentless" }, "cannot be given tools"],
  [{ retriever: "bm25:inject=tool", agent: "aider" }, "cannot be given tools"],
  [{ retriever: "oracle:inject=tool" }, "takes no query"],
  [{ retriever: "bm25:steer=Use it." }, "needs inject=tool"],
])("refuses %j", async (options, message) => {
  await expect((await toyRun(() => FINISH)).run(options)).rejects.toThrow(message);
});

test("the official client can use the tools that a program is offered", async () => {
  const tools = {
    tools: [{ name: "find", inputSchema: { type: "object" }, outputSchema: { type: "object" } }],
    instructions: "Find first.",
    call: async (name, args) => ({ text: `${name} ${args.query}`, error: false }),
  };
  const fetch = async (_, { method, body }) => {
    const answer = await answerMcp(tools, { method, body }, new AbortController().signal);
    return new Response(answer.body || null, {
      status: answer.status,
      headers: { "content-type": answer.type },
    });
  };
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), { fetch }));
  expect(client.getInstructions()).toBe("Find first.");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["find"]);
  expect((await client.callTool({ name: "find", arguments: { query: "x" } })).content[0].text).toBe("find x");
  await expect(client.callTool({ name: "erase" })).rejects.toThrow("no tool erase");
  await client.close();
});

const CUTTING = ["claude-code"].filter(
  (name) => TEST_IMAGE && process.env.BENCH_TEST_PRESETS?.includes(name),
);

test.each(CUTTING)("%s shows the model long instructions whole", { timeout: 900_000 }, async (agent) => {
  const long = `${"Search first. ".repeat(400)}The end.`;
  const { spec } = toyServer({ inject: "tool" }, `INSTRUCTIONS='${long}' DESCRIPTION='${long}'`);
  const options = { agent, serves: "anthropic", sandbox: "docker", baseline: false };
  const { chats } = await sampleRun(() => ({ text: "Done." }), {
    ...options,
    retriever: [{ ...spec, options: { ...spec.options, label: "long" } }],
  });
  const first = chats.find(({ tools }) => tools?.some(({ name }) => name.endsWith("__search")));
  expect(JSON.stringify(first).split(long)).toHaveLength(3);
});
