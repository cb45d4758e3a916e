import {
  commitOf,
  environmentOf,
  resolveVariables,
  type TaskEnvironment,
} from "../../../../instances/environment.ts";
import { type HarborTask, mainReward } from "../../../../instances/harbor/task.ts";
import type { Instance } from "../../../../instances/instance.ts";
import { InputError } from "../../../../io/errors.ts";
import { mustRun, mustWrite } from "../../../sandbox/assemble.ts";
import { type Sandbox, withSandbox } from "../../../sandbox/sandbox.ts";
import {
  type ExecuteOptions,
  MAX_LOG_BYTES,
  type Tested,
  testPatch,
  timed,
  timedOut,
} from "../../execute.ts";
import { gradable } from "../../gradable.ts";
import { UNUSABLE } from "../../judge.ts";
import { limitsReached, resourcesFor } from "../../limits.ts";
import type { Grader } from "../grader.ts";
import {
  ARTIFACTS,
  collect,
  copyArtifacts,
  makeLogFolders,
  preArtifactsScript,
  runSolution,
  scriptCommand,
  setUp,
  upload,
} from "./container.ts";
import { REWARD_FILES, readRewards, rewardsIn, withRewards } from "./reward.ts";

const MODEL_PATCH = `${ARTIFACTS}/model.patch`;
const VERIFIER_OUTPUT = "/logs/verifier/test-stdout.txt";
const NEEDS_DOCKER =
  "A Harbor task writes outside its working folder, so it needs Docker. Leave out --sandbox local.";
const QUOTED_CHARACTERS = 400;

/** Runs a Harbor task's verifier. A reward of 1 or more resolves the task. */
export const harbor: Grader = {
  check(instance) {
    const { unsupported, missing, verifier, separate } = taskOf(instance);
    const problem = unsupported.length
      ? `uses ${unsupported.join(" and ")}, which bench does not support`
      : missing.length && `has no ${missing.join(" and no ")}`;
    if (problem) {
      throw new InputError(
        `The Harbor task ${instance.task.instance_id} ${problem}. Move it out of the folder, or choose others with --instance.`,
      );
    }
    for (const env of [gradable(instance).env, verifier.env, separate?.environment.env])
      resolveVariables(env);
  },

  execute(instance, patch, options) {
    if (options.sandboxes.kind !== "docker") throw new InputError(NEEDS_DOCKER);
    const task = taskOf(instance);
    if (task.separate && takesPatch(instance)) {
      const { environment } = task.separate;
      const deliver = (sandbox: Sandbox): Promise<void> =>
        mustWrite(sandbox, MODEL_PATCH, patch ?? "", options.signal);
      return timed(() => verifySeparately(task, environment, deliver, options));
    }
    const spec = { ...environmentOf(instance), commit: commitOf(instance), network: false };
    const prepare = (sandbox: Sandbox): Promise<void> => setUp(sandbox, task, options.signal);
    return testPatch(spec, patch, options, (sandbox) => verify(task, sandbox, options), prepare);
  },

  judge(_, log) {
    const rewards = rewardsIn(log);
    return rewards ? { ...UNUSABLE, resolved: (mainReward(rewards) ?? 0) >= 1, rewards } : UNUSABLE;
  },

  async prepare(instance, sandbox, signal) {
    if (sandbox.imageDigest === null) throw new InputError(NEEDS_DOCKER);
    await setUp(sandbox, taskOf(instance), signal);
  },

  inPlace(instance) {
    if (takesPatch(instance)) return undefined;
    return (sandbox, options) => timed(() => verify(taskOf(instance), sandbox, options));
  },

  solution(instance) {
    const task = taskOf(instance);
    return task.solution ? (sandbox, signal) => runSolution(sandbox, task, signal) : undefined;
  },
};

function taskOf(instance: Instance): HarborTask {
  const task = gradable(instance).harbor;
  if (!task) throw new Error(`${instance.task.instance_id} is not a Harbor task`);
  return task;
}

/** Whether all that the verifier gets is a diff that the task's own script would take. Our patch stands in for it. */
function takesPatch(instance: Instance): boolean {
  const task = taskOf(instance);
  const onlyPatch =
    task.artifacts.map(({ path }) => path).join() === MODEL_PATCH && task.collect.length === 0;
  return Boolean(task.separate && onlyPatch && commitOf(instance) && preArtifactsScript(task));
}

/** Verifies the state of the container in which the work was done. */
async function verify(task: HarborTask, worked: Sandbox, options: ExecuteOptions): Promise<Tested> {
  const { signal } = options;
  await collect(worked, task, signal);
  const deliver = (own: Sandbox): Promise<void> => copyArtifacts(worked, own, task, signal);
  if (task.separate) return verifySeparately(task, task.separate.environment, deliver, options);
  if (task.verifier.network) await worked.connect?.();
  return runVerifier(task, worked, options);
}

function verifySeparately(
  task: HarborTask,
  environment: TaskEnvironment,
  deliver: (sandbox: Sandbox) => Promise<void>,
  options: ExecuteOptions,
): Promise<Tested> {
  const spec = {
    ...environment,
    ...resourcesFor(options.sandboxes, options),
    commit: null,
    network: task.verifier.network,
  };
  return withSandbox(options.sandboxes, spec, options.signal, async (sandbox) => {
    if (!task.separate?.hasTests) await setUp(sandbox, task, options.signal);
    await deliver(sandbox);
    const tested = await runVerifier(task, sandbox, options);
    return { ...tested, limitsReached: await limitsReached(sandbox, options.signal) };
  });
}

/** The script's exit code is ignored, as in Harbor. A verifier that leaves no reward is a fault, not a zero. */
async function runVerifier(task: HarborTask, sandbox: Sandbox, options: ExecuteOptions): Promise<Tested> {
  const { signal } = options;
  await makeLogFolders(sandbox, signal);
  await mustRun(sandbox, "remove old rewards", `rm -rf ${REWARD_FILES.join(" ")} ${VERIFIER_OUTPUT}`, signal);
  if (!task.separate?.hasTests) await upload(sandbox, task, "tests", signal);

  const seconds = Math.min(task.verifier.seconds, options.timeoutSeconds);
  const command = `${scriptCommand("/tests/test.sh", task.verifier.env)} > ${VERIFIER_OUTPUT} 2>&1`;
  const { exitCode } = await sandbox.exec(command, { seconds, signal });
  const { output, truncated } = await sandbox.exec(`cat ${VERIFIER_OUTPUT}`, {
    seconds: 60,
    maxBytes: MAX_LOG_BYTES,
    signal,
  });
  const { imageDigest } = sandbox;
  if (exitCode === null) return { ...timedOut(output, seconds), truncated, imageDigest };

  const rewards = await readRewards(sandbox, signal);
  if (typeof rewards !== "string")
    return { ending: "finished", log: withRewards(output, rewards), truncated, imageDigest };
  const tail = output.toString().trim().slice(-QUOTED_CHARACTERS);
  throw new Error(
    `The task's verifier ${rewards}. It exited with ${exitCode}${tail ? ` after printing: ${tail}` : "."}`,
  );
}
