import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "es-toolkit/util/attempt";
import { unlessAborted } from "../../io/abort.ts";
import { InputError } from "../../io/errors.ts";
import { LIMITS } from "../../io/limits.ts";
import { linesOf } from "../../io/read/lines.ts";
import { withoutKeys } from "../../io/secrets.ts";
import { TOO_LONG } from "../programs/fault.ts";
import { startGroup } from "../programs/workspace.ts";
import { excerpt, parseReply, type RetrieverRequest } from "./protocol.ts";

export interface Launch {
  readonly argv: readonly [string, ...string[]];
  readonly env: NodeJS.ProcessEnv;
  /** Where it answers: on stdout, or on a descriptor that the user's code does not print to. */
  readonly answersOn: 1 | 3;
  /** Gets each line that it prints which is no answer. */
  log(line: string): void;
}

/** Copies of a program that speaks JSON lines. Each stays alive, and has one question at a time. */
export interface Programs {
  /** Asks an idle copy, or else a new one. A copy that fails or is given up on is killed. */
  ask(request: RetrieverRequest | null, signal: AbortSignal): Promise<unknown>;
  /** Ends the copies, and throws if one has ever replied too often. */
  confirm(): Promise<void>;
  close(): Promise<void>;
}

/** How long a program has to leave by itself once its input has ended. */
const GRACE_MS = 2000;
/** The same for one that copies no id. If it is a reply behind, only its last answer shows that. */
const LAST_REPLY_MS = 30_000;
/** An object or a list of places, which `[INFO] loading` is not. Python's `['a.py']` is meant as one too. */
const ANSWER = /^\s*(\{|\[\s*[[\]{"'])/;
/** Unlike a line of a log in JSON. */
const REPLY = /^\s*\[|"(files|hits|found_files|context)"\s*:/;
/** How long to listen for a second reply to one request: the first request, and each later one. */
const LISTEN_MS = { first: 200, later: 10 };

export function openPrograms(launch: Launch): Programs {
  const name = `The retriever "${withoutKeys(launch.argv.at(-1) ?? "")}" `;
  const running = new Set<Program>();
  const idle = new Set<Program>();
  // Replies with no id are matched to requests by their order, so one too many gives every later instance another's list.
  let surplus: string | undefined;
  let reported = false;
  let requests = 0;
  let graceMs = GRACE_MS;
  const refuseSurplus = (subject: string): void => {
    if (surplus === undefined) return;
    reported = true;
    throw new InputError(
      `${subject}printed more replies than it got requests, so its lists may belong to other instances. ` +
        `The extra one was: ${excerpt(surplus)}. Copy each request's request_id into its reply, ` +
        "and run it again under a new label.",
    );
  };
  const start = (): Program => {
    const program = startProgram(launch, (line) => {
      surplus ??= line;
    });
    running.add(program);
    void program.ended.then(() => [running, idle].map((set) => set.delete(program)));
    return program;
  };
  const endAll = async (): Promise<void> => {
    const ended = Promise.all([...running].map((program) => program.finish()));
    await Promise.race([ended, sleep(surplus === undefined ? graceMs : 0, undefined, { ref: false })]);
    for (const program of running) program.kill();
    await ended;
  };
  return {
    async ask(request, signal) {
      refuseSurplus("");
      const [program = start()] = idle;
      const listenMs = idle.delete(program) ? LISTEN_MS.later : LISTEN_MS.first;
      try {
        // A module's host answers exactly once, so it needs no ids.
        const numbered = launch.answersOn === 1 && request ? { ...request, request_id: ++requests } : request;
        const reply = parseReply(await unlessAborted(program.ask(numbered), signal));
        if (launch.answersOn === 1 && Object(reply).request_id === undefined) {
          graceMs = LAST_REPLY_MS;
          await sleep(listenMs, undefined, { signal });
        }
        refuseSurplus("");
        if (running.has(program)) idle.add(program);
        return reply;
      } catch (error) {
        // Its late answer must not pass for the next one, nor may it go on writing in its checkout.
        program.kill();
        await program.ended;
        throw error;
      }
    },
    async confirm() {
      await endAll();
      refuseSurplus(name);
    },
    async close() {
      await endAll();
      if (!reported) refuseSurplus(name);
    },
  };
}

type Ids = { readonly request_id?: unknown; readonly instance_id?: unknown };

interface Program {
  /** Gives the line that answers the request. */
  ask(request: Ids | null): Promise<string>;
  /** Ends its input, and waits for it to go. */
  finish(): Promise<void>;
  /** Kills it, and all that it started. */
  kill(): void;
  readonly ended: Promise<void>;
}

function startProgram({ argv, env, answersOn, log }: Launch, onSurplus: (line: string) => void): Program {
  const { child, kill } = startGroup(argv, { env, stdio: Array(answersOn === 3 ? 4 : 3).fill("pipe") });
  let waiting: { request: Ids | null; resolve(line: string): void; reject(error: Error): void } | undefined;
  /** The instances that it has answered about by name, and whether it has ever copied a request's id. */
  const answered = new Set<unknown>();
  let numbered = false;
  let lastLine = "";

  /** False for a line that is only a log, or a second answer to a request that its id names. */
  function takeAnswer(line: string): boolean {
    const fields = answersOn === 1 ? Object(attempt(() => parseReply(line))[1]) : {};
    const { request_id, instance_id, error } = fields;
    const { request } = waiting ?? {};
    const isReply = REPLY.test(line) || error !== undefined;
    // A log in JSON may name the request that it is about.
    if (!isReply && (request_id ?? instance_id) !== undefined) return false;
    numbered ||= request_id !== undefined;
    const stale = numbered
      ? String(request_id) !== String(request?.request_id) && (request_id !== undefined || !error)
      : answered.has(instance_id) && instance_id !== request?.instance_id;
    if (stale) return false;
    if (!waiting) {
      if (!numbered && REPLY.test(line)) onSurplus(line);
      return false;
    }
    if (instance_id !== undefined) answered.add(instance_id);
    waiting.resolve(line);
    waiting = undefined;
    return true;
  }

  child.stdin.on("error", () => {}); // Its exit says why it stopped reading.
  for (const [descriptor, stream] of [...child.stdio.entries()].slice(1)) {
    const lines = linesOf(stream as Readable, LIMITS.message.most).on("error", (error) => {
      if (!/maximum/.test(error.message)) return;
      waiting?.reject(new Error(TOO_LONG));
      kill();
    });
    lines.on("data", (line: string) => {
      if (descriptor === answersOn && ANSWER.test(line) && takeAnswer(line)) return;
      if (line.trim()) {
        // Of a progress bar, only the last state.
        const shown = line.trimEnd().split("\r").at(-1)?.slice(0, 2000) ?? "";
        if (!shown.startsWith("Node.js v")) lastLine = shown;
        log(shown);
      }
    });
  }
  child.on("error", (error) => waiting?.reject(new Error(`could not start: ${error.message}`)));
  const ended = new Promise<void>((resolve) => {
    child.on("close", (code, signal) => {
      const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
      const hint = code === 0 ? ". It must stay alive, and answer every line with a line of JSON" : "";
      waiting?.reject(new Error(`${how} before it answered${lastLine && `: ${excerpt(lastLine)}`}${hint}`));
      resolve();
    });
  });
  return {
    ask: (request) =>
      new Promise((resolve, reject) => {
        waiting = { request, resolve, reject };
        lastLine = "";
        child.stdin.write(`${asciiJson(request)}\n`);
      }),
    finish() {
      child.stdin.end();
      return ended;
    },
    kill,
    ended,
  };
}

/** Plain ASCII reads the same in any locale, and holds nothing that a reader could take for a line break. */
function asciiJson(value: unknown): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u007f-\uffff]/g, escaped);
}
