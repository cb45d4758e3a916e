import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

// What is asked of a build, through its public surface only. make-fixtures.ts asks a released build and stores the
// answers, and promises.test.ts asks today's. Nothing here is shared with other tests, so that it changes with none.

export const INSTANCES = ["sample__tallybook-1", "sample__tallybook-2"];
const SAMPLE = ["--dataset", "sample", "--instance", ...INSTANCES];
export const RUN = ["run", ...SAMPLE, "--sandbox", "local", "--retriever", "bm25,codegrep"];

/** The files that a user brings. */
export const INPUTS = {
  "lists.jsonl": INSTANCES.map((id) => `${JSON.stringify({ instance_id: id, files: ["README.md"] })}\n`).join(
    "",
  ),
  "mine.mjs": 'export default () => ["README.md"];\n',
  "none.csv": resultsTable(0),
  "other.csv": resultsTable(1),
};

function resultsTable(side) {
  const rows = Array.from({ length: 12 }, (_, at) => {
    const tokens = 50_000 + ((at * 7919) % 13) * 9000 - side * (4000 + ((at * 31) % 7) * 3000);
    return `toy__toy-${at},${(at + side * (at % 5)) % 3 > 0},${10 + (at % 7) - side},${tokens}\n`;
  });
  return `instance_id,resolved,rounds,tokens\n${rows.join("")}`;
}

/** The package built in `root`, to be run in the folder `cwd`. */
export function buildIn(root, cwd) {
  function start(...args) {
    const env = { ...process.env, XDG_CACHE_HOME: join(cwd, "cache") };
    return spawn(process.execPath, [join(root, "dist/cli/main.js"), ...args], { cwd, env });
  }
  async function stdoutOf(...args) {
    const child = start(...args);
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    if (code !== 0) throw new Error(`bench ${args.join(" ")} exited with ${code}:\n${stderr}${stdout}`);
    return stdout;
  }
  const jsonOf = async (...args) => JSON.parse(await stdoutOf(...args, "--json"));
  const load = (entry) => import(pathToFileURL(join(root, "dist", `${entry}.js`)).href);
  return { root, cwd, start, stdoutOf, jsonOf, load };
}

const MONTHS = "tallybook/dates/months.py";
const FIX = `sed -i.bak 's/day.month + count/day.month - 1 + count/; s/years, month, 1/years, month + 1, 1/' ${MONTHS} && rm ${MONTHS}.bak`;

/** A scripted model that fixes the first instance and fails the second. `episodes` counts those that it began. */
export async function serveScript() {
  const counts = { episodes: 0 };
  function messageFor({ messages, tools = [] }) {
    const call = (name, input) => ({
      content: "Next step.",
      tool_calls: [{ id: `call_${messages.length}`, type: "function", function: { name, arguments: input } }],
    });
    const names = tools.map((tool) => tool.function.name);
    if (names.includes("report_ready")) return call("report_ready", "{}");
    if (!names.includes("finish")) return { content: `<answer>{"files": ["${MONTHS}"]}</answer>` };
    if (messages.some(({ role }) => role === "assistant")) return call("finish", '{"message": "Done."}');
    counts.episodes++;
    return call("execute_bash", JSON.stringify({ command: FIX }));
  }
  async function answer(request) {
    if (request.url === "/v1/models") return { data: [{ id: "org/Scripted-1B", max_model_len: 32768 }] };
    if (request.method !== "POST") return undefined;
    const body = await json(request);
    if (request.url === "/v1/embeddings") {
      const data = body.input.map((input, index) => ({ index, embedding: [input.length % 17, 3, 1] }));
      return { data, usage: { total_tokens: data.length } };
    }
    if (request.url !== "/v1/chat/completions") return undefined;
    const prompt_tokens = body.messages.reduce((size, { content }) => size + (content ?? "").length, 0);
    return {
      choices: [{ message: { role: "assistant", ...messageFor(body) }, finish_reason: "stop" }],
      usage: { prompt_tokens, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 100 } },
    };
  }
  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { url, counts, close: () => server.close().closeAllConnections() };
}

const ARMS =
  "none,bm25,bm25:k=5:inject=snippets,lexical,lexical:inject=ranges:label=spans,oracle,dial:precision=0.5,jina," +
  "codegrep,file:path=lists.jsonl,module:path=mine.mjs";

/** Stores every kind of arm that needs no address of its own as the run `name`, or resumes that. */
export function retrieve(build, url, name) {
  const models = ["--base-url", url, "--embedding-base-url", url];
  return build.jsonOf("retrieve", ...SAMPLE, "--retriever", ARMS, ...models, "--name", name);
}

export function trialsIn(dir) {
  return readdirSync(dir, { recursive: true })
    .filter((path) => path.endsWith("trial.json"))
    .sort()
    .map((path) => JSON.parse(readFileSync(join(dir, path), "utf8")));
}

/** What each trial of `bench run --json` came to, by its key. */
export function outcomesOf({ trials }) {
  return Object.fromEntries(
    trials.map((trial) => [`${trial.arm} ${trial.instance_id} ${trial.repeat}`, trial]),
  );
}

/** Of a built package's `bench`. */
export async function flagsByCommand(build) {
  const { commands } = await (await build.load("cli/program")).buildProgram();
  return Object.fromEntries(
    commands.map((command) => [command.name(), command.options.map(({ long }) => long)]),
  );
}
