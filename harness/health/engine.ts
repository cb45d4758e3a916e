import type { Cache } from "../../io/disk/cache.ts";
import { messageOf } from "../../io/errors.ts";
import {
  HUB,
  loginFor,
  PROXY_PASSWORD_WITHHELD,
  proxyForTests,
  registryOf,
} from "../sandbox/docker/docker-config.ts";
import { connectEngine, type Engine, emulationWarning } from "../sandbox/docker/engine.ts";
import { GB, MIN_FREE_GB } from "../sandbox/images/images.ts";
import { forecastPulls, type PullForecast } from "../sandbox/images/pull-forecast.ts";
import type { SandboxSettings } from "../sandbox/open.ts";
import { type Check, check, type Finding } from "./check.ts";

/** The engine, and what stands between it and the images that a run needs. */
export async function checkEngine(
  images: readonly string[],
  settings: SandboxSettings,
  cache: Cache,
): Promise<Check[]> {
  let engine: Engine;
  let pulls: PullForecast;
  try {
    engine = await connectEngine();
    pulls = await forecastPulls(engine, images, settings, cache);
  } catch (error) {
    return [{ name: "engine", status: "fail", detail: messageOf(error) }];
  }
  const emulation = emulationWarning(engine);
  const { missing, publishedBytes, smallerSet } = pulls;
  const size = publishedBytes ? ` The rest take about ${Math.ceil(publishedBytes / GB)} GB.` : "";
  const toPull = missing.length ? `${size} "bench pull" fetches them ahead of time.` : "";
  return [
    { name: "engine", status: "ok", detail: describe(engine) },
    { name: "architecture", status: emulation ? "warn" : "ok", detail: emulation ?? engine.architecture },
    await check("limits", () => limits(engine)),
    {
      name: "images",
      status: "ok",
      detail: `${images.length - missing.length} of ${images.length} are here.${toPull}${smallerSet ? ` ${smallerSet}` : ""}`,
    },
    { name: "disk", ...disk(pulls, settings) },
    await check("registry", () => registry(engine, pulls)),
    ...proxy(engine),
  ];
}

function describe({ podman, version, rootless, address, foundBy }: Engine): string {
  const traits = [rootless && "rootless", /colima/.test(address) && "under Colima"].filter(Boolean);
  return [`${podman ? "Podman" : "Docker"} ${version}`, ...traits, `at ${address} (${foundBy})`].join(", ");
}

async function limits({ docker }: Engine): Promise<Finding> {
  const { NCPU, MemTotal, MemoryLimit, PidsLimit } = await docker.info();
  const size = `${NCPU} CPUs and ${(MemTotal / GB).toFixed(1)} GB of memory`;
  const lacking = [MemoryLimit === false && "memory", PidsLimit === false && "processes"].filter(Boolean);
  if (lacking.length === 0) return { status: "ok", detail: `${size}.` };
  const remedy = "Turn on cgroup v2 and, for a rootless engine, delegate its controllers to your user.";
  return {
    status: "warn",
    detail: `${size}, but it cannot limit an agent's ${lacking.join(" or ")}. ${remedy}`,
  };
}

function disk({ disk, missing, diskWarning }: PullForecast, settings: SandboxSettings): Finding {
  const toPull = missing.length;
  if (disk === null) {
    const why =
      "The images' disk is in a VM, on another machine or out of sight, so its free space is unknown.";
    return {
      status: toPull && !settings.maxDisk ? "warn" : "skip",
      detail: `${why} Bound our images with --max-disk.`,
    };
  }
  const floor = (settings.minFreeDisk ?? MIN_FREE_GB) * GB;
  const found = `${(disk.freeBytes / GB).toFixed(1)} GB are free in ${disk.dir}.`;
  if (disk.freeBytes >= floor) return withWarning(found, diskWarning);
  const remedy = `No image is pulled below ${floor / GB} GB. Free some disk, or lower --min-free-disk.`;
  return { status: toPull ? "fail" : "warn", detail: `${found} ${remedy}` };
}

async function registry(
  { docker }: Engine,
  { missing: [image], waitWarning }: PullForecast,
): Promise<Finding> {
  if (image === undefined) return { status: "skip", detail: "Nothing needs pulling." };
  const host = registryOf(image);
  const remedy = `Run "docker login ${host}", or point --image-template at a mirror.`;
  const login = await loginFor(image);
  if (!login) {
    return host === HUB
      ? withWarning(`Not logged in to ${HUB}.`, `${waitWarning ?? "It limits anonymous pulls."} ${remedy}`)
      : { status: "ok", detail: `Not logged in to ${host}, so pulls are anonymous.` };
  }
  try {
    await docker.checkAuth({ ...login, abortSignal: AbortSignal.timeout(30_000) });
    return withWarning(
      `Logged in to ${host}${"username" in login ? ` as ${login.username}` : ""}.`,
      waitWarning,
    );
  } catch (error) {
    return {
      status: "fail",
      detail: `The login for ${host} did not work: ${messageOf(error).trim()}. ${remedy}`,
    };
  }
}

/** This shell's proxy is not passed on, since an address such as localhost means another place in a container. */
function proxy({ address }: Engine): Check[] {
  const { variables, withheld } = proxyForTests(address);
  if (withheld) return [{ name: "proxy", status: "warn", detail: PROXY_PASSWORD_WITHHELD }];
  if (Object.keys(variables).length > 0) {
    return [{ name: "proxy", status: "ok", detail: "Grading uses the proxy in Docker's config.json." }];
  }
  if (!(process.env.HTTPS_PROXY || process.env.https_proxy)) return [];
  const detail =
    'This shell has a proxy, but grading has none. Add it under "proxies" in ~/.docker/config.json.';
  return [{ name: "proxy", status: "warn", detail }];
}

function withWarning(found: string, warning: string | undefined): Finding {
  return warning ? { status: "warn", detail: `${found} ${warning}` } : { status: "ok", detail: found };
}
