import { delimiter, join } from "node:path";
import { pick } from "es-toolkit/object/pick";
import pLimit from "p-limit";
import { unlessAborted } from "../../io/abort.ts";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { withoutKeys } from "../../io/secrets.ts";
import { checkedUrl, isLocal } from "../custom/http.ts";
import { OPERATIONAL } from "../custom/live.ts";
import { excerpt, firstFiles } from "../custom/protocol.ts";
import { indexKeyOf, revisionOf } from "../custom/revision.ts";
import { anchored, scriptsIn } from "../custom/scripts.ts";
import { environmentFor, settingsIn } from "../programs/environment.ts";
import { named, refuseChange } from "../programs/fault.ts";
import { indexedCheckouts } from "../programs/index-cache.ts";
import { installOnHost, serverBundle } from "../programs/install.ts";
import { withSampleCheckout } from "../programs/sample.ts";
import { hostWorkspace, type Workspace } from "../programs/workspace.ts";
import type { Packages, Query, Resources, Retrieval, Retriever, RetrieverKind } from "../retriever.ts";
import type { Exchange } from "../toolset.ts";
import { type Connection, connect, restarting } from "./client.ts";
import { listOf, McpOptions, type ServerConfig, serverConfig } from "./config.ts";
import { refuseOwnCopy } from "./own-copy.ts";
import { preflight } from "./preflight.ts";
import { buildIndex, checkNames, search } from "./search.ts";
import { type Session, serverTools } from "./toolset.ts";

/** Raise it when the reading of results changes. */
const VERSION = 2;

/** An MCP server. It makes a list from one call with the issue, or gives its tools to the agent. */
export const mcp: RetrieverKind<McpOptions> = {
  options: McpOptions,
  operational: [...OPERATIONAL, "key_env", "exclusive"],
  async open(options, resources, { inject }) {
    const config = { ...(await serverConfig(options)), inject };
    return inject === "tool" && config.install
      ? inSandbox(config, config.install)
      : onHost(config, resources);
  },
};

/** A server from a registry runs beside the agent. Its exact version fixes its schemas, so it is not asked yet. */
function inSandbox(config: ServerConfig, packages: Packages): Retriever {
  const { run, index, variables, pattern, failure, version } = config;
  if (config.env) throw new InputError("mcp: a server in the sandbox gets no secrets, so leave out env=.");
  const hash = hashOf([packages, run, index, variables, pattern, failure]).slice(0, 12);
  return {
    revision: [VERSION, version, hash].filter(Boolean).join("-"),
    location: "sandbox",
    retrieve: () => Promise.reject(new Error("This arm gives the agent tools, and makes no list.")),
    installed: {
      packages,
      indexFiles: listOf(config.index_files).map((path) => path.replace(/^\.\/|\/$/g, "")),
      index: (workspace, query, signal) => named(query, signal, buildIndex(config, workspace, signal)),
    },
    // After an error here the sandbox is closed, and the server ends with it.
    async openTools(query, { workspace, ...settings }, signal) {
      const connecting = restarting((signal) => connect(config, workspace, signal), signal);
      const connection = await named(query, signal, connecting);
      checkNames(config.tools, connection.tools);
      return serverTools({ connection, dir: workspace?.dir ?? null, onHost: false }, config, query, settings);
    },
  };
}

