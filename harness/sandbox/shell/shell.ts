import pLimit from "p-limit";
import type { Backend } from "../backend.ts";
import type { CommandLimits, Process, ShellResult } from "../sandbox.ts";
import { descendantsOf } from "./processes.ts";
import { newMarker, Transcript } from "./transcript.ts";

// Interactive, because only then does bash survive an unset variable or a failed `exec`.
const BASH = ["bash", "--norc", "--noprofile", "--noediting", "-i"];

/** Outlives the shell, and so can report its death even while background jobs hold the pipe open. */
const WATCHER = `exec 2>/dev/null; printf '%sgroup %d\\0' "$0" $$; "$@"; printf '%sstate dead %d\\0' "$0" $?`;

/** Output and our notes go to descriptor 97, which a command can neither see nor close. */
const SETUP = `exec 97>&1; set -T +H +o history; unset HISTFILE TMOUT PROMPT_COMMAND
export PAGER=cat GIT_PAGER=cat GIT_EDITOR=true TERM=dumb; [ -n "$LANG" ] || export LANG=C.UTF-8`;

/**
 * SIGUSR1 makes the shell drop the rest of a command, by returning from each function and then from the command
 * itself. SIGINT would not do: when a child catches it, bash goes on to the next line.
 */
const UNWIND = `[[ -z \${BASH_SOURCE-} ]] || return 130`;
const ARM = `builtin trap - DEBUG; builtin trap $'builtin trap \\'${UNWIND}\\' DEBUG; ${UNWIND}' USR1`;

const START_SECONDS = 120;
const GRACE_SECONDS = 1;

export interface Shell {
  /** Commands run one at a time, in the order of the calls. */
  run(command: string, limits: CommandLimits): Promise<ShellResult>;
  /** Lets go of a shell that has been killed. */
  forget(): void;
}

interface Session {
  readonly process: Process;
  readonly transcript: Transcript;
  readonly marker: string;
  readonly group: number;
  asked: number;
  /** The shell's own process, and the background jobs that earlier commands left. */
  pid: number;
  jobs: number[];
}

type State =
  { kind: "ready"; exitCode: number; cwd: string } | { kind: "dead"; exitCode: number } | { kind: "busy" };

/** One bash that lasts from command to command. It starts with the first, and runs `prelude` before it. */
export function openShell(backend: Backend, prelude: string): Shell {
  let session: Session | undefined;
  const inTurn = pLimit(1);

  function forget(): void {
    session?.process.detach();
    session = undefined;
  }

  async function run(command: string, { seconds, maxBytes, signal }: CommandLimits): Promise<ShellResult> {
    signal.throwIfAborted();
    const current = session ?? (await start(backend, prelude, signal));
    session = current;
    current.transcript.limit(maxBytes);
    current.process.stdin.write(`${ARM}; ${sourced(command)} >&97 2>&1 97>&-\n`);
    const first = await stateOf(current, seconds, signal);
    const exitCode = first.kind === "busy" ? null : first.exitCode;
    const state = first.kind === "busy" ? await interrupt(backend, current, signal) : first;
    const output = current.transcript.take();
    if (state.kind === "ready") return { exitCode, ...output, cwd: state.cwd, restarted: false };
    await backend.signal("KILL", current.group ? [-current.group] : []);
    forget();
    return { exitCode, ...output, cwd: backend.workdir, restarted: true };
  }

  return { run: (command, limits) => inTurn(run, command, limits), forget };
}

async function start(backend: Backend, prelude: string, signal: AbortSignal): Promise<Session> {
  const marker = newMarker();
  const process = await backend.spawn(["bash", "-c", WATCHER, marker, ...BASH]);
  const transcript = new Transcript(process, marker);
  const group = Number(await transcript.note("group ", START_SECONDS, signal));
  process.stdin.write(`${SETUP}\n${sourced(prelude)} >/dev/null 97>&-\n`);
  const session: Session = { process, transcript, marker, group, asked: 0, pid: 0, jobs: [] };
  await stateOf(session, START_SECONDS, signal);
  return session;
}

/** Asks the shell how it is. It answers once it has finished all that it was sent before. */
async function stateOf(session: Session, seconds: number, signal: AbortSignal): Promise<State> {
  const { process, transcript, marker } = session;
  const question = String(++session.asked);
  const say = `builtin printf '${marker}%s\\0'`;
  process.stdin.write(
    `{ ${say} "state ${question} $? $$ \${PWD-}"; builtin printf '${marker}jobs '; builtin jobs -p; builtin printf '\\0'; } >&97\n`,
  );
  for (;;) {
    const note = await transcript.note("state ", seconds, signal);
    if (note === undefined) {
      return transcript.ended ? { kind: "dead", exitCode: await process.exitCode() } : { kind: "busy" };
    }
    const [answered, code, pid, ...cwd] = note.split(" ");
    if (answered === "dead") return { kind: "dead", exitCode: Number(code) };
    if (answered !== question) continue;
    session.pid = Number(pid);
    session.jobs =
      ((await transcript.note("jobs ", START_SECONDS, signal)) ?? "").match(/^\d+$/gm)?.map(Number) ?? [];
    return { kind: "ready", exitCode: Number(code), cwd: cwd.join(" ") };
  }
}

/** Stops the running command as Ctrl-C would, then by force, and spares the shell and its earlier jobs. */
async function interrupt(backend: Backend, session: Session, signal: AbortSignal): Promise<State> {
  const earlierJobs = session.jobs;
  let state: State = { kind: "busy" };
  for (let attempt = 1; attempt <= 3 && state.kind === "busy" && session.pid; attempt++) {
    await backend.signal("USR1", [session.pid]);
    const children = await descendantsOf(backend, session.pid, earlierJobs, signal);
    await backend.signal(attempt === 1 ? "INT" : "KILL", children);
    state = await stateOf(session, GRACE_SECONDS * attempt, signal);
  }
  return state;
}

/** As a file of its own, with no input: an unclosed quote, a heredoc or `cat` cannot swallow what follows. */
function sourced(command: string): string {
  return `builtin source /dev/fd/96 96<<<${oneLine(command)} </dev/null`;
}

/** Any text as one word of printable ASCII, which no locale or line editing can change. */
function oneLine(text: string): string {
  const bytes = Buffer.from(text.replaceAll("\0", "")).toString("latin1");
  return `$'${bytes.replace(/[^ -~]|['\\]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`)}'`;
}
