import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { mapValues } from "es-toolkit/object/mapValues";
import { isEqual } from "es-toolkit/predicate/isEqual";
import { z } from "zod";
import { codeOf, InputError } from "../../../io/errors.ts";
import { decodeText } from "../../../io/read/text.ts";

// The docker command's own settings. The engine knows nothing of them, and dockerode does not read them.

const Config = z.object({
  currentContext: z.string().optional(),
  auths: z
    .record(z.string(), z.object({ auth: z.string().optional(), identitytoken: z.string().optional() }))
    .optional(),
  credsStore: z.string().optional(),
  credHelpers: z.record(z.string(), z.string()).optional(),
  proxies: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
});

export function dockerConfigDir(): string {
  return process.env.DOCKER_CONFIG || join(homedir(), ".docker");
}

/** Empty if there is none to read. One that is damaged is refused, since it may name another engine. */
export function dockerConfig(): z.infer<typeof Config> {
  const path = join(dockerConfigDir(), "config.json");
  try {
    // As in Go, null is the same as absent.
    const text = decodeText(readFileSync(path), path).trim() || "{}";
    return Config.parse(JSON.parse(text, (_, value) => value ?? undefined));
  } catch (error) {
    if (codeOf(error)) return {};
    // The parser's own message would quote the file, which holds passwords.
    throw new InputError(
      `${path} is not valid JSON of Docker's settings. Mend it, or remove it and log in again.`,
    );
  }
}

/** The proxy that `docker run` and the official harness would give a container of the engine at this address. */
export function proxyVariables(address: string): Record<string, string> {
  const { proxies = {} } = dockerConfig();
  const settings = proxies[address] ?? proxies.default ?? {};
  return Object.fromEntries(
    ["http", "https", "ftp", "all", "no"].flatMap((kind) => {
      const [name, value] = [`${kind}_proxy`, settings[`${kind}Proxy`]];
      return value ? [name, name.toUpperCase()].map((spelling) => [spelling, String(value)]) : [];
    }),
  );
}

/** The proxy for a container that runs a model's code: without its login, unless the user has asked. */
export function proxyForTests(address: string): { variables: Record<string, string>; withheld: boolean } {
  const whole = proxyVariables(address);
  if (process.env.BENCH_SHARE_PROXY_PASSWORD === "1") return { variables: whole, withheld: false };
  const variables = mapValues(whole, (value) => value.replace(/^(\w+:\/\/)?.*@/, "$1"));
  return { variables, withheld: !isEqual(variables, whole) };
}

export const PROXY_PASSWORD_WITHHELD =
  "Docker's proxy has a password, which the code under test does not get. " +
  "If the tests need the network, set BENCH_SHARE_PROXY_PASSWORD=1.";

export type Login = { serveraddress: string } & (
  | { username: string; password: string }
  | { identitytoken: string }
);

export const HUB = "docker.io";
const HUB_LOGIN_KEY = "https://index.docker.io/v1/";

/** An image's name with its registry, which Podman needs, and its tag, without which all tags are pulled. */
export function qualified(image: string): string {
  const hasRegistry = /^(localhost|[^/]*[.:][^/]*)\//.test(image);
  const hasTag = /[:@][^/]*$/.test(image);
  return `${hasRegistry ? "" : `${HUB}/`}${image}${hasTag ? "" : ":latest"}`;
}

export function registryOf(image: string): string {
  return qualified(image).split("/")[0] ?? HUB;
}

/** What `docker login` stored for an image's registry, in the config file or with a credential helper. */
export async function loginFor(image: string): Promise<Login | undefined> {
  const registry = registryOf(image);
  const serveraddress = registry === HUB ? HUB_LOGIN_KEY : registry;
  const { auths = {}, credHelpers = {}, credsStore } = dockerConfig();
  const helper = credHelpers[serveraddress] ?? credHelpers[registry] ?? credsStore;
  const kept = helper ? await askHelper(helper, serveraddress) : undefined;
  if (kept) return kept;

  const hostOf = (key: string): string | undefined =>
    key.replace(/^https?:\/\/(index\.(?=docker\.io))?/, "").split("/")[0];
  const entry = Object.entries(auths).find(([key]) => hostOf(key) === registry)?.[1];
  if (entry?.identitytoken) return { serveraddress, identitytoken: entry.identitytoken };
  const [username, ...password] = Buffer.from(entry?.auth ?? "", "base64")
    .toString()
    .split(":");
  return username ? { serveraddress, username, password: password.join(":") } : undefined;
}

async function askHelper(helper: string, serveraddress: string): Promise<Login | undefined> {
  try {
    const running = promisify(execFile)(`docker-credential-${helper}`, ["get"], { timeout: 30_000 });
    running.child.stdin?.on("error", () => {}).end(serveraddress);
    const { Username: username, Secret: secret } = JSON.parse((await running).stdout);
    return username === "<token>"
      ? { serveraddress, identitytoken: secret }
      : { serveraddress, username, password: secret };
  } catch {
    return undefined; // The helper fails when there is no login, and public images need none.
  }
}
