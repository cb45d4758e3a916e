import { Command } from "commander";
import { VERSION } from "../io/package.ts";

type Load = () => Promise<(program: Command) => void>;

/** By job. Each adds one command, and loads its heavy modules only when it runs, so that --help is instant. */
const COMMANDS: Record<string, Record<string, Load>> = {
  "Compare:": {
    run: async () => (await import("./commands/run.ts")).addRun,
    retrieve: async () => (await import("./commands/retrieve.ts")).addRetrieve,
  },
  "Search your own code:": {
    search: async () => (await import("./commands/search.ts")).addSearch,
  },
  "Read the results:": {
    report: async () => (await import("./commands/report.ts")).addReport,
    show: async () => (await import("./commands/show.ts")).addShow,
    dashboard: async () => (await import("./commands/dashboard.ts")).addDashboard,
    gate: async () => (await import("./commands/gate.ts")).addGate,
    judge: async () => (await import("./commands/judge.ts")).addJudge,
    export: async () => (await import("./commands/export.ts")).addExport,
  },
  "Bring your own data:": {
    collect: async () => (await import("./commands/collect.ts")).addCollect,
    import: async () => (await import("./commands/import.ts")).addImport,
    grade: async () => (await import("./commands/grade.ts")).addGrade,
  },
  "Prepare machines:": {
    doctor: async () => (await import("./commands/doctor.ts")).addDoctor,
    pull: async () => (await import("./commands/pull.ts")).addPull,
    worker: async () => (await import("./commands/worker.ts")).addWorker,
  },
  "Train a retriever:": {
    mine: async () => (await import("./commands/mine.ts")).addMine,
    env: async () => (await import("./commands/env.ts")).addEnv,
    score: async () => (await import("./commands/score.ts")).addScore,
  },
};

/** With the name of a command, it has that one alone, which starts sooner. */
export async function buildProgram(name = ""): Promise<Command> {
  const isCommand = Object.values(COMMANDS).some((commands) => Object.hasOwn(commands, name));
  const program = new Command("bench")
    .description("Does this retriever, or any other change, make a frozen coding agent better or cheaper?")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("Add --help to see the flags.");
  for (const [job, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(job);
    const wanted = Object.entries(commands).filter(([each]) => each === name || !isCommand);
    for (const add of await Promise.all(wanted.map(([, load]) => load()))) add(program);
  }
  program.commandsGroup("Help:").helpCommand(true);
  for (const command of program.commands) {
    command.option("--config <file>", "a YAML file of flags; those on the command line win");
  }
  return program;
}
