import { basename, dirname, resolve } from "node:path";
import { mapValues } from "es-toolkit/object/mapValues";
import { attempt } from "es-toolkit/util/attempt";
import { z } from "zod";
import { InputError, messageOf } from "../../io/errors.ts";
import { tryJson } from "../../io/read/json.ts";
import { describeIssues } from "../../io/read/rows.ts";
import { readText } from "../../io/read/text.ts";
import { shellQuote } from "../../io/shell.ts";
import type { SpecValue } from "../../io/spec.ts";
import { didYouMean } from "../../io/suggest.ts";
import { LiveOptions, yesOrNo } from "../custom/live.ts";
import { variable } from "../programs/environment.ts";
import type { Packages } from "../retriever.ts";
import { isFolder, RUNTIME } from "./own-copy.ts";
import { PRESETS } from "./presets.ts";

const text = z.string().optional();
const pattern = z.string().refine(isPattern, "expected a regular expression").optional();

export const McpOptions = z.object({
  ...LiveOptions.omit({ checkout: true }).shape,
  run: text,
  url: text,
  preset: text,
  server: text,
  config: text,
  npm: text,
  pip: text,
  env: text,
  key_env: text,
  tool: text,
  argument: text,
  args: text,
  query_length: z.coerce.number().int().positive().optional(),
  strip: pattern,
  pattern,
  failure: pattern,
  index_files: text,
  exclusive: yesOrNo.optional(),
});
export type McpOptions = z.infer<typeof McpOptions>;

/** How to reach a server and read its answers, from an arm's options and the preset or entry that they name. */
export interface ServerConfig extends Omit<McpOptions, "args"> {
  readonly inject?: SpecValue;
  readonly install?: Packages;
  /** Set for the server, beside the variables that it inherits. */
  readonly variables?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  /** The tools that the user named. */
  readonly tools: readonly string[];
  /** The tool that makes a list, if the user named none. */
  readonly listTool?: string;
  /** Arguments that the user has fixed, for each tool that takes them. */
  readonly args: Readonly<Record<string, unknown>>;
}

export async function serverConfig(options: McpOptions): Promise<ServerConfig> {
  const { run, url, preset, server, config, npm, pip, key_env } = options;
  const fromFile = server !== undefined || config !== undefined;
  const sources = [run ?? url, preset, fromFile || undefined].filter((source) => source !== undefined);
  if (sources.length !== 1 || (run && url)) {
    throw new InputError("mcp needs exactly one of run=COMMAND, url=ADDRESS, preset=NAME and server=NAME.");
  }
  const base = preset ? presetNamed(preset) : fromFile ? await readEntry(config ?? ".mcp.json", server) : {};
  const merged: ServerConfig = {
    ...base,
    ...options,
    tools: listOf(options.tool),
    args: argsOf(options.args),
  };
  if (merged.url && (merged.index ?? npm ?? pip)) {
    throw new InputError("mcp: index=, npm= and pip= are for a server that bench starts, not one at a url.");
  }
  return {
    ...merged,
    ...((npm ?? pip) && { install: pinned({ npm: listOf(npm), pip: listOf(pip) }) }),
    ...(key_env && {
      headers: { ...merged.headers, authorization: `Bearer ${variable(key_env, "key_env").trim()}` },
    }),
  };
}

/** Commas separate arms, so several values are written `A+B`. */
export function listOf(value: string | undefined): string[] {
  return value?.split(/[\s+]+|,(?![^[]*\])/).filter(Boolean) ?? [];
}

function presetNamed(name: string): Partial<ServerConfig> {
  const presets = new Map<string, Partial<ServerConfig>>(Object.entries(PRESETS));
  const preset = presets.get(name.toLowerCase());
  if (preset) return preset;
  const names = [...presets.keys()];
  throw new InputError(
    `mcp has no preset "${name}".${didYouMean(name, names)} Choose from: ${names.join(", ")}.`,
  );
}

/** The cache keeps an install for good, so its packages must say what they are. */
function pinned(packages: Packages): Packages {
  const loose =
    packages.npm.find((spec) => !/.@\d+\.\d+\.\d+\S*$/.test(spec)) ??
    packages.pip.find((spec) => !/==\d[^*]*$/.test(spec));
  if (loose === undefined) return packages;
  throw new InputError(`mcp: give ${loose} an exact version, as in npm=name@1.2.3 or pip=name==1.2.3.`);
}

