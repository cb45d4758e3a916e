import { existsSync } from "node:fs";
import { cp, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { writeJson } from "../io/disk/atomic.ts";
import { codeOf, InputError, messageOf } from "../io/errors.ts";
import { hashOf } from "../io/hash.ts";
import { parseRow, readRows } from "../io/read/rows.ts";
import { armFolder } from "../records/arm.ts";
import { Rates } from "../records/prices.ts";
import { Api, type CallScope, type ChatProvider, ChatReply, type ChatRequest } from "./chat.ts";

// A recording is a folder: <role>.json names the model, and each reply is
// <arm folder>/<instance>/<repeat>/<role>/<call number>.json. A retriever that is a tool has a
// folder for each search: retriever-1, retriever-2 and so on. An arm's own model is named in <arm folder>/<role>.json.

const Header = z.object({
  format_version: z.literal(1),
  model: z.string(),
  context_limit: z.number().nullable(),
  api: Api.default("chat"),
  rates: Rates.optional(),
  token_ids: z.literal(true).optional(),
});

/** A null reply is a refusal if the server's words come with it, and otherwise a context overflow. */
const Entry = z.object({
  request_hash: z.string(),
  reply: ChatReply.nullable(),
  refusal: z.string().optional(),
  moderated: z.boolean().optional(),
});

/** One model's part of a recording. `arm` is the label of the arm whose own model it is. */
interface Recording {
  readonly dir: string;
  readonly role: CallScope["role"];
  readonly arm?: string;
  readonly token_ids?: true;
}

/** The same model, with every reply also written down. */
export async function recordTo(live: ChatProvider, recording: Recording): Promise<ChatProvider> {
  const { dir, token_ids } = recording;
  const earlier = (await readHeader(recording)) ?? { model: live.name, token_ids };
  if (earlier.model !== live.name) {
    throw new InputError(
      `${dir} holds replies of ${earlier.model}, not of ${live.name}. Give --record a new folder.`,
    );
  }
  if (earlier.token_ids !== token_ids)
    throw new InputError(
      `${dir} holds replies ${token_ids ? "without" : "with"} token ids. Give --record a new folder.`,
    );
  await writeJson(headerPath(recording), {
    format_version: 1,
    model: live.name,
    context_limit: live.contextLimit,
    api: live.api,
    rates: live.rates,
    token_ids,
  });
  return {
    ...live,
    async recordAgain(from, to) {
      await rm(folderOf(dir, to), { recursive: true, force: true });
      // The episode may be from an earlier command, which recorded nothing.
      if (existsSync(folderOf(dir, from)))
        await cp(folderOf(dir, from), folderOf(dir, to), { recursive: true });
    },
    open(scope) {
      const model = live.open(scope);
      const folder = folderOf(dir, scope);
      let cleared: Promise<void> | undefined;
      let calls = 0;
      return {
        async complete(request, signal) {
          const [call, request_hash] = [++calls, requestHash(request)];
          // An earlier attempt at this trial may have gone on for longer.
          cleared ??= rm(folder, { recursive: true, force: true });
          await cleared;
          const completion = await model.complete(request, signal);
          const outcome = completion.ok
            ? { reply: completion.reply }
            : { reply: null, refusal: completion.refusal, moderated: completion.moderated };
          await writeJson(join(folder, `${call}.json`), { request_hash, ...outcome });
          return completion;
        },
      };
    },
  };
}

/**
 * Serves recorded replies by call number. Tool output holds times and addresses, so requests rarely repeat
 * to the letter: a differing one is marked, not refused.
 */
export async function replayFrom(recording: Recording): Promise<ChatProvider> {
  const { dir, role, arm, token_ids } = recording;
  const header = await readHeader(recording);
  if (!header) {
    const whose = `the ${role}'s model${arm === undefined ? "" : ` in the arm ${arm}`}`;
    throw new InputError(`${dir} holds no recording of ${whose}. Make one with --record.`);
  }
  if (token_ids && !header.token_ids)
    throw new InputError(`${dir} was recorded without --token-ids. Leave it out, or record again with it.`);
  return {
    name: header.model,
    contextLimit: header.context_limit,
    source: "replay",
    api: header.api,
    rates: header.rates,
    async recorded(scope) {
      const folder = folderOf(dir, scope);
      const names = await readdir(folder).catch((): string[] => []);
      // A reply that cannot be read is reported when it is asked for.
      return hashOf(
        await Promise.all(names.sort().map((name) => readFile(join(folder, name), "utf8").catch(messageOf))),
      );
    },
    open(scope) {
      let calls = 0;
      return {
        async complete(request) {
          const [path, hash] = [join(folderOf(dir, scope), `${++calls}.json`), requestHash(request)];
          const { request_hash, reply, refusal, moderated } = await readEntry(path);
          if (refusal !== undefined) return { ok: false, stop: "refused", refusal, moderated };
          if (reply === null) return { ok: false, stop: "context_overflow" };
          return { ok: true, reply, diverged: request_hash !== hash };
        },
      };
    },
  };
}

/** Of what the model is asked. How a server caches it changes no reply. */
function requestHash({ oneOff: _, ...request }: ChatRequest): string {
  return hashOf(request);
}

function folderOf(dir: string, { arm, instance_id, repeat, role, call }: CallScope): string {
  return join(dir, armFolder(arm), instance_id, String(repeat), call ? `${role}-${call}` : role);
}

function headerPath({ dir, role, arm }: Recording): string {
  return join(dir, arm === undefined ? "" : armFolder(arm), `${role}.json`);
}

async function readHeader(recording: Recording): Promise<z.infer<typeof Header> | undefined> {
  const path = headerPath(recording);
  if (!existsSync(path)) return undefined;
  const [row = { value: undefined, where: "line 1" }] = await readRows(path, "recording");
  return parseRow(Header, row, path);
}

async function readEntry(path: string): Promise<z.infer<typeof Entry>> {
  try {
    return Entry.parse(JSON.parse(await readFile(path, "utf8")));
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new Error(`The recording has no reply at ${path}.`);
    throw new Error(`The recorded reply ${path} is damaged: ${messageOf(error)}`);
  }
}
