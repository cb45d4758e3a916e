import { z } from "zod";
import { parseJson } from "../../io/read/json.ts";
import { InstanceId } from "../../records/trial.ts";
import { withHash } from "../hash.ts";
import type { Evaluation, Instance, Task, TestPlan } from "../instance.ts";
import { evalScript } from "./eval-script.ts";
import { junitScript } from "./junit-script.ts";
import { parsePythonList } from "./python-list.ts";
import { InstallConfig, rebenchTests } from "./rebench.ts";
import { officialImage, recipeFor } from "./recipes.ts";

const trimmed = z.string().trim();
const optionalText = z.string().nullish();
/** A path would have a folder of this machine built into an image, which only a Harbor task may ask for. */
const imageName = z
  .string()
  .regex(/^(?!\/)/, "expected an image's name")
  .nullish();

/** A value, or a string that holds it as JSON or as a Python list: published data sets have all three. */
function unquoted(value: unknown): unknown {
  if (typeof value !== "string") return value;
  try {
    return parseJson(value);
  } catch {
    return parsePythonList(value) ?? value;
  }
}

/** A time that names no zone must not take this machine's. */
function inUtc(value: unknown): unknown {
  return typeof value === "string" ? value.replace(/[T ](\d\d:[\d:.]+)$/, "T$1Z") : value;
}

const TestNames = z.preprocess(unquoted, z.array(z.string(), "expected a list of test names").nullish());

export const Columns = z.object({
  instance_id: trimmed.pipe(InstanceId),
  repo: trimmed.regex(/^\w[\w.-]*\/[\w.-]+$/, "expected owner/name"),
  base_commit: trimmed.toLowerCase().regex(/^[0-9a-f]{7,64}$/, "expected a commit hash"),
  problem_statement: z.string(),
  patch: z.string(),
  test_patch: optionalText,
  // pandas writes versions as numbers. That turns 1.10 into 1.1, but no recipe tells those two apart.
  version: z.union([trimmed, z.number().transform(String)]).nullish(),
  FAIL_TO_PASS: TestNames,
  PASS_TO_PASS: TestNames,
  difficulty: optionalText,
  created_at: z.preprocess(inUtc, z.coerce.date().nullish()).catch(undefined),
  image: imageName,
  workdir: trimmed.regex(/^(\/[\w.-]+)*\/?$/, "expected an absolute path with no spaces").nullish(),
  activate: optionalText,
  eval_script: optionalText,
  log_parser: optionalText,
  eval_type: z.enum(["pass_and_fail", "fail_only"]).nullish(),
  test_command: optionalText,
  // SWE-rebench's columns. A row that uses these names for something else can still be scored for retrieval.
  install_config: z.preprocess(unquoted, InstallConfig.nullish()).catch(undefined),
  docker_image: imageName.catch(undefined),
  image_name: imageName.catch(undefined),
});
export type Columns = z.infer<typeof Columns>;

/** A data set's row, in the v5 schema or the classic one. Columns not named here, such as the hints, are dropped. */
export const InstanceRow: z.ZodType<Instance> = Columns.transform((row) => {
  const { instance_id, repo, base_commit, problem_statement, patch } = row;
  const task: Task = { instance_id, repo, base_commit, problem_statement };
  const [difficulty, created_at] = [row.difficulty || null, row.created_at?.toISOString()];
  return withHash({ task, patch, evaluation: evaluationOf(row), difficulty, created_at });
});

function evaluationOf(row: Columns): Evaluation | null {
  const workdir = row.workdir?.replace(/\/$/, "") || undefined;
  const tests = testsOf({ ...row, workdir });
  if (!tests || !row.FAIL_TO_PASS || !row.PASS_TO_PASS) return null;
  return {
    ...tests,
    image: row.image || tests.image || officialImage(row.instance_id),
    workdir,
    activate: withLf(row.activate) || tests.activate,
    eval_type: row.eval_type ?? "pass_and_fail",
    test_patch: row.test_patch ?? "",
    fail_to_pass: row.FAIL_TO_PASS,
    pass_to_pass: row.PASS_TO_PASS,
  };
}

function testsOf(row: Columns): TestPlan | undefined {
  const { base_commit, test_patch, eval_script } = row;
  const workdir = row.workdir ?? undefined;
  if (row.test_command && !eval_script) {
    const command = [row.activate, row.test_command].map(withLf).join("\n").trim();
    const script = junitScript(command, base_commit, test_patch ?? "");
    return { grader: "junit", log_parser: "junit", eval_script: script };
  }
  if (row.install_config && !eval_script) return rebenchTests(row, row.install_config);

  const recipe = recipeFor(row.instance_id, row.repo, row.version ?? "");
  const derived = recipe && row.version && test_patch && evalScript(recipe, base_commit, test_patch, workdir);
  const script = eval_script || derived;
  const parser = row.log_parser || recipe?.logParser;
  if (!script || !parser) return undefined;
  // A script that was saved on Windows cannot run. Elsewhere a CR belongs to the test patch, and stays.
  return { log_parser: parser, eval_script: /^[^\n]*\r\n/.test(script) ? withLf(script) : script };
}

function withLf(text: string | null | undefined): string {
  return text?.replaceAll("\r\n", "\n") ?? "";
}
