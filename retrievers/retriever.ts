import type { z } from "zod";
import type { Repositories } from "../instances/git/repositories.ts";
import type { Snapshot } from "../instances/git/snapshot.ts";
import type { Instance, Task } from "../instances/instance.ts";
import type { Cache } from "../io/disk/cache.ts";
import type { Spec } from "../io/spec.ts";
import type { ModelSettings } from "../models/locate.ts";
import type { ArmIdentity, ArmModel } from "../records/arm.ts";
import type { Pricing } from "../records/prices.ts";
import type { Sampling } from "../records/run.ts";
import type { Hit, TrialKey } from "../records/trial.ts";
import type { Tokens } from "../records/usage.ts";
import type { Corpus } from "./index/scope.ts";
import type { Workspace } from "./programs/workspace.ts";
import type { Exchange, ToolSettings, Toolset } from "./toolset.ts";

export interface Query {
  /** With `inject=tool`, its problem statement is the agent's own query. */
  readonly task: Task;
  /** The base commit's files, and nothing later. */
  readonly snapshot: Snapshot;
  /** The run that asks, if one does. */
  readonly run?: string;
  /** The trial that asks. Recorded replies and seeded draws are keyed by it. */
  readonly trial: TrialKey & {
    /** With `inject=tool`, which of the agent's calls this is, from 1. */
    readonly call?: number;
  };
  /** To be told of each chat reply as it comes, so that a search that a fault cuts short is still accounted for. */
  onSpend?(tokens: Tokens): void;
}

export interface Retrieval {
  /** Best first. An empty list is an answer too: the agent then gets exactly the baseline's prompt. */
  readonly hits: readonly Hit[];
  /** Free text, such as a map of the repository. It goes into the prompt with `inject=text`, or if there are no hits. */
  readonly context?: string;
  /** For a retriever that times its query and its index itself, so as to leave out a server's start. */
  readonly seconds?: number;
  readonly index_seconds?: number;
  /** Its own chat tokens, which count toward the arm's net tokens. None, if absent. */
  readonly tokens?: Tokens;
  readonly embedding_tokens?: number | null;
  readonly turns?: number;
  /** Doubts to record with the trial, such as `malformed_retrieval`. */
  readonly flags?: readonly string[];
}

/** A ranked file, with the reasons for its rank in a few words. */
export type Candidate = Hit & { readonly why?: string };

/** Finds the places that a task is about. It throws for a fault, and never hides one behind an empty list. */
export interface Retriever {
  /** Changes whenever the same query could get another answer. */
  readonly revision: string;
  readonly models?: readonly ArmModel[];
  /** By model, the list prices at which its tokens are priced. */
  readonly listPrices?: Pricing["listPrices"];
  /**
   * Its results may be kept in the cache, under its options, revision and models. Those of a retriever with `models`
   * serve only the same run and repeat. Never set for a user's own retriever.
   */
  readonly cacheable?: boolean;
  /** Its paths come from the snapshot itself, so they need no checking, which saves listing the tree. */
  readonly exactPaths?: boolean;
  /**
   * A check that calls a model, and so is made only when there is work to do. It may return a warning. `queries`
   * are those that the run plans, where they are known beforehand.
   */
  probe?(signal: AbortSignal, queries?: readonly Query[]): Promise<string | undefined>;
  /** Which of a snapshot's files it searches, so that a run can warn of gold files outside them. */
  corpus?(snapshot: Snapshot): Promise<Corpus>;
  /** Slow work on a snapshot, done before its queries and timed apart. It may return the seconds that it took. */
  index?(query: Query, signal: AbortSignal): Promise<unknown>;
  /** May be called for several queries at once. */
  retrieve(query: Query, signal: AbortSignal): Promise<Retrieval>;
  /** The whole ranking that its list is cut from, one entry a file, for --explain. */
  rank?(query: Query, signal: AbortSignal): Promise<readonly Candidate[]>;
  /** What its server is sent and answers, for --explain. */
  exchange?(query: Query, signal: AbortSignal): Promise<Exchange>;
  /** For `inject=tool`, if it has tools of its own. Any other retriever is offered as one search tool. */
  openTools?(query: Query, settings: ToolSettings, signal: AbortSignal): Promise<Toolset>;
  /** Where its server runs, if it has one. */
  readonly location?: ArmIdentity["location"];
  /** Present if its tools run in the agent's sandbox. */
  readonly installed?: InstalledServer;
  /** Called once all its lists are in. Throws if they have turned out to belong to other instances. */
  confirm?(): Promise<void>;
  close?(): Promise<void>;
}

/** Packages from npm and PyPI, at exact versions. */
export interface Packages {
  readonly npm: readonly string[];
  readonly pip: readonly string[];
  /** The day as of which their dependencies are resolved. */
  readonly as_of?: string;
}

/** A server that the runner installs into the agent's sandbox. */
export interface InstalledServer {
  readonly packages: Packages;
  /** What it writes into the repository while the agent works. Files that it writes earlier are noticed. */
  readonly indexFiles: readonly string[];
  index(workspace: Workspace, query: Query, signal: AbortSignal): Promise<void>;
}

/** What a retriever may draw on when it opens. */
export interface Resources {
  readonly cache: Cache;
  readonly repositories: Repositories;
  readonly models: ModelSettings;
  /** In a run of an agent. A retriever that uses the agent's model follows it. */
  readonly agentSampling?: Sampling;
  readonly seed: number;
  /** The whole data set, without its answers. */
  readonly tasks?: readonly (Task & { readonly created_at?: string })[];
  /** The folder of runs. */
  readonly runs?: string;
  /** The whole data set, answers included. Empty unless the retriever's kind says `usesAnswer`. */
  readonly answers: readonly Instance[];
  /** Tells the user of slow work, such as a download. */
  notify(message: string): void;
  readonly signal: AbortSignal;
}

export type Options = ArmIdentity["options"];

/** A line of the table of retrievers. */
export interface RetrieverKind<Own extends Partial<Options> = Partial<Options>> {
  /** Its own options. Values come as typed on the command line, so numbers are coerced. */
  readonly options: z.ZodType<Own> & { readonly shape: object };
  /** Those of its options that change no result, such as `timeout`. They are in neither identity nor label. */
  readonly operational?: readonly string[];
  /** What the agent gets unless the arm says otherwise, if not its paths. */
  readonly inject?: "text";
  readonly usesAnswer?: boolean;
  /** Its answer depends on the instance alone, so it cannot be a tool. */
  readonly ignoresQuery?: boolean;
  /** For a kind whose one spelling can stand for several arms: the options of each. */
  expand?(options: Spec["options"]): Spec["options"][];
  /**
   * Checks all that it can, so that a wrong key or path is found before anything is spent. `given` holds the
   * options as the user wrote them, with no defaults filled in.
   */
  open(options: Own, resources: Resources, given: Spec["options"]): Promise<Retriever>;
}
