import { posix } from "node:path";
import { compact } from "es-toolkit/array/compact";
import { uniq } from "es-toolkit/array/uniq";
import { isTestFile, languageOf, PYTHON } from "../../instances/languages.ts";
import { shellQuote } from "../../io/shell.ts";
import type { Step, Trajectory } from "../../records/trajectory.ts";
import { asPosix, checkoutOf, ROOT, rootOf } from "./checkout.ts";
import { EDITING_SCRIPT, type Effect, effectsOfCommand, effectsOfTool, unwrapped } from "./effects.ts";
import { simpleCommands } from "./shell-line.ts";

export type ActionKind = "searching" | "editing" | "testing" | "other";

/** What one round did. Paths are relative to the repository; those outside it are left out. */
export interface Action {
  readonly step: Step;
  /** Of a round that did several things, editing counts before testing, and testing before searching. */
  readonly kind: ActionKind;
  /** Shown whole or in part, by an editor or a command such as `cat` or `sed -n`. A grep match is no read. */
  readonly read: readonly string[];
  /** Written from scratch. */
  readonly created: readonly string[];
  readonly changed: readonly string[];
  /** What it gave to a shell, and what came back. */
  readonly commands: readonly { readonly script: string; readonly result: string }[];
  /** False if the round used only tools and programs that are unknown here, so that "other" is a guess. */
  readonly understood: boolean;
}

/**
 * One action for each of the agent's steps. It goes by the names of tools and programs and runs nothing, so
 * it is an estimate: a file that a script opens is not seen. Given `goldFiles`, even none, it also works out where
 * the repository lay if that is not where the log says.
 */
export function actionsOf(
  trajectory: Pick<Trajectory, "agent" | "steps">,
  goldFiles?: readonly string[],
): Action[] {
  const start = { root: rootOf(trajectory), cwd: ROOT, checkout: ROOT, opened: new Set<string>() };
  const actions = follow(trajectory, { ...start });
  const checkout = goldFiles && checkoutOf([...start.opened], goldFiles);
  return checkout ? follow(trajectory, { ...start, checkout }) : actions;
}

function follow({ agent, steps }: Pick<Trajectory, "agent" | "steps">, shell: ShellState): Action[] {
  // An agent that has native tool calls does not run the code blocks in its prose.
  const native = steps.some((step) => step.tool_calls?.length);
  const freshShells = /^(mini|codex)/i.test(agent.name);
  return steps.flatMap((step, at) => {
    if (step.source !== "agent") return [];
    // In our own trajectories, the result of a command in text is the next step.
    const result = step.observation?.results[0]?.content ?? steps[at + 1]?.message ?? "";
    const calls = native ? nativeCalls(step) : callsInText(step.message, result, agent.name);
    const effects = calls.flatMap((call) => {
      if (freshShells) shell.cwd = ROOT;
      return perform(call, shell);
    });
    const pathsOf = (does: Effect["does"]): string[] =>
      uniq(compact(effects.map((effect) => effect.does === does && effect.path)));
    const kinds = effects.map(kindOf);
    const kind = PRECEDENCE.find((each) => kinds.includes(each)) ?? "other";
    return {
      step,
      kind,
      read: pathsOf("read"),
      created: [...pathsOf("create"), ...pathsOf("save")],
      changed: pathsOf("change"),
      commands: calls.flatMap(({ name, args, result }) => {
        const script = SHELLS.has(name) && scriptOf(args);
        return script ? { script, result } : [];
      }),
      understood: calls.length ? effects.length > 0 : native,
    };
  });
}

const PRECEDENCE = ["editing", "testing", "searching"] as const;
const SHELLS = new Set([
  "execute_bash",
  "terminal",
  "bash",
  "shell",
  "run_shell_command",
  "exec_command",
  "shell_command",
  "local_shell_call",
  "bash_command",
]);
/** Tests, and the scripts with which agents reproduce a bug. Writing one is part of testing. */
const TEST_FILE = /(^|\/)(tests\/|(test_|repro|debug|verify|check_)[^/]*$)|_test\.py$/;

function kindOf({ does, path }: Effect): ActionKind {
  if (does === "save" || does === "nothing") return "other";
  if (does === "search" || does === "read") return "searching";
  if (does === "test" || path === undefined) return does === "test" ? "testing" : "editing";
  // A new file at the top of the repository is a scratch script, whatever its name.
  const scratch = does === "create" && !path.includes("/") && !EDITING_SCRIPT.test(path);
  // Python libraries often have a `testing` package that is part of their product.
  const isTest = TEST_FILE.test(path) || ((languageOf(path) ?? PYTHON) !== PYTHON && isTestFile(path));
  return scratch || isTest ? "testing" : "editing";
}

interface Call {
  readonly name: string;
  readonly args: Readonly<Record<string, unknown>>;
  readonly result: string;
}

function nativeCalls({ tool_calls = [], observation }: Step): Call[] {
  return tool_calls.flatMap(({ function_name, arguments: args, tool_call_id }) => {
    const name = function_name.toLowerCase();
    const result =
      observation?.results.find((each) => (each.source_call_id ?? "") === tool_call_id)?.content ?? "";
    const script = args.input ?? args.unparsed;
    return name === "exec" && typeof script === "string"
      ? callsInScript(script, result)
      : { name, args, result };
  });
}

