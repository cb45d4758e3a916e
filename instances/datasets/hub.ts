import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { makeFolderAtomic } from "../../io/disk/atomic.ts";
import type { Cache } from "../../io/disk/cache.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { limited } from "../../io/limits.ts";

export interface HubDataset {
  readonly id: string;
  /** The commit that is used unless another revision is named. */
  readonly pinned: string;
}

export interface HubOptions {
  readonly cache: Cache;
  /** Told of a download before it starts. */
  readonly notify?: (message: string) => void;
  readonly signal?: AbortSignal;
  readonly split: string;
  /** A commit, branch or tag. */
  readonly revision?: string;
}

/** What the Hub's own client tries again. A machine that is offline is told so at once. */
const RETRIES = {
  maxRetries: 5,
  statusCodes: [408, 429, 500, 502, 503, 504],
  errorCodes: ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"],
  throwOnError: false,
};

/**
 * The path of one split of a Hugging Face data set, downloaded into the cache the first time.
 * A download is kept only if `check` can read it. `HF_ENDPOINT` and `HF_TOKEN` work as in the Hub's own clients.
 */
export async function hubFile(
  { id, pinned }: HubDataset,
  { cache, notify, signal, split, revision }: HubOptions,
  check: (path: string) => Promise<unknown>,
): Promise<string> {
  const version = encodeURIComponent(revision ?? pinned);
  const dir = join(cache.dir, "datasets", `${id.replace("/", "__")}@${version}.${split}`);
  const file = `${split}.parquet`;
  const path = join(dir, file);
  if (existsSync(path)) return path;

  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = `${hub}/datasets/${id}/resolve/${version}/data/${split}-00000-of-00001.parquet`;
  notify?.(`Downloading ${id} from ${hub}`);
  let missing = false;
  try {
    const [{ fetch, RetryAgent }, { proxyAware }] = await Promise.all([
      import("undici"),
      import("../../io/proxy.ts"),
    ]);
    const token = process.env.HF_TOKEN;
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    const response = await fetch(url, { headers, signal, dispatcher: new RetryAgent(proxyAware(), RETRIES) });
    missing = response.status === 404;
    const { ok, body } = response;
    if (!ok || !body) {
      await body?.cancel();
      throw new Error(`the server answered ${response.status}`);
    }
    await makeFolderAtomic(dir, async (draft) => {
      await writeFile(join(draft, file), limited("file", body, "it"));
      await check(join(draft, file)).catch(() => {
        throw new Error("what came is not the data set");
      });
    });
    return path;
  } catch (error) {
    signal?.throwIfAborted();
    throw new InputError(
      `Cannot download ${url}: ${messageOf((error as Error).cause ?? error).replace(/\.$/, "")}. ` +
        (missing ? "Check the split and the revision. A newer split needs @main after its name. " : "") +
        "Check the network, set HF_ENDPOINT to a mirror, or give --dataset a local copy of the file.",
    );
  }
}