function argsOf(json = "{}"): Record<string, unknown> {
  const args = tryJson(z.record(z.string(), z.unknown()), json);
  if (args) return args;
  throw new InputError(`mcp: args= takes a JSON object, as in args='{"limit": 5}', not ${json}.`);
}

function isPattern(source: string): boolean {
  return attempt(() => new RegExp(source))[0] === null;
}

const Strings = z.record(z.string(), z.coerce.string()).default({});
const Entry = z
  .object({
    type: z
      .string()
      .refine((type) => type !== "sse", "the old SSE transport is not supported")
      .optional(),
    command: z.string().trim().optional(),
    args: z.array(z.coerce.string()).default([]),
    env: Strings,
    url: text,
    headers: Strings,
  })
  .refine(({ command, url }) => command ?? url, 'expected a "command" or a "url"');

/** Claude Code and Cursor call the table `mcpServers`, and VS Code calls it `servers`. */
const Servers = z.record(z.string(), z.unknown()).optional();
const McpJson = z.object({ mcpServers: Servers, servers: Servers });

/** These tell a launcher such as uv or npm where the server's own code is. */
const LAUNCHER = /^(uvx?|npm|npx|poetry)$/;
const LAUNCHER_FLAG = /^--(directory|project|prefix|from)$/;

/** A value with `{dir}` in place of the absolute path of the project that the file belongs to. */
function withProjectAsDir(value: string, file: string): string {
  const project = dirname(resolve(file)).replace(/\/\.(vscode|cursor)$/, "");
  return value.replace(/(?<=^|^--?[\w-]+=)\/.*/s, (path) => (resolve(path) === project ? "{dir}" : path));
}

async function readEntry(path: string, wanted: string | undefined): Promise<Partial<ServerConfig>> {
  const source = await readText(path, "MCP settings file");
  let file: z.infer<typeof McpJson> | undefined;
  try {
    file = McpJson.safeParse(JSON.parse(source)).data;
  } catch (error) {
    throw new InputError(
      `${path} is not valid JSON: ${messageOf(error)}. Remove any comments and stray commas.`,
    );
  }
  const servers = file?.mcpServers ?? file?.servers ?? {};
  const names = Object.keys(servers);
  if (names.length === 0) throw new InputError(`${path} lists no servers under "mcpServers".`);
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (name === undefined || !names.includes(name)) {
    throw new InputError(`Give server= one of the servers in ${path}: ${names.join(", ")}.`);
  }
  const { data: entry, error } = Entry.safeParse(servers[name], { reportInput: true });
  if (!entry) throw new InputError(`${path}, server "${name}": ${describeIssues(error)}.`);

  const expand = (value: string): string =>
    value.replace(/\$\{(?:env:)?([\w:]+?)(?::-([^}]*))?\}/g, (_, key: string, fallback?: string) => {
      // The project's folder is the code to search, unless it only leads to the server's own files.
      if (key === "workspaceFolder" || key === "CLAUDE_PROJECT_DIR")
        return value.includes("}/") ? "." : "{dir}";
      const found = process.env[key] ?? fallback;
      if (found === undefined)
        throw new InputError(`${path} uses ${key}, which is not set. Export it first.`);
      return found;
    });
  if (!entry.command) return { url: expand(entry.url ?? ""), headers: mapValues(entry.headers, expand) };
  const launches = LAUNCHER.test(basename(entry.command));
  const args = entry.args.map((arg, at) =>
    launches && LAUNCHER_FLAG.test(entry.args[at - 1] ?? "")
      ? expand(arg)
      : withProjectAsDir(expand(arg), path),
  );
  const words = [expand(entry.command), ...args];
  const folder = entry.args.find(
    (arg) =>
      /(workspaceFolder|PROJECT_DIR)\}\//.test(arg) &&
      isFolder(resolve(expand(arg).replace(/^--?[\w-]+=/, ""))),
  );
  if (folder) {
    throw new InputError(
      `${path} gives the server ${folder}, a folder of your own tree, which may already hold the fixes. ` +
        "Give it the whole workspace folder as the code to search, or an absolute path for a folder of its own.",
    );
  }
  const run = words.map((word) => (/^[\w./=@-]+$/.test(word) ? word : shellQuote(word))).join(" ");
  const variables = mapValues(mapValues(entry.env, expand), (value, name) =>
    RUNTIME.test(name) ? value : withProjectAsDir(value, path),
  );
  return { run, variables };
}
