import type { Cache } from "../../../io/disk/cache.ts";
import { mean } from "../../../records/averages.ts";
import { HUB, loginFor, qualified, registryOf } from "../docker/docker-config.ts";
import type { Engine } from "../docker/engine.ts";
import { isBuildContext } from "./build.ts";
import { type Disk, imageDisk, sizesOnDisk } from "./disk.ts";
import { GB, type Image, type ImageSettings, MIN_FREE_GB, openImages } from "./images.ts";

// The sources of these figures are in docs/docker.md.
const OFFICIAL_IMAGE = `${HUB}/swebench/sweb.eval.`;
const VERIFIED = { images: 500, bytes: 215 * GB };
const HUB_LIMIT = { hours: 6, anonymous: 100, freeAccount: 200 };
const SMALLER_SET =
  "Epoch AI's rebuilt images of Verified take 32 GB and are not on Docker Hub: " +
  "--image-template 'ghcr.io/epoch-research/swe-bench.eval.x86_64.{instance_id}:latest'.";

/** What fetching some images would take. */
export interface PullForecast {
  readonly missing: readonly string[];
  /** From the mean size of those that are here. Layers are shared, so this is an upper estimate. */
  readonly likelyBytes: number | null;
  /** For official images: their share of what the whole of Verified is reported to take. */
  readonly publishedBytes: number | null;
  readonly disk: Disk | null;
  /** The least time that Docker Hub's limit allows, without a paid account. */
  readonly waitHours: number;
  /** That they will not all fit, and that the limit will be met. */
  readonly diskWarning?: string;
  readonly waitWarning?: string;
  /** The way around both, where there is one. */
  readonly smallerSet?: string;
}

/** `similar` are further images whose size, if they are here, helps to judge that of the missing ones. */
export async function forecastPulls(
  engine: Engine,
  names: readonly string[],
  settings: ImageSettings,
  cache: Cache,
  similar: readonly string[] = [],
): Promise<PullForecast> {
  const { find } = openImages(engine, { cache });
  const here: Image[] = [];
  const missing: string[] = [];
  for (const name of new Set([...names, ...similar])) {
    const image = await find(name);
    if (image) here.push(image);
    else if (names.includes(name)) missing.push(name);
  }
  const each = mean(await sizesOnDisk(engine, here));
  const likelyBytes = each && each * missing.length;
  const official = missing.length > 0 && missing.every((name) => qualified(name).startsWith(OFFICIAL_IMAGE));
  const publishedBytes = official ? (missing.length / VERIFIED.images) * VERIFIED.bytes : null;
  const disk = await imageDisk(engine);

  const diskWarning = shortage(missing.length, publishedBytes ?? likelyBytes, disk, settings);
  const { waitHours, waitWarning } = await hubWait(
    missing.filter((name) => !isBuildContext(name) && registryOf(name) === HUB),
  );
  const smallerSet = official && (diskWarning || waitWarning) ? SMALLER_SET : undefined;
  return { missing, likelyBytes, publishedBytes, disk, waitHours, diskWarning, waitWarning, smallerSet };
}

export function warningsOf({ diskWarning, waitWarning, smallerSet }: PullForecast): string[] {
  return [diskWarning, waitWarning, smallerSet].filter((warning) => warning !== undefined);
}

function shortage(
  count: number,
  bytes: number | null,
  disk: Disk | null,
  { minFreeDisk = MIN_FREE_GB, maxDisk = Infinity }: ImageSettings,
): string | undefined {
  const room = Math.max(0, Math.min((disk?.freeBytes ?? Infinity) - minFreeDisk * GB, maxDisk * GB));
  if (!bytes || bytes <= room) return undefined;
  return (
    `The ${count} missing images take about ${Math.ceil(bytes / GB)} GB, and there is room for ${Math.floor(room / GB)} GB. ` +
    "A run still finishes, by removing images that it is done with, but an arm that is added later pulls them again."
  );
}

async function hubWait(names: readonly string[]): Promise<Pick<PullForecast, "waitHours" | "waitWarning">> {
  if (names.length <= HUB_LIMIT.anonymous) return { waitHours: 0 };
  const [allowed, who] = (await loginFor(`${HUB}/any`))
    ? [HUB_LIMIT.freeAccount, "on a free account"]
    : [HUB_LIMIT.anonymous, "without a login"];
  const waitHours = (Math.ceil(names.length / allowed) - 1) * HUB_LIMIT.hours;
  if (waitHours === 0) return { waitHours };
  const waitWarning =
    `Docker Hub allows ${allowed} pulls in ${HUB_LIMIT.hours} hours ${who}, so ${names.length} images take at least ` +
    `${waitHours} hours. A run waits for that by itself. A paid account has no such limit.`;
  return { waitHours, waitWarning };
}
