import type { Cache } from "../../io/cache.ts";
import { messageOf } from "../../io/errors.ts";
import { loginFor, registryOf } from "../sandbox/docker-config.ts";
import { connectEngine, type Engine, emulationWarning } from "../sandbox/engine.ts";
import { freeBytes, GB, MIN_FREE_BYTES, openImages } from "../sandbox/images.ts";
import { diskLimits, type SandboxSettings } from "../sandbox/open.ts";
import { type Check, check, type Finding } from "./check.ts";

/** The engine, and what stands between it and the images that a run needs. */
export async function checkEngine(
  images: readonly string[],
  settings: SandboxSettings,
  cache: Cache,
): Promise<Check[]> {
  let engine: Engine;
  let missing: string[];
  try {
    engine = await connectEngine();
    const { find } = openImages(engine, { cache });
    missing = [];
    for (const image of images) if (!(await find(image))) missing.push(image);
  } catch (error) {
    return [{ name: "engine", status: "fail", detail: messageOf(error) }];
  }
  const emulation = emulationWarning(engine);
  const toPull = missing.length ? ` "bench pull" fetches the rest ahead of time.` : "";
  return [
    { name: "engine", status: "ok", detail: describe(engine) },
    { name: "architecture", status: emulation ? "warn" : "ok", detail: emulation ?? engine.architecture },
    await check("limits", () => limits(engine)),
    {
      name: "images",
      status: "ok",
      detail: `${images.length - missing.length} of ${images.length} are here.${toPull}`,
    },
    await check("disk", () => disk(engine, missing.length, settings)),
    await check("registry", () => registry(engine, missing)),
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

async function disk(engine: Engine, toPull: number, settings: SandboxSettings): Promise<Finding> {
  const free = await freeBytes(engine);
  if (free === null) {
    const why = "The engine's disk is in a VM or on another machine, so its free space is unknown.";
    return {
      status: toPull && !settings.maxDisk ? "warn" : "skip",
      detail: `${why} Bound our images with --max-disk.`,
    };
  }
  const floor = diskLimits(settings).minFreeBytes ?? MIN_FREE_BYTES;
  const found = `${(free / GB).toFixed(1)} GB are free in ${engine.dataDir}.`;
  if (free >= floor) return { status: "ok", detail: found };
  const remedy = `No image is pulled below ${floor / GB} GB. Free some disk, or lower --min-free-disk.`;
  return { status: toPull ? "fail" : "warn", detail: `${found} ${remedy}` };
}

async function registry({ docker }: Engine, [image]: readonly string[]): Promise<Finding> {
  if (image === undefined) return { status: "skip", detail: "Nothing needs pulling." };
  const host = registryOf(image);
  const remedy = `Run "docker login ${host}", or point --image-template at a mirror.`;
  const login = await loginFor(image);
  if (!login) {
    return host === "docker.io"
      ? { status: "warn", detail: `Not logged in to docker.io, which limits anonymous pulls. ${remedy}` }
      : { status: "ok", detail: `Not logged in to ${host}, so pulls are anonymous.` };
  }
  try {
    await docker.checkAuth({ ...login, abortSignal: AbortSignal.timeout(30_000) });
    return {
      status: "ok",
      detail: `Logged in to ${host}${"username" in login ? ` as ${login.username}` : ""}.`,
    };
  } catch (error) {
    return {
      status: "fail",
      detail: `The login for ${host} did not work: ${messageOf(error).trim()}. ${remedy}`,
    };
  }
}