/** A server that we start on a checkout of the base commit, or one that already runs at an address. */
async function onHost(written: ServerConfig, resources: Resources): Promise<Retriever> {
  const { run, index, url, install, variables } = written;
  const address = url === undefined ? undefined : checkedUrl(url, "mcp");
  const remote = address !== undefined && !isLocal(address);
  const scripts = install
    ? []
    : [run, index].flatMap((command) => (command ? scriptsIn(command, "mcp") : []));
  const config = {
    ...written,
    url: address?.href,
    run: run && anchored(run),
    index: index && anchored(index),
  };
  const env = await environmentOf(config, resources);
  const workspaceAt = (dir: string): Workspace => hostWorkspace(dir, env);

  const { version, schemas, warning } = await withSampleCheckout(resources.cache, (dir) =>
    preflight(config, remote ? undefined : workspaceAt(dir), resources.signal),
  );
  // A package has an exact version. Someone's own program may change while the version that it states does not.
  const own = run !== undefined && !install;
  const code = await revisionOf(
    `the MCP server "${excerpt(withoutKeys(run ?? ""))}"`,
    scripts,
    config,
    own ? resources.notify : () => {},
  );
  const server = [version, schemas, install, code];
  // An arm's options are in its identity. What its preset or its entry in a file adds must be in its revision.
  const { query_length, strip, pattern, failure } = config;
  const settings = [withoutKeys(`${run} ${index} ${url}`), settingsIn(variables)];
  const entry = (config.preset ?? config.server ?? config.config) && settings;
  const added = [entry, query_length, strip, pattern, failure];
  const limit = pLimit(config.concurrency);
  // Some servers refuse to start while another has their index open. A list is quick, so waiting costs little.
  const exclusive = config.exclusive ?? config.inject !== "tool";
  const key = [server, run, index, url, variables, own && indexKeyOf(code)];
  const checkouts = indexedCheckouts(resources.cache, key, (dir, signal) =>
    buildIndex(config, workspaceAt(dir), signal),
  );

  function start(dir: string | null, signal: AbortSignal): Promise<Connection> {
    return restarting(async (signal) => {
      const connection = await connect(config, dir === null ? undefined : workspaceAt(dir), signal);
      if (connection.server.version !== version) await connection.close();
      refuseChange(version, connection.server.version);
      return connection;
    }, signal);
  }

  /** A session on the snapshot's indexed checkout. Closing its connection lets go of that too. */
  async function open({ snapshot }: Query, signal: AbortSignal): Promise<Session> {
    if (remote) return { connection: await start(null, signal), dir: null, onHost: true };
    const paths = (await snapshot.files()).map(({ path }) => path);
    refuseOwnCopy(config, paths);
    const { path: dir, seconds, release } = await checkouts(snapshot, signal, exclusive);
    const connection = await start(dir, signal).catch(async (error: unknown) => {
      await release();
      throw error;
    });
    const close = (): Promise<void> => connection.close().finally(release);
    return { connection: { ...connection, close }, dir, onHost: true, indexSeconds: seconds };
  }

  async function ask(query: Query, signal: AbortSignal): Promise<Retrieval & Exchange & { failed: boolean }> {
    const files = new Set((await query.snapshot.files()).map(({ path }) => path));
    const { connection, dir, indexSeconds } = await open(query, signal);
    try {
      const started = performance.now();
      const { text, ...found } = await search(connection, config, query.task, { files, dir }, signal);
      const answer = dir === null ? text : text.replaceAll(`${dir}/`, "");
      return { ...found, answer, seconds: (performance.now() - started) / 1000, index_seconds: indexSeconds };
    } finally {
      await connection.close();
    }
  }

  async function list(query: Query, signal: AbortSignal): Promise<Retrieval> {
    const { failed, answer, hits, seconds, index_seconds } = await ask(query, signal);
    if (failed) throw new Error(`reported an error: ${excerpt(answer)}`);
    const context = config.inject === "text" ? answer : undefined;
    return { hits: firstFiles(hits, config.k), context, seconds, index_seconds };
  }

  return {
    revision: [VERSION, version, hashOf([server, added]).slice(0, 12)].filter(Boolean).join("-"),
    location: remote ? "remote" : "host",
    probe: async () => warning,
    exchange: async (query, signal) =>
      pick(await named(query, signal, ask(query, signal)), ["request", "answer"]),
    retrieve: (query, signal) => named(query, signal, unlessAborted(limit(list, query, signal), signal)),
    openTools: async (query, settings, signal) =>
      serverTools(await named(query, signal, limit(open, query, signal)), config, query, settings),
  };
}

async function environmentOf(
  { env, install, run }: ServerConfig,
  resources: Resources,
): Promise<NodeJS.ProcessEnv> {
  const inherited = environmentFor(env, resources.cache);
  const before = (first: string, name: string): string =>
    [first, inherited[name]].filter(Boolean).join(delimiter);
  if (install) {
    const bundle = await installOnHost(serverBundle(install), resources);
    // A home of its own, so that the user's stays as it is.
    return { ...inherited, HOME: bundle, PATH: before(join(bundle, "bin"), "PATH") };
  }
  // The server starts in a checkout, but `python -m` must find modules in the user's folder, and not in that one.
  const isModule = /python[\d.]*\s+-m\s/.test(run ?? "");
  return isModule
    ? { ...inherited, PYTHONSAFEPATH: "1", PYTHONPATH: before(process.cwd(), "PYTHONPATH") }
    : inherited;
}
