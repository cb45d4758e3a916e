import { existsSync, statSync } from "node:fs";
import { countBy } from "es-toolkit/array/countBy";
import { once } from "es-toolkit/function/once";
import { z } from "zod";
import { type Candidate, candidateMaker } from "../../instances/collect/candidates.ts";
import { changesOf, openRepository, revertedCommits } from "../../instances/collect/history.ts";
import { readIssues } from "../../instances/collect/issues.ts";
import { HostOptions, openHost } from "../../instances/inputs.ts";
import { mapStopping } from "../../io/attempts.ts";
import { writeAtomic } from "../../io/disk/atomic.ts";
import { InputError, messageOf } from "../../io/errors.ts";
import { callback, numberFrom, parseOptions, wholeNumber } from "../../io/options.ts";
import { openSandboxes, type SandboxSettings } from "../sandbox/open.ts";
import { checkImage, NO_REPORT, type TestSettings, withTestLists } from "./test-lists.ts";

/** If so many changes are tested and none gives a report, the command is at fault. */
const MOST_WITHOUT_REPORT = 10;

const day = z.iso.date("expected a day such as 2026-01-31").optional();

const CollectOptions = HostOptions.omit({ repos: true })
  .extend({
    /** The folder of a clone, which is only read. */
    repository: z.string(),
    out: z.string().default("instances.jsonl"),
    n: wholeNumber(1).default(200),
    ref: z.string().default("HEAD"),
    since: day,
    until: day,
    maxFiles: wholeNumber(1).default(3),
    maxLines: wholeNumber(1).default(200),
    issues: z.string().optional(),
    testFiles: z.string().trim().min(1).optional(),
    keepLeaks: z.boolean().default(false),
    dropLeaks: z.boolean().default(false),
    image: z.string().optional(),
    test: z.string().optional(),
    workdir: z
      .string()
      .regex(/^(\/[\w.-]+)+\/?$/, "expected an absolute path with no spaces")
      .optional(),
    testRuns: wholeNumber(1).default(2),
    timeout: numberFrom(0.1).default(1800),
    concurrency: wholeNumber(1).default(2),
    onProgress: callback<(soFar: Pick<Collected, "instances" | "changes">) => void>().optional(),
  })
  .refine(
    ({ image, test }) => (image === undefined) === (test === undefined),
    "Give --image and --test together, or neither.",
  )
  .refine(
    ({ keepLeaks, dropLeaks }) => !(keepLeaks && dropLeaks),
    "Give --keep-leaks or --drop-leaks, not both.",
  );

/** The options of `bench collect`, with the same names and defaults. */
export type CollectOptions = z.input<typeof CollectOptions> & SandboxSettings;

export interface Collected {
  /** Null if there was no instance to write. */
  readonly out: string | null;
  readonly repo: string;
  readonly instances: number;
  /** Whether they have test lists. */
  readonly gradable: boolean;
  /** How many commits and merges were kept or dropped. */
  readonly changes: number;
  /** How many were dropped, for each reason. */
  readonly dropped: Readonly<Record<string, number>>;
  /** How many statements name a changed source file, and how many others name it without its ending. */
  readonly names_answer: Readonly<Record<"file" | "module", number>>;
}

/** Makes a data set from the newest changes of a repository that look like fixes. */
export async function collect(options: CollectOptions): Promise<Collected> {
  const config = parseOptions(CollectOptions, options);
  const { n, out, image, test: command, notify, signal } = config;
  if (existsSync(out) && statSync(out).size > 0)
    throw new InputError(`${out} exists already. Delete it, or choose another --out.`);
  const repository = await openRepository(config.repository, config.ref);
  const issues = config.issues === undefined ? undefined : await readIssues(config.issues);
  const reverted = await revertedCommits(repository, config);
  const needsTests = command !== undefined;
  const candidateOf = candidateMaker(repository, { ...config, issues, reverted, needsTests });
  const host = openHost({ ...config, repos: repository.gitDir });

  const onNonePassed = once((output: string) =>
    notify(
      `warning: Even with a commit's fix, the JUnit XML was missing or had no passing test. The output ended:\n${output}`,
    ),
  );
  const tests: TestSettings | undefined =
    image === undefined || command === undefined
      ? undefined
      : {
          ...host,
          sandboxes: await openSandboxes(options, host),
          image,
          command,
          workdir: config.workdir,
          runs: config.testRuns,
          timeoutSeconds: config.timeout,
          onNonePassed,
        };

  const rows: Candidate[] = [];
  const reasonsToDrop: string[] = [];
  function count(result: Candidate | string): void {
    if (typeof result === "string") reasonsToDrop.push(result);
    else rows.push(result);
    config.onProgress?.({ instances: rows.length, changes: rows.length + reasonsToDrop.length });
  }

  // Candidates are tested a few at a time and counted in their order, so the result does not depend on timing.
  const checkImageOnce = once(checkImage);
  const waiting: Candidate[] = [];
  const tested: (Candidate | string)[] = [];
  async function testWaiting(settings: TestSettings): Promise<void> {
    const results = await mapStopping(waiting.splice(0), config, async (candidate, stop) => {
      await checkImageOnce(candidate, settings);
      return withTestLists(candidate, { ...settings, signal: stop });
    });
    results.forEach(count);
    tested.push(...results);
    if (tested.length >= MOST_WITHOUT_REPORT && tested.every((result) => result === NO_REPORT)) {
      throw new InputError(
        `The test command wrote no JUnit XML for any of the first ${tested.length} changes. ` +
          "Mend --test or the image, or give --until if they suit only older commits.",
      );
    }
  }

  try {
    for await (const change of changesOf(repository, config)) {
      signal.throwIfAborted();
      const candidate = await candidateOf(change);
      if (!tests || typeof candidate === "string") count(candidate);
      else if (waiting.push(candidate) === Math.min(config.concurrency, n - rows.length))
        await testWaiting(tests);
      if (rows.length === n) break;
    }
    if (tests) await testWaiting(tests);
  } finally {
    await tests?.sandboxes.close();
  }

  if (rows.length > 0) {
    await writeAtomic(out, rows.map((row) => `${JSON.stringify(row)}\n`).join("")).catch((error: unknown) => {
      throw new InputError(`Cannot write ${out}: ${messageOf(error)}. Choose another --out.`);
    });
  }
  const dropped = Object.entries(countBy(reasonsToDrop, String));
  const naming = (how: Candidate["names_answer"]): number =>
    rows.filter((row) => row.names_answer === how).length;
  return {
    out: rows.length > 0 ? out : null,
    repo: repository.name,
    instances: rows.length,
    gradable: tests !== undefined,
    changes: rows.length + reasonsToDrop.length,
    dropped: Object.fromEntries(dropped.sort(([, a], [, b]) => b - a)),
    names_answer: { file: naming("file"), module: naming("module") },
  };
}
