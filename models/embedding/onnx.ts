import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { sum } from "es-toolkit/math/sum";
import type { Cache } from "../../io/disk/cache.ts";
import { withLock } from "../../io/disk/lock.ts";
import { codeOf, InputError, messageOf } from "../../io/errors.ts";
import { type EmbeddingBackend, isJinaCode } from "./embedder.ts";

/** An optional peer, since it is over 400 MB. Named through a constant so that the build does not need it. */
const PACKAGE = "@huggingface/transformers";

/** Attention's memory grows with the square of the length, to gigabytes at a model's full 8,192 tokens. */
const MAX_TOKENS = 2048;

/** The part of the package that is used here. */
interface Transformers {
  readonly env: { remoteHost: string };
  pipeline(task: "feature-extraction", model: string, options: object): Promise<Extractor>;
}

interface Extractor {
  (text: string, options: { pooling: string }): Promise<{ data: Float32Array }>;
  readonly tokenizer: { readonly model_max_length: number; encode(text: string): number[] };
}

export interface OnnxSettings {
  readonly cache: Cache;
  readonly notify?: (message: string) => void;
  readonly signal: AbortSignal;
}

/** An ONNX model in this process: a name on Hugging Face, which is downloaded into the cache, or a folder. */
export async function onnxBackend(model: string, settings: OnnxSettings): Promise<EmbeddingBackend> {
  const extract = await load(model, settings);
  const limit = Math.min(extract.tokenizer.model_max_length, MAX_TOKENS);
  const pooling = isJinaCode(model) ? "last_token" : "mean";
  return async (texts, _role, signal) => {
    // The tokenizer would cut a long text without a word.
    const lengths = texts.map((text) => extract.tokenizer.encode(text).length);
    if (lengths.some((length) => length > limit))
      return { tooLong: `${model} takes ${limit} tokens at most.` };
    const vectors: Float32Array[] = [];
    // One at a time, so that no time goes on padding and an interrupt is heard.
    for (const text of texts) {
      await setImmediate(undefined, { signal });
      vectors.push((await extract(text, { pooling })).data);
    }
    return { vectors, tokens: sum(lengths) };
  };
}

async function load(model: string, { cache, notify, signal }: OnnxSettings): Promise<Extractor> {
  const { env, pipeline }: Transformers = await import(PACKAGE).catch((error: unknown) => {
    const state =
      codeOf(error) === "ERR_MODULE_NOT_FOUND" ? "is not installed" : `fails (${messageOf(error)})`;
    throw new InputError(
      "jina needs an embedding model. Set JINA_API_KEY to use Jina's API, or give --embedding-base-url the " +
        `address of an embeddings server. To run ${model} in this process takes ${PACKAGE}, which ${state}. ` +
        `Install it beside codegrep-bench: ONNXRUNTIME_NODE_INSTALL=skip npm install ${PACKAGE}`,
    );
  });
  if (process.env.HF_ENDPOINT) env.remoteHost = process.env.HF_ENDPOINT;
  const options = { cache_dir: join(cache.dir, "models"), dtype: "fp32" };
  const source = existsSync(join(model, "config.json")) ? resolve(model) : model;
  if (!existsSync(resolve(options.cache_dir, source))) notify?.(`Downloading ${model} into the cache`);
  const open = (): Promise<Extractor> => pipeline("feature-extraction", source, options);
  return withLock(`${options.cache_dir}.lock`, open, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw new InputError(
      `Cannot load ${model}: ${messageOf(error).replace(/\.$/, "")}. Check the network, and that ` +
        "--embedding-model names a Hugging Face model or a folder that has onnx/model.onnx.",
    );
  });
}
