import { EventEmitter, once } from "node:events";
import { readdir, readFile, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import { writeJson } from "../../io/atomic.ts";
import type { Cache } from "../../io/cache.ts";
import { sha256 } from "../../io/hash.ts";
import type { Engine } from "./engine.ts";
import { DiskFullError, type PullOptions, pullImage } from "./pull.ts";
import { SandboxError } from "./sandbox.ts";

export const GB = 1e9;
export const MIN_FREE_BYTES = 10 * GB;

export interface Image {
  readonly id: string;
  /** The registry's digest, or for an image that was built here its id. */
  readonly digest: string;
  readonly platform: string;
  readonly bytes: number;
}

export interface ImageOptions extends PullOptions {
  /** Holds the list of images that we pulled, which are the only ones that we ever remove. */
  readonly cache: Cache;
  readonly minFreeBytes?: number;
  /** For all the images that we pulled. Shared layers count once for each, so they really take less. */
  readonly maxBytes?: number;
  /** Whether a pull waits for a held image to be released, which only a run ever does. True by default. */
  readonly waitForRoom?: boolean;
}

export interface Images {
  /** The image, if the engine has it. */
  find(name: string): Promise<Image | undefined>;
  ensure(name: string, signal: AbortSignal): Promise<Image>;
  /** Keeps an image from eviction until the returned function is called. */
  hold(name: string): () => void;
}

const Pulled = z.object({ name: z.string(), id: z.string(), bytes: z.number(), pulled_at: z.number() });
type Pulled = z.infer<typeof Pulled>;

/** How long a pull waits for running trials to give up an image before it calls the disk full. */
const ROOM_WAIT_MS = 3_600_000;

/** The free bytes where the engine keeps its images. Null if that is on another machine, or in a VM. */
export async function freeBytes({ dataDir }: Engine): Promise<number | null> {
  const stats = dataDir === null ? undefined : await statfs(dataDir).catch(() => undefined);
  return stats ? stats.bavail * stats.bsize : null;
}

export function openImages(engine: Engine, options: ImageOptions): Images {
  const { cache, minFreeBytes = MIN_FREE_BYTES, maxBytes = Infinity, waitForRoom = true } = options;
  const ledger = join(cache.dir, "images");
  const entryOf = (name: string): string => join(ledger, `${sha256(name)}.json`);
  const holds = new Map<string, number>();
  const released = new EventEmitter();
  // One at a time, in the order of need: the engine already fetches an image's layers in parallel.
  const inTurn = pLimit(1);
  const pulls = new Map<string, Promise<Image>>();

  async function find(name: string): Promise<Image | undefined> {
    try {
      const { Id, RepoDigests, Os, Architecture, Size } = await engine.docker.getImage(name).inspect();
      return {
        id: Id,
        digest: RepoDigests?.[0]?.split("@")[1] ?? Id,
        platform: `${Os}/${Architecture}`,
        bytes: Size,
      };
    } catch (error) {
      if ((error as { statusCode?: number }).statusCode === 404) return undefined;
      throw error;
    }
  }

  /** Oldest first. An image that the user has since replaced is theirs. */
  async function ours(): Promise<Pulled[]> {
    const present = new Set((await engine.docker.listImages()).map((image) => image.Id));
    const read = async (file: string): Promise<Pulled> =>
      Pulled.parse(JSON.parse(await readFile(join(ledger, file), "utf8")));
    const entries = await Promise.allSettled((await readdir(ledger).catch(() => [])).map(read));
    return entries
      .flatMap((entry) => (entry.status === "fulfilled" && present.has(entry.value.id) ? [entry.value] : []))
      .sort((a, b) => a.pulled_at - b.pulled_at);
  }

  async function evict({ name, id }: Pulled): Promise<boolean> {
    if (holds.has(name) || (await find(name))?.id !== id) return false;
    // Not forced: the engine refuses while any container uses it, another run's included.
    const removed = await engine.docker
      .getImage(name)
      .remove()
      .then(
        () => true,
        () => false,
      );
    if (!removed) return false;
    await rm(entryOf(name), { force: true });
    options.notify?.(`Removed ${name} to make room`);
    return true;
  }

  /** The next image is taken to be as large as the largest so far. */
  async function makeRoom(signal: AbortSignal): Promise<void> {
    const kept = new Set(await ours());
    const expected = Math.max(0, ...[...kept].map((image) => image.bytes));
    const shortage = async (): Promise<string | undefined> => {
      const used = [...kept].reduce((sum, image) => sum + image.bytes, 0);
      if (kept.size > 0 && used + expected > maxBytes)
        return `our images would pass --max-disk (${maxBytes / GB} GB)`;
      const free = (await freeBytes(engine)) ?? Infinity;
      if (free - expected >= minFreeBytes) return undefined;
      return `${(free / GB).toFixed(1)} GB are free, and --min-free-disk keeps ${minFreeBytes / GB} GB`;
    };
    for (let why = await shortage(); why; why = await shortage()) {
      const before = kept.size;
      for (const image of kept) if (kept.size === before && (await evict(image))) kept.delete(image);
      if (kept.size < before) continue;
      const full = new DiskFullError(
        `There is no room for another image: ${why}. Free some disk, or change that flag.`,
      );
      if (!waitForRoom || ![...kept].some((image) => holds.has(image.name))) throw full;
      await once(released, "release", {
        signal: AbortSignal.any([signal, AbortSignal.timeout(ROOM_WAIT_MS)]),
      }).catch(() => {
        throw signal.aborted ? signal.reason : full;
      });
    }
  }

  async function pull(name: string, signal: AbortSignal): Promise<Image> {
    signal.throwIfAborted();
    await makeRoom(signal);
    await pullImage(engine, name, options, signal);
    const image = await find(name);
    if (!image) throw new SandboxError(`The pull of ${name} ended, but the engine does not have it.`);
    await writeJson(entryOf(name), { name, id: image.id, bytes: image.bytes, pulled_at: Date.now() });
    return image;
  }

  return {
    find,
    async ensure(name, signal) {
      const image = await find(name);
      if (image) return image;
      const running = pulls.get(name) ?? inTurn(pull, name, signal).finally(() => pulls.delete(name));
      pulls.set(name, running);
      return running;
    },
    hold(name) {
      holds.set(name, (holds.get(name) ?? 0) + 1);
      return () => {
        const left = (holds.get(name) ?? 1) - 1;
        if (left > 0) holds.set(name, left);
        else holds.delete(name);
        released.emit("release");
      };
    },
  };
}
