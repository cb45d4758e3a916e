import { runBenchmark } from "../../harness/runner/run.ts";
import { readArtifact } from "../../records/read.ts";
import { keyOf } from "../../records/trial.ts";
import { tempDir } from "./files.ts";
import { reply, roundOf, serveModel } from "./server.ts";
import { jsonlFile, toyProject } from "./toy.ts";

export const bash = (command, more = {}) => reply({ calls: [["execute_bash", { command, ...more }]] });
export const editor = (input) => reply({ calls: [["str_replace_editor", input]] });
export const FINISH = reply({ calls: [["finish", { message: "Done." }]] });
export const REPAIR = bash("printf 'def double(x):\\n    return x * 2\\n' > lib.py");

/** A script that gives these replies in turn, and then finishes. */
export const inTurn =
  (...replies) =>
  (body) =>
    replies[roundOf(body)] ?? FINISH;

/** The toy project and a scripted model, ready to run from code (`run`) or from the command line (`args`). */
export async function toyRun(script, { count = 1, columns = {}, project = toyProject() } = {}) {
  const server = await serveModel(script);
  const ids = Array.from({ length: count }, (_, index) => `toy__project-${index + 1}`);
  const dataset = jsonlFile(
    ids.map((id) => project.row({ instance_id: id, problem_statement: `Fix ${id}.`, ...columns })),
  );
  const places = { dataset, repos: project.reposDir, runs: tempDir(), cache: tempDir(), sandbox: "local" };
  const args = [
    ...Object.entries(places).flatMap(([flag, value]) => [`--${flag}`, value]),
    "--base-url",
    server.baseUrl,
  ];

  async function run(options = {}) {
    const { run, stopped } = await runBenchmark({ ...places, baseUrl: server.baseUrl, ...options });
    const artifact = async (name, trial = run.trials[0]) =>
      String(await readArtifact(run.dir, keyOf(trial), name));
    return { ...run, stopped, trial: run.trials[0], artifact };
  }
  return { ...server, ...places, args, run };
}
