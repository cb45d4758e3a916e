import { DEMO_RECORDING } from "../../instances/sample/load.ts";
import { InputError } from "../../io/errors.ts";
import { parseSpecs } from "../../io/spec.ts";
import { namesModel } from "../../models/connect.ts";
import { BASELINE } from "../../records/arm.ts";
import type { RunOptions } from "./config.ts";

const WHY_GOLD =
  "No model was given, so the gold agent applies each reference patch. Retrieval, the sandbox and the tests are " +
  "real, but there are no rounds or tokens, and every arm resolves alike. Give --base-url to use a model of " +
  "your own, or --dataset demo to replay a recorded one.";

const OFFLINE_ARMS = "bm25,lexical,oracle,dial:precision=0.5";

const ABOUT_DEMO =
  "This is a demonstration, too small to judge retrievers by. It replays the replies of SmolLM3-3B, recorded at " +
  "8 bits on a CPU with llama.cpp, at temperature 0 and held to the form of a reply. Retrieval, the edits and the tests run " +
  "now, on this machine. Give --base-url to use a model of your own.";

/** The settings with which the demo was recorded. Its replies answer no others. */
export const DEMO = {
  agent: "agentless:lenient=true:brief=true:max_tokens=1024",
  retriever: "none,bm25,lexical,codegrep,oracle",
  sampling: { temperature: 0, max_tokens: 1024 },
} as const;

/** Fills in what lets `--dataset sample` and `--dataset demo` run with no key, no Docker and no download. */
export function withSampleDefaults(options: RunOptions): RunOptions {
  const dataset = options.dataset?.toLowerCase();
  if (dataset !== "sample" && dataset !== "demo") return options;
  if (dataset === "demo" && !namesModel(options) && options.agent !== "gold") return asDemoReplay(options);
  const agent = options.agent ?? (namesModel(options) ? undefined : "gold");
  if (agent !== options.agent) options.notify?.(WHY_GOLD);
  // Commands that a live model makes up get this machine only by an explicit --sandbox local.
  const harmless = agent === "gold" || options.replay !== undefined;
  return {
    ...options,
    agent,
    retriever: options.retriever ?? (agent === "gold" ? OFFLINE_ARMS : "bm25,lexical,codegrep"),
    sandbox: options.sandbox ?? (harmless ? "local" : "docker"),
  };
}

function asDemoReplay(options: RunOptions): RunOptions {
  const unrecorded = notRecorded(options);
  if (unrecorded) {
    throw new InputError(
      `The demo's recording has no replies for ${unrecorded}. It holds one trial of each of the arms ` +
        `${DEMO.retriever}. Give --base-url to use a model of your own, or --agent gold to use none.`,
    );
  }
  options.notify?.(ABOUT_DEMO);
  return {
    ...options,
    ...DEMO,
    retriever: options.retriever ?? DEMO.retriever,
    replay: DEMO_RECORDING,
    sandbox: options.sandbox ?? "local",
  };
}

/** The first thing that the options ask for and the recording cannot give. */
function notRecorded({
  agent = DEMO.agent,
  retriever = [],
  arm = [],
  repeats = 1,
}: RunOptions): string | undefined {
  if (agent !== DEMO.agent) return "another agent";
  if (repeats > 1) return "--repeats";
  const recorded = DEMO.retriever.split(",");
  const arms = [retriever, arm]
    .flat()
    .flatMap<Exclude<(typeof arm)[number], string>>((arm) =>
      typeof arm === "string" ? parseSpecs(arm, BASELINE) : [arm],
    );
  const isRecorded = (arm: (typeof arms)[number]): boolean =>
    "name" in arm &&
    !arm.wrapper &&
    recorded.includes((arm.name ?? BASELINE).toLowerCase()) &&
    Object.keys(arm.options ?? {}).length === 0;
  return arms.every(isRecorded) ? undefined : "other arms or options";
}
