import { dirname, join, relative, resolve } from "node:path";
import { z } from "zod";
import { mainReward } from "../../instances/harbor/task.ts";
import { messageOf } from "../../io/errors.ts";
import { lenient, word } from "./fields.ts";
import type { Log, LogReader, LogRecord, Part } from "./reader.ts";
import { Count, usageOf } from "./usage.ts";

const Spent = lenient(
  z.object({
    n_input_tokens: Count,
    n_cache_tokens: Count,
    n_output_tokens: Count,
    cost_usd: lenient(Count),
  }),
);

const Result = z.object({
  task_name: z.string(),
  agent_info: lenient(z.object({ name: word, version: word, model_info: lenient(z.object({ name: word })) })),
  agent_result: Spent,
  verifier_result: lenient(z.object({ rewards: z.record(z.string(), z.number()) })),
  exception_info: lenient(z.object({ exception_type: word })),
  /** Not Harbor's: it marks what `trialsOfJob` makes. */
  listed: lenient(z.boolean()),
});
type Result = z.infer<typeof Result>;

/** The exceptions that are the agent's own doing. After any other, a failure says nothing about the agent. */
const AGENTS_OWN = /^(AgentTimeout|NonZeroAgentExitCode|(Context|Output)\w+Exceeded)Error$/;

/** The folder of one trial of a Harbor job: its result.json, and whatever log the agent left. */
export const harbor: LogReader = {
  name: "harbor",
  recognises: ({ fields }) =>
    typeof fields.task_name === "string" &&
    ["trial_name", "verifier_result", "agent_result"].some((key) => key in fields),
  linksOf: ({ file }) => ({ names: [`${resolve(dirname(file))}/`] }),
  read(parts, others) {
    const results = parts
      .map(({ fields }) => Result.parse(fields))
      .sort((a, b) => Number(a.listed ?? 0) - Number(b.listed ?? 0));
    const [{ task_name, agent_info, agent_result: spent, verifier_result, exception_info }] = results as [
      Result,
    ];
    const log = logIn(dirname(parts[0].file), others);
    const tokens = usageOf({
      prompt: spent?.n_input_tokens,
      completion: spent?.n_output_tokens,
      cached: spent?.n_cache_tokens,
    });
    const verdicts = new Set(results.map(verdictOf));
    return {
      ...log,
      main: undefined,
      agent: {
        ...log.agent,
        name: agent_info?.name ?? log.agent?.name,
        version: agent_info?.version ?? log.agent?.version,
        model_name: agent_info?.model_info?.name ?? log.agent?.model_name,
      },
      stated: { ...log.stated, ...(tokens.total && { tokens }), cost: spent?.cost_usd || log.stated?.cost },
      instanceId: task_name.replace(/^.*\//, ""),
      resolved: verdicts.size === 1 ? [...verdicts][0] : null,
      rewards: verifier_result?.rewards,
      exitStatus: exception_info?.exception_type,
    };
  },
};

function verdictOf({ verifier_result, exception_info }: Result): boolean | null {
  const reward = mainReward(verifier_result?.rewards ?? {});
  // Some verifiers write -1 when they crash.
  if (reward === undefined || reward < 0) return null;
  if (reward >= 1) return true;
  return exception_info?.exception_type && !AGENTS_OWN.test(exception_info.exception_type) ? null : false;
}

/** An agent often leaves the same episode in two formats, and the first that can be read is taken. */
function logIn(folder: string, parts: readonly Part[]): Log {
  const inAgentFolder = parts.filter(({ file }) => /(^|[\\/])agent[\\/]/.test(relative(folder, file)));
  const logs = inAgentFolder.length > 0 ? inAgentFolder : parts;
  let gap = "the trial has no log in a format that can be read";
  for (const reader of new Set(logs.map((part) => part.reader))) {
    const own = logs.filter((part) => part.reader === reader) as [Part, ...Part[]];
    try {
      const log = reader.read(own, []);
      return { ...log, agent: { name: reader.name, ...log.agent } };
    } catch (error) {
      if (!(error instanceof z.ZodError)) gap = messageOf(error);
    }
  }
  return { steps: [], gap };
}

const Names = z.record(z.string(), z.array(z.string()));

const Job = z.object({
  stats: z.object({
    evals: z.record(
      z.string(),
      z.object({ reward_stats: z.record(z.string(), Names).catch({}), exception_stats: Names.catch({}) }),
    ),
  }),
});

/**
 * A job's own result.json lists its trials by reward and by exception. Each becomes a record in that trial's folder,
 * so the import agrees with the job where a folder is missing, and has no verdict where the two differ.
 */
export function trialsOfJob({ file, where, fields }: LogRecord): LogRecord[] | undefined {
  const evals = "stats" in fields ? Job.safeParse(fields).data?.stats.evals : undefined;
  if (!evals) return undefined;
  return Object.entries(evals).flatMap(([key, { reward_stats, exception_stats }]) => {
    const [name, ...rest] = key.split("__");
    const agent_info = { name, model_info: { name: rest.length > 1 ? rest[0] : undefined } };
    const byTrial = (names: z.infer<typeof Names>): Map<string, string> =>
      new Map(Object.entries(names).flatMap(([value, trials]) => trials.map((trial) => [trial, value])));
    const rewards = Object.entries(reward_stats).map(([reward, names]) => [reward, byTrial(names)] as const);
    const exceptions = byTrial(exception_stats);
    const trials = new Set([...rewards.flatMap(([, values]) => [...values.keys()]), ...exceptions.keys()]);
    return [...trials].map((trial_name) => {
      const own = rewards.flatMap(([reward, values]) =>
        values.has(trial_name) ? [[reward, Number(values.get(trial_name))]] : [],
      );
      const fields = {
        listed: true,
        task_name: trial_name.replace(/__[^_]+$/, ""),
        trial_name,
        agent_info,
        verifier_result: own.length > 0 ? { rewards: Object.fromEntries(own) } : undefined,
        exception_info: { exception_type: exceptions.get(trial_name) },
      };
      return {
        file: join(dirname(file), trial_name, "result.json"),
        where: `${where} of ${file}`,
        fields,
        list: [],
        listKey: "",
      };
    });
  });
}
