import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { makeFolderAtomic } from "../io/atomic.ts";
import type { Cache } from "../io/cache.ts";
import { InputError, messageOf } from "../io/errors.ts";

const TEST_SPLIT = "data/test-00000-of-00001.parquet";

/**
 * The path of a Hugging Face data set's test split, downloaded into the cache the first time.
 * A download is kept only if `check` can read it. `HF_ENDPOINT` and `HF_TOKEN` work as in the Hub's own clients.
 */
export async function hubFile(
  id: string,
  { cache, notify, signal }: { cache: Cache; notify?: (message: string) => void; signal?: AbortSignal },
  check: (path: string) => Promise<unknown>,
): Promise<string> {
  const dir = join(cache.dir, "datasets", id.replace("/", "__"));
  const path = join(dir, "test.parquet");
  if (existsSync(path)) return path;

  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  const url = `${hub}/datasets/${id}/resolve/main/${TEST_SPLIT}`;
  notify?.(`Downloading ${id} from ${hub}`);
  try {
    const [{ fetch }, { proxyAware }] = await Promise.all([import("undici"), import("../io/proxy.ts")]);
    const token = process.env.HF_TOKEN;
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    const response = await fetch(url, { headers, signal, dispatcher: proxyAware() });
    const bytes = new Uint8Array(await response.arrayBuffer());
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    await makeFolderAtomic(dir, async (draft) => {
      await writeFile(join(draft, "test.parquet"), bytes);
      await check(join(draft, "test.parquet")).catch(() => {
        throw new Error("what came is not the data set");
      });
    });
    return path;
  } catch (error) {
    signal?.throwIfAborted();
    throw new InputError(
      `Cannot download ${url}: ${messageOf((error as Error).cause ?? error)}. ` +
        "Check the network, set HF_ENDPOINT to a mirror, or give --dataset a local copy of the file.",
    );
  }
}
