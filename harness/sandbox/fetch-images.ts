import type { Cache } from "../../io/cache.ts";
import { messageOf, stopsTheRun } from "../../io/errors.ts";
import { connectEngine } from "./engine.ts";
import { openImages } from "./images.ts";
import { diskLimits, type SandboxSettings } from "./open.ts";

export interface Fetched {
  readonly image: string;
  readonly digest: string | null;
  readonly error: string | null;
}

/** Pulls the images that are absent. None of them is evicted for another: when the disk is full, it stops. */
export async function fetchImages(
  names: readonly string[],
  settings: SandboxSettings,
  { cache, notify, signal }: { cache: Cache; notify(message: string): void; signal: AbortSignal },
): Promise<Fetched[]> {
  const images = openImages(await connectEngine(), {
    cache,
    notify,
    ...diskLimits(settings),
    waitForRoom: false,
  });
  const wanted = [...new Set(names)];
  for (const name of wanted) images.hold(name);
  const fetched: Fetched[] = [];
  for (const image of wanted) {
    try {
      fetched.push({ image, digest: (await images.ensure(image, signal)).digest, error: null });
    } catch (error) {
      if (signal.aborted || stopsTheRun(error)) throw error;
      notify(messageOf(error));
      fetched.push({ image, digest: null, error: messageOf(error) });
    }
  }
  return fetched;
}
