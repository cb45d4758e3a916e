import type { Setup } from "../../records/run.ts";
import type { ArmFigures } from "../figures/figures.ts";
import type { Report } from "../report.ts";
import { describeInstances } from "../views/sections/overview.ts";
import { REPORTED, REPORTED_SETUP as THEIRS } from "./reported.ts";

/** How this run's setup differs from the paper's, a sentence each. */
export function differencesFromPaper(report: Report): string[] {
  const { setup, kind, dataset, instances, repeats, arms } = report;
  const absent = REPORTED.flatMap(({ ours }) =>
    ours && !arms.some(({ retriever }) => retriever === ours) ? ours : [],
  );
  return [
    ...(setup
      ? setupDifferences(setup)
      : [kind === "imported" ? "Setup: unknown, since the results were imported." : "Agent: none was run."]),
    (dataset !== "verified" || instances !== THEIRS.instances) &&
      `Instances: ${describeInstances(report)}; theirs are all ${THEIRS.instances} of Verified.`,
    repeats > 1 && `Repeats: ${repeats}; they report one run.`,
    absent.length > 0 && `Arms: this run has no ${absent.join(", ")}.`,
    ...arms.flatMap(armDifferences),
    "Not known about theirs: the OpenHands version, the wording around the injected list, BM25's parameters, Jina's chunking, and exactly what counts as a round or a token.",
  ].filter((difference) => typeof difference === "string");
}

function setupDifferences({ agent, model, limits, sandbox }: Setup): (string | false)[] {
  const temperature = model?.sampling.temperature;
  return [
    agent.name.toLowerCase() !== THEIRS.agent.toLowerCase() &&
      `Agent: ${agent.name}; theirs is ${THEIRS.agent}.`,
    model?.name.split("/").at(-1)?.toLowerCase() !== THEIRS.model.toLowerCase() &&
      `Model: ${model?.name ?? "none"}; theirs is ${THEIRS.model}.`,
    model !== null &&
      temperature !== THEIRS.temperature &&
      `Temperature: ${temperature ?? "the server's"}; theirs is ${THEIRS.temperature}.`,
    model !== null &&
      limits.max_rounds !== THEIRS.maxRounds &&
      `Round limit: ${limits.max_rounds ?? "none"}; theirs is ${THEIRS.maxRounds}.`,
    sandbox === "local" && "Sandbox: a local folder, not the official images.",
  ];
}

function armDifferences({ arm, retriever, options, notes }: ArmFigures): (string | false)[] {
  if (!["bm25", "jina", "codegrep"].includes(retriever)) return [];
  const using = notes.join(", ") || "no named model";
  return [
    options.inject !== "paths" && `${arm}: injects ${options.inject}; theirs inject paths.`,
    retriever !== "codegrep" &&
      (options.k ?? THEIRS.filesListed) !== THEIRS.filesListed &&
      `${arm}: lists ${options.k} files; theirs lists ${THEIRS.filesListed}.`,
    retriever === "jina" &&
      !/jina-code-embeddings-1\.5b/i.test(using) &&
      `${arm}: not their Jina-1.5B (${using}).`,
    retriever === "codegrep" &&
      `${arm}: not their trained Qwen3-14B, whose weights are not public (${using}).`,
  ];
}