/** Codex's `exec` takes JavaScript that calls the other tools. Only commands and patches written out in it are seen. */
function callsInScript(script: string, result: string): Call[] {
  const quoted = /(?:\b(cmd)["']?\s*:\s*|(?=["'`]\*\*\* Begin Patch))(["'`])((?:(?!\2)[^\\]|\\.)*)\2/gs;
  return [...script.slice(0, 50_000).matchAll(quoted)].map(([, isCommand, , escaped = ""]) => {
    const text = escaped.replace(/\\(.)/gs, (_, character: string) => (character === "n" ? "\n" : character));
    return isCommand
      ? { name: "shell", args: { cmd: text }, result }
      : { name: "apply_patch", args: { input: text }, result };
  });
}

/** OpenHands' `<function=…>`, the SEARCH/REPLACE blocks of Aider and Agentless, or a command in a code fence. */
function callsInText(message: string, result: string, agent: string): Call[] {
  const [, ...functions] = message.split("<function=");
  if (functions.length) {
    return functions.map((text) => {
      const parameters = [...text.matchAll(/<parameter=(\w+)>(.*?)(?:<\/parameter>|$)/gs)];
      const args = Object.fromEntries(parameters.map(([, key, value]) => [key, value?.trim()]));
      return { name: /^\w*/.exec(text)?.[0] ?? "", args, result };
    });
  }
  const edits = [...message.matchAll(/^(?:(?:### )?([\w./-]+)\n(?:```\w*\n)?)?<{5,9} SEARCH$/gm)];
  if (edits.length) return edits.map(([, path]) => ({ name: "edit", args: { path }, result }));
  // SWE-agent runs the last block, whatever its language. The others want exactly one shell block.
  // The indented fences of code that a model quotes would pair up wrongly, so a shell block is looked for by itself.
  const commands = /^swe-?agent/i.test(agent)
    ? [...message.matchAll(/```\w*[ \t]*\n(.*?)(?:\n```|$)/gs)].slice(-1)
    : [...message.matchAll(/```(?:\w*bash\w*|sh)[ \t]*\n(.*?)(?:\n```|$)/gs)];
  return commands.length === 1 ? [{ name: "bash", args: { command: commands[0]?.[1] }, result }] : [];
}

/** Where the agent stands. */
interface ShellState {
  readonly root: RegExp;
  readonly checkout: string;
  /** The full paths that it has read or changed. */
  readonly opened: Set<string>;
  cwd: string;
  /** SWE-agent's `edit` and `insert` name no file: they change this one. */
  lastOpened?: string;
}

function scriptOf(args: Call["args"]): string | undefined {
  const given = args.command ?? args.cmd ?? args.keystrokes;
  if (Array.isArray(given))
    return given.map((word) => shellQuote(typeof word === "string" ? word : "")).join(" ");
  return typeof given === "string" ? given : undefined;
}

function perform({ name, args, result }: Call, shell: ShellState): Effect[] {
  if (!SHELLS.has(name)) {
    const failed = REFUSED.test(result);
    return effectsOfTool(name, args).map((effect) => {
      const implied = effect.does === "change" && effect.path === undefined;
      return implied
        ? { ...effect, path: shell.lastOpened }
        : locate(effect, failed || wasNotRead(effect.path, result), shell);
    });
  }
  const script = scriptOf(args);
  if (script === undefined || args.is_input === "true" || args.is_input === true)
    return [{ does: "nothing" }];
  if (typeof args.workdir === "string") shell.cwd = absolute(args.workdir, shell);
  const effects: Effect[] = [];
  const folders = [shell.cwd];
  for (const command of unwrapped(simpleCommands(script))) {
    // A subshell starts where its parent stands, and its `cd` ends with it.
    while (folders.length <= command.depth) folders.push(shell.cwd);
    folders.length = command.depth + 1;
    shell.cwd = folders[command.depth] ?? ROOT;
    const [program, target = "/"] = command.words;
    if (program === "cd") folders[command.depth] = shell.cwd = absolute(target, shell);
    // The rest of SWE-agent's `edit 1:5` is the new text.
    if (program === "edit" || program === "insert") return [{ does: "change", path: shell.lastOpened }];
    for (const effect of effectsOfCommand(command)) {
      effects.push(locate(effect, wasNotRead(effect.path, result), shell));
    }
  }
  // OpenHands says where the shell ended up, which also covers a `cd` that failed.
  const reported = /\[Current working directory: (\/[^\]\n]*)\]/.exec(result.slice(-400))?.[1];
  shell.cwd = reported ? absolute(reported, shell) : (folders[0] ?? ROOT);
  return effects;
}

/** How a file tool's result starts when it shows no file. */
const REFUSED =
  /^\s*(OBSERVATION:\s*)?(error\b|<tool_use_error>|file (does not exist|not found)|here's the files and directories)/i;

/** What shells, viewers and SWE-agent's tools say right after a path that they could not read. */
const NOT_READ =
  /^['"’`]?(:| for reading:?)? \(?(no such file|not found|does not exist|is a directory|permission denied)/i;

function wasNotRead(path: string | undefined, result: string): boolean {
  return !!path && result.split(path).some((rest, at) => at > 0 && NOT_READ.test(rest));
}

/** The effect with its path made relative to the repository, or dropped if it names nothing there. */
function locate({ does, path }: Effect, failed: boolean, shell: ShellState): Effect {
  if (path === undefined || /[*?$`{\n]|^~/.test(path)) return { does };
  const full = absolute(path, shell);
  if (!failed && (does === "read" || does === "change")) shell.opened.add(full);
  const inside = [shell.checkout, ROOT].find((folder) => full.startsWith(`${folder}/`));
  // A file that is written outside the repository is a scratch script, not a fix.
  if (!inside && (does === "create" || does === "change")) return { does: "test" };
  if (!inside || (failed && does === "read")) return { does };
  shell.lastOpened = full.slice(inside.length + 1);
  return { does, path: shell.lastOpened };
}

function absolute(path: string, { root, cwd }: ShellState): string {
  return posix.resolve(cwd, asPosix(path).replace(root, ROOT));
}
