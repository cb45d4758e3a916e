import { existsSync, lstatSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { hashFolder } from "../../io/disk/folder.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { readText, readUserFile } from "../../io/read/text.ts";
import { InstanceId } from "../../records/trial.ts";
import type { TaskEnvironment } from "../environment.ts";
import type { Commit } from "../git/repositories.ts";
import type { Evaluation, Instance } from "../instance.ts";
import type { HarborTask } from "./task.ts";
import { type EnvironmentTable, readTaskFile, type TaskFile, unsupportedSettings } from "./task-file.ts";

const TASK_FILE = "task.toml";
const PATCH_FILE = "solution/solution.patch";
const PARTS = [
  TASK_FILE,
  "instruction.md",
  "environment",
  "tests",
  "solution",
  PATCH_FILE,
  "pre_artifacts.sh",
];
const COMPOSE_FILES = ["environment", "tests"].map((part) => `${part}/docker-compose.yaml`);
/** Comments at the top that mark the text as a benchmark's, and the blank lines after them. */
const CANARY = /^(?:[ \t]*(?:#|<!--).*canary.*\n)*(?:[ \t]*\n)*/i;

/**
 * A Harbor task, a folder of them, or a repository that keeps them in tasks/. A task that cannot be read is given to
 * `onSkip` and costs no other, unless none can be read.
 */
export async function loadHarborTasks(
  path: string,
  onSkip: (name: string, problem: string) => void = () => {},
): Promise<Instance[]> {
  const root = resolve(path);
  const holdsTask = (folder: string): boolean => existsSync(join(folder, TASK_FILE));
  if (holdsTask(root)) return [await readTask(root)];
  for (const parent of [root, join(root, "tasks")]) {
    const names = (await readdir(parent).catch(() => [])).filter((name) => !name.startsWith("."));
    const instances: Instance[] = [];
    const problems = new Map<string, string>();
    for (const name of names.sort().filter((each) => holdsTask(join(parent, each)))) {
      await readTask(join(parent, name)).then(
        (instance) => instances.push(instance),
        (error: unknown) => problems.set(name, messageOf(error)),
      );
    }
    const [first] = problems.values();
    if (instances.length === 0 && first) throw new InputError(first);
    for (const [name, problem] of problems) onSkip(name, problem);
    if (instances.length) return instances;
  }
  throw new InputError(
    `${path} is a folder that holds no Harbor task: none of its folders has a ${TASK_FILE}. ` +
      "For rows, give --dataset a parquet, JSONL or JSON file.",
  );
}

async function readTask(folder: string): Promise<Instance> {
  const instance_id = basename(folder);
  if (!InstanceId.safeParse(instance_id).success) {
    throw new InputError(`Rename ${folder}: a task's name may hold only letters, digits and . _ + -`);
  }
  refuseLinks(folder);
  const config = await readTaskFile(join(folder, TASK_FILE));
  const { difficulty } = config.metadata;
  // A task with steps has an instruction for each. It is loaded so that it can be refused by name.
  const instruction = config.steps.length
    ? ""
    : await readText(join(folder, "instruction.md"), "instruction");
  const patch = join(folder, PATCH_FILE);
  return {
    task: {
      instance_id,
      ...repositoryOf(config, folder),
      problem_statement: instruction.replace(CANARY, ""),
    },
    patch: existsSync(patch) ? (await readUserFile(patch, "solution", "text")).toString() : "",
    evaluation: evaluationOf(config, folder),
    difficulty: typeof difficulty === "string" ? difficulty : null,
    hash: (await hashFolder(folder)).slice(0, 16),
  };
}

/** What a link leads to is in no hash, and a stranger's task could link to this machine's private files. */
function refuseLinks(folder: string): void {
  const link = PARTS.find((part) =>
    lstatSync(join(folder, part), { throwIfNoEntry: false })?.isSymbolicLink(),
  );
  if (link)
    throw new InputError(`${join(folder, link)} is a link. Put a copy of what it leads to in its place.`);
}

/** Harbor has no keys for a repository. These are DeepSWE's. */
function repositoryOf({ metadata }: TaskFile, folder: string): Commit {
  const { repository_url, base_commit_hash } = metadata;
  if (!repository_url || !base_commit_hash) return { repo: "", base_commit: "" };
  const repo = /(\w[\w.-]*\/[\w.-]+?)(\.git)?\/?$/.exec(String(repository_url).trim())?.[1];
  const base_commit = /^[0-9a-f]{7,64}$/.exec(String(base_commit_hash).trim().toLowerCase())?.[0];
  if (repo && base_commit) return { repo, base_commit };
  throw new InputError(
    `${join(folder, TASK_FILE)}: repository_url must end in owner/name, and base_commit_hash must be a commit's hash.`,
  );
}

function evaluationOf(config: TaskFile, folder: string): Evaluation {
  const { environment, verifier } = config;
  const has = (path: string): boolean => existsSync(join(folder, path));
  const image = environment.docker_image ?? join(folder, "environment");
  const mode = verifier.environment_mode ?? (verifier.environment ? "separate" : "shared");
  const isSeparate = mode === "separate";
  const table = (isSeparate && verifier.environment) || environment;
  const ownImage =
    isSeparate && (verifier.environment?.docker_image ?? (has("tests/Dockerfile") && join(folder, "tests")));
  const network =
    verifier.network_mode ?? table.network_mode ?? (table.allow_internet === false ? "no-network" : "public");
  const required = [!environment.docker_image && "environment/Dockerfile", !ownImage && "tests/test.sh"];
  const unsupported = [...unsupportedSettings(config), ...COMPOSE_FILES.filter(has)];

  const harbor: HarborTask = {
    folder,
    unsupported,
    missing: required.flatMap((path) => (path && !has(path) ? path : [])),
    copiesEnvironment: has("environment") && !has("environment/Dockerfile"),
    verifier: { seconds: verifier.timeout_sec, env: verifier.env, network: network === "public" },
    separate: isSeparate
      ? { environment: environmentIn(table, ownImage || image), hasTests: Boolean(ownImage) }
      : null,
    collect: verifier.collect.map(({ command, timeout_sec }) => ({ command, seconds: timeout_sec })),
    artifacts: config.artifacts.map(({ source, exclude }) => ({ path: resolve(source), exclude })),
    solution: has("solution/solve.sh") ? config.solution : null,
  };
  return {
    ...environmentIn(environment, image),
    grader: "harbor",
    harbor,
    eval_script: "/tests/test.sh",
    log_parser: "reward",
    eval_type: "pass_and_fail",
    test_patch: "",
    fail_to_pass: [],
    pass_to_pass: [],
  };
}

function environmentIn({ workdir = "", env }: EnvironmentTable, image: string): TaskEnvironment {
  return { image, workdir: workdir && resolve(workdir), activate: "", env };
}
