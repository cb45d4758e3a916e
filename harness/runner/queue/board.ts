import type { Redis } from "ioredis";
import { z } from "zod";
import { InputError } from "../../../io/errors.ts";
import { Trial } from "../../../records/trial.ts";
import { Tokens } from "../../../records/usage.ts";
import type { Job, JobEvent } from "../job.ts";
import type { Brief } from "./brief.ts";
import type { Connection } from "./connection.ts";

// All that a coordinator and its workers share:
//
//   notice          which run is on, and whether to go on. It lapses unless the coordinator renews it.
//   <run>:brief     what a worker needs to join.
//   <run>:*         BullMQ's queue: a ticket for each instance that waits or is held.
//   <run>:messages  a stream from the workers. A message stays until the coordinator has stored it.

export const PREFIX = "codegrep-bench";
/** How often either side looks for news. */
export const POLL_MS = 200;

const NOTICE = `${PREFIX}:notice`;
/** How long the messages of a run wait for a coordinator that was killed. */
const KEEP_SECONDS = 30 * 86_400;
const BATCH = 32;

const Notice = z.object({
  version: z.string(),
  run: z.string(),
  /** The hash of the brief, which changes when the run is resumed with other arms. */
  brief: z.string(),
  state: z.enum(["running", "grading_only", "stopped"]),
  /** Only the coordinator can keep a cap, so nothing is spent without it. */
  capped: z.boolean(),
  /** How long either side may be silent before it counts as gone. */
  lease_ms: z.number(),
});
export type Notice = z.infer<typeof Notice>;

/** The data of a BullMQ job, whose id is the instance's. */
export interface Ticket {
  readonly brief: string;
  readonly job: Job;
}

const base64 = z.string().optional();
const Event: z.ZodType<JobEvent> = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("started"),
    key: z.object({ arm: z.string(), instance_id: z.string(), repeat: z.number() }),
  }),
  z.object({ type: z.literal("spent"), tokens: Tokens }),
  z.object({
    type: z.literal("saved"),
    trial: Trial,
    trajectory: z.string().optional(),
    patch: base64,
    log: base64,
  }),
]);

const Message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event"), event: Event }),
  z.object({ type: z.literal("note"), text: z.string() }),
  /** The worker gives up its ticket of its own accord, done or not. */
  z.object({ type: z.literal("released"), instance_id: z.string() }),
]);
export type Message = z.infer<typeof Message>;

export async function readNotice(redis: Redis): Promise<Notice | undefined> {
  const text = await redis.get(NOTICE);
  if (text === null) return undefined;
  const notice = Notice.safeParse(JSON.parse(text)).data;
  if (notice) return notice;
  throw new InputError("The queue is in use by another version of codegrep-bench. Install one on all.");
}

/** One run's part of the server. */
export interface Board {
  /** Puts up the notice, or renews it. Refuses while another run's is up. */
  announce(notice: Notice, brief: Brief): Promise<void>;
  readBrief(): Promise<Brief | undefined>;
  post(message: Message): Promise<void>;
  /** Hands over the oldest messages, then deletes them. False once it has had all that there were. */
  collect(handle: (message: Message) => Promise<void>): Promise<boolean>;
  clear(): Promise<void>;
}

export function openBoard({ redis, address }: Connection, run: string): Board {
  const [briefKey, messagesKey] = [`${PREFIX}:${run}:brief`, `${PREFIX}:${run}:messages`];
  return {
    async announce(notice, brief) {
      const up = await readNotice(redis);
      if (up && up.run !== run && up.state !== "stopped") {
        throw new InputError(
          `Another run is using ${address}, or was in the last ${up.lease_ms / 1000} s. ` +
            "Wait for it, or give --queue another database, such as /1.",
        );
      }
      if (up?.run !== run || up.brief !== notice.brief) {
        await redis.set(briefKey, JSON.stringify(brief), "EX", KEEP_SECONDS);
      }
      await redis.set(NOTICE, JSON.stringify(notice), "PX", notice.lease_ms);
    },
    async readBrief() {
      return JSON.parse((await redis.get(briefKey)) ?? "null") ?? undefined;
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
        // One of another shape was left by another version. Its trial stays open, and is done again.
        const message = Message.safeParse(JSON.parse(json)).data;
        if (message) await handle(message);
        await redis.xdel(messagesKey, id);
      }
      return entries.length === BATCH;
    },
    async clear() {
      await redis.del(briefKey, messagesKey);
      if ((await readNotice(redis))?.run === run) await redis.del(NOTICE);
    },
  };
}
