import type { Redis } from "ioredis";
import { z } from "zod";
import type { Instance } from "../../../instances/instance.ts";
import { InputError } from "../../../io/errors.ts";
import type { ArmIdentity } from "../../../records/arm.ts";
import type { ExperimentConfig } from "../config.ts";
import type { Experiment } from "../experiment/experiment.ts";
import { type Job, JobEvent } from "../job.ts";
import type { Connection } from "./connection.ts";

// All that a coordinator and its workers share, under one prefix:
//
//   notice          the status: which run is on, and whether to go on. It lapses unless the coordinator renews it.
//   <run>:manifest  what a worker needs to join.
//   <run>:*         BullMQ's queue: a job for each instance that waits or is being done.
//   <run>:messages  a stream from the workers. A message stays until the coordinator has stored it.

export const PREFIX = "codegrep-bench";
/** How often either side looks for news. */
export const POLL_MS = 200;

/** Every version keeps this key and its `version` field, so that any two can tell that they differ. */
const STATUS_KEY = `${PREFIX}:notice`;
/** How long the messages of a run wait for a coordinator that was killed. */
const KEEP_SECONDS = 30 * 86_400;
const BATCH = 32;

const RunStatus = z.object({
  version: z.string(),
  run: z.string(),
  /** The hash of the manifest, which changes when the run is resumed with other arms. */
  manifest: z.string().default(""),
  state: z.enum(["running", "grading_only", "stopped"]),
  /** Only the coordinator can keep a cap, so nothing is spent without it. */
  capped: z.boolean(),
  /** How long either side may be silent before it counts as gone. */
  lease_ms: z.number(),
});
export type RunStatus = z.infer<typeof RunStatus>;

/** All that a worker needs to join a run. It holds no key, and no address of a model. */
export interface Manifest {
  readonly name: string;
  readonly config: ExperimentConfig;
  /** What that config came to on the coordinator. It must come to the same on a worker. */
  readonly identity: ExperimentIdentity;
  /** For the checks that need an image. */
  readonly first: Instance;
  /** The whole data set. It has its answers only if an arm uses them. */
  readonly dataset: readonly Instance[];
  /** For the workers that have none of their own. */
  readonly imageTemplate?: string;
}

interface ExperimentIdentity extends Pick<Experiment, "setup" | "source"> {
  readonly arms: Readonly<Record<string, ArmIdentity>>;
}

export function identityOf({ setup, source, arms }: Experiment): ExperimentIdentity {
  return { setup, source, arms: Object.fromEntries(arms.map(({ identity }) => [identity.label, identity])) };
}

/** The data of a BullMQ job. */
export interface JobData {
  /** The hash of the manifest that it was made under. */
  readonly manifest: string;
  readonly job: Job;
}

const Message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event"), event: JobEvent }),
  z.object({ type: z.literal("note"), text: z.string() }),
]);
export type Message = z.infer<typeof Message>;

export async function readStatus(redis: Redis): Promise<RunStatus | undefined> {
  const text = await redis.get(STATUS_KEY);
  if (text === null) return undefined;
  const status = RunStatus.safeParse(JSON.parse(text)).data;
  if (status) return status;
  throw new InputError("The queue is in use by another version of codegrep-bench. Install one on all.");
}

/** One run's keys on the server, apart from BullMQ's. */
export interface RunChannel {
  /** Sets the status, or renews it. Refuses while another run is on. */
  announce(status: RunStatus, manifest: Manifest): Promise<void>;
  readManifest(): Promise<Manifest | undefined>;
  post(message: Message): Promise<void>;
  /** Hands over the oldest messages, then deletes them. False once it has had all that there were. */
  collect(handle: (message: Message) => Promise<void>): Promise<boolean>;
  clear(): Promise<void>;
}

export function openChannel({ redis, address }: Connection, run: string): RunChannel {
  const [manifestKey, messagesKey] = [`${PREFIX}:${run}:manifest`, `${PREFIX}:${run}:messages`];
  return {
    async announce(status, manifest) {
      const current = await readStatus(redis);
      if (current && current.run !== run && current.state !== "stopped") {
        throw new InputError(
          `Another run is using ${address}, or was in the last ${current.lease_ms / 1000} s. ` +
            "Wait for it, or give --queue another database, such as /1.",
        );
      }
      if (current?.run !== run || current.manifest !== status.manifest) {
        await redis.set(manifestKey, JSON.stringify(manifest), "EX", KEEP_SECONDS);
      }
      await redis.set(STATUS_KEY, JSON.stringify(status), "PX", status.lease_ms);
    },
    async readManifest() {
      return JSON.parse((await redis.get(manifestKey)) ?? "null") ?? undefined;
    },
    async post(message) {
      await Promise.all([
        redis.xadd(messagesKey, "*", "json", JSON.stringify(message)),
        redis.expire(messagesKey, KEEP_SECONDS),
      ]);
    },
    async collect(handle) {
      const entries = await redis.xrange(messagesKey, "-", "+", "COUNT", BATCH);
      for (const [id, [, json = ""]] of entries) {
        // One of another shape was left by another version. Its trial stays pending, and is done again.
        const message = Message.safeParse(JSON.parse(json)).data;
        if (message) await handle(message);
        await redis.xdel(messagesKey, id);
      }
      return entries.length === BATCH;
    },
    async clear() {
      await redis.del(manifestKey, messagesKey);
      if ((await readStatus(redis))?.run === run) await redis.del(STATUS_KEY);
    },
  };
}
