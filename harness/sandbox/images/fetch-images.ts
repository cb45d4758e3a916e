import type { Cache } from "../../../io/disk/cache.ts";
import { messageOf, stopsTheRun } from "../../../io/errors.ts";
import { connectEngine } from "../docker/engine.ts";
import { type Image, type ImageSettings, openImages } from "./images.ts";
import { forecastPulls, warningsOf } from "./pull-forecast.ts";

export interface FetchedImage {
  readonly image: string;
  readonly digest: string | null;
  readonly error: string | null;
}

/** Pulls the images that are absent. None of them is evicted for another: at a full disk, the rest are left. */
export async function fetchImages(
  names: readonly string[],
  settings: ImageSettings,
  { cache, notify, signal }: { cache: Cache; notify(message: string): void; signal: AbortSignal },
): Promise<FetchedImage[]> {
  const engine = await connectEngine(notify);
  const images = openImages(engine, { ...settings, cache, notify, waitForRoom: false });
  const wanted = [...new Set(names)];
  for (const name of wanted) images.hold(name);
  for (const warning of warningsOf(await forecastPulls(engine, wanted, settings, cache)))
    notify(`warning: ${warning}`);
  const fetched: FetchedImage[] = [];
  let stopped: string | null = null;
  for (const image of wanted) {
    try {
      const found: Image | undefined = await (stopped ? images.find(image) : images.ensure(image, signal));
      fetched.push({ image, digest: found?.digest ?? null, error: found ? null : stopped });
    } catch (error) {
      signal.throwIfAborted();
      if (stopsTheRun(error)) stopped = messageOf(error);
      notify(`error: ${messageOf(error)}`);
      fetched.push({ image, digest: null, error: messageOf(error) });
    }
  }
  return fetched;
}
