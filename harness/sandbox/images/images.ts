import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "es-toolkit/math/sum";
import pLimit from "p-limit";
import { unlessAborted } from "../../../io/abort.ts";
import type { Cache } from "../../../io/disk/cache.ts";
import { answered, type Engine } from "../docker/engine.ts";
import { SandboxError } from "../sandbox.ts";
import { buildImage, engineName, isBuildContext } from "./build.ts";
import { imageDisk, sizesOnDisk } from "./disk.ts";
import { DiskFullError, type PullOptions, pullImage } from "./pull.ts";
import { openPulledList, type PulledImage } from "./pulled.ts";

export const GB = 1e9;
export const MIN_FREE_GB = 10;

export interface Image {
  readonly id: string;
  /** The registry's digest, or for an image that was built here its id. */
  readonly digest: string;
  readonly platform: string;
  readonly bytes: number;
  readonly workdir: string;
}

export interface ImageSettings extends Pick<PullOptions, "maxPullWait"> {
  /** In GB. */
  readonly minFreeDisk?: number;
  /** In GB, for all the images that we pulled. Shared layers count once for each, so they really take less. */
  readonly maxDisk?: number;
}

export interface ImageOptions extends ImageSettings, PullOptions {
  /** Holds the list of images that we pulled, which are the only ones that we ever remove. */
  readonly cache: Cache;
  /** Whether a pull waits for a held image to be released, which only a run ever does. True by default. */
  readonly waitForRoom?: boolean;
}

export interface Images {
  /** The image, if the engine has it. */
  find(name: string): Promise<Image | undefined>;
  ensure(name: string, signal: AbortSignal): Promise<Image>;
  /** Keeps an image from eviction until the returned function is called. */
  hold(name: string): () => void;
  /** Resolves as soon as a pull is waiting out a rate limit. */
  rateLimited(): Promise<void>;
}

/** How long a pull waits for running trials to give up an image before it calls the disk full. */
const ROOM_WAIT_MS = 6 * 3_600_000;
const ROOM_POLL_MS = 100;

export function openImages(engine: Engine, options: ImageOptions): Images {
  const { cache, minFreeDisk = MIN_FREE_GB, maxDisk = Infinity, waitForRoom = true } = options;
  const pulled = openPulledList(cache, engine);
  const holds = new Map<string, number>();
  // One at a time, in the order of need: the engine already fetches an image's layers in parallel.
  const inTurn = pLimit(1);
  const pulls = new Map<string, Promise<Image>>();
  const events = new EventEmitter();
  // Resolved while a pull waits out a rate limit, and replaced when that pull has ended.
  let limited = once(events, "limited");

  async function find(name: string): Promise<Image | undefined> {
    try {
      const { Id, RepoDigests, Os, Architecture, Size, Config } = await answered(
        engine.docker.getImage(await engineName(name)).inspect(),
      );
      return {
        id: Id,
        digest: RepoDigests?.[0]?.split("@")[1] ?? Id,
        platform: `${Os}/${Architecture}`,
        bytes: Size,
        workdir: Config?.WorkingDir || "/",
      };
    } catch (error) {
      if ((error as { statusCode?: number }).statusCode === 404) return undefined;
      throw error;
    }
  }

  /** Oldest first. An image that the user has since removed or replaced is no longer ours. */
  async function ours(): Promise<PulledImage[]> {
    const still: PulledImage[] = [];
    for (const entry of await pulled.read()) {
      if ((await find(entry.name))?.id === entry.id) still.push(entry);
      else await pulled.forget(entry.name);
    }
    return still;
  }

  async function evict({ name }: PulledImage): Promise<boolean> {
    try {
      // Not forced: the engine refuses while any container uses it, another run's included.
      await engine.docker.getImage(await engineName(name)).remove();
    } catch {
      return false;
    }
    await pulled.forget(name);
    options.notify?.(`Removed ${name} to make room`);
    return true;
  }

  /** Removes our oldest image that is not in use, waiting for trials to give one up if need be. */
  async function evictOne(full: DiskFullError, signal: AbortSignal): Promise<void> {
    for (const deadline = Date.now() + ROOM_WAIT_MS; ; ) {
      const held: string[] = [];
      for (const image of await ours()) {
        if (holds.has(image.name)) held.push(image.name);
        else if (await evict(image)) return;
      }
      if (!waitForRoom || held.length === 0) throw full;
      while (held.every((name) => holds.has(name))) {
        if (Date.now() > deadline) throw full;
        await sleep(ROOM_POLL_MS, undefined, { signal });
      }
    }
  }

  /** Why another image would not fit, if it is as large as our largest. */
  async function shortage(): Promise<string | undefined> {
    const sizes = await sizesOnDisk(engine, await ours());
    const next = Math.max(0, ...sizes);
    if (sum(sizes) + next > maxDisk * GB) return `our images would pass --max-disk (${maxDisk} GB)`;
    const free = (await imageDisk(engine))?.freeBytes ?? Infinity;
    if (free - next >= minFreeDisk * GB) return undefined;
    return `${(free / GB).toFixed(1)} GB are free, and --min-free-disk keeps ${minFreeDisk} GB`;
  }

  async function pull(name: string, signal: AbortSignal): Promise<Image> {
    for (;;) {
      signal.throwIfAborted();
      // One that someone else has pulled while we waited is theirs.
      const theirs = await find(name);
      if (theirs) return theirs;
      try {
        const why = await shortage();
        if (why)
          throw new DiskFullError(
            `There is no room for ${name}: ${why}. Free some disk, or change that flag.`,
          );
        const fetch = isBuildContext(name) ? buildImage : pullImage;
        const onRateLimit = (): void => void events.emit("limited");
        await fetch(engine, name, { ...options, onRateLimit }, signal).finally(() => {
          if (events.listenerCount("limited") === 0) limited = once(events, "limited");
        });
        break;
      } catch (error) {
        // An engine in a VM shows that its disk is full only by failing a pull.
        if (!(error instanceof DiskFullError)) throw error;
        await evictOne(error, signal);
      }
    }
    const image = await find(name);
    if (!image) throw new SandboxError(`The pull of ${name} ended, but the engine does not have it.`);
    await pulled.add({ name, id: image.id, bytes: image.bytes });
    return image;
  }

  return {
    find,
    rateLimited: async () => void (await limited),
    async ensure(name, signal) {
      const image = await find(name);
      if (image) return image;
      const running = pulls.get(name) ?? inTurn(pull, name, signal).finally(() => pulls.delete(name));
      pulls.set(name, running);
      return unlessAborted(running, signal);
    },
    hold(name) {
      holds.set(name, (holds.get(name) ?? 0) + 1);
      return () => {
        const left = (holds.get(name) ?? 1) - 1;
        if (left > 0) holds.set(name, left);
        else holds.delete(name);
      };
    },
  };
}
