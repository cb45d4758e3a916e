import type { z } from "zod";
import { openCheckouts } from "../../instances/git/checkouts.ts";
import { hashOf } from "../../io/hash.ts";
import { hitsOf } from "../arm/paths.ts";
import { ChatOptions, type ChatSearch, openChatRetriever } from "../chat/chat.ts";
import { corpusOf, FilesOption } from "../index/corpus.ts";
import { CORPUS_VERSION, corpusIn } from "../index/scope.ts";
import type { RetrieverKind } from "../retriever.ts";
import { startEpisode } from "./episode.ts";
import { LIMITS, PROMPTS, TOOLS } from "./prompt.ts";
import { grepScope } from "./tools.ts";

/** Raise it when a tool's output or the reading of answers changes. Prompts and limits are hashed in. */
const VERSION = 3;

const Options = ChatOptions.extend({ files: FilesOption });

/** The paper's search agent, driven by any chat model. */
export const codegrep: RetrieverKind<z.infer<typeof Options>> = {
  options: Options,
  operational: ["version"],
  async open({ files, ...options }, resources) {
    const checkouts = openCheckouts(resources.cache);
    const search: ChatSearch = {
      revision: `${VERSION}-${hashOf([PROMPTS, TOOLS, LIMITS, CORPUS_VERSION]).slice(0, 8)}`,
      // The paper's weights are not public, so whatever a model is called, it is not that one.
      standIn: true,
      usesTools: true,
      async search({ task, snapshot }, ask, signal) {
        const corpus = await corpusOf(snapshot, resources.cache, files);
        const episode = startEpisode(task, snapshot, checkouts, corpus);
        for (;;) {
          const reply = await ask({ messages: episode.messages, tools: episode.tools });
          if (!reply) return undefined;
          const step = await episode.step(reply, signal);
          // Only `files` decides what is listed, as in the paper.
          if (step.done) return step.answer ? hitsOf(step.answer.files, step.answer.line_ranges) : undefined;
        }
      },
    };
    return {
      ...(await openChatRetriever(search, options, resources)),
      async corpus(snapshot) {
        const corpus = await corpusOf(snapshot, resources.cache, files);
        return { ...corpus, includes: corpusIn(corpus.language, grepScope(corpus)).includes };
      },
    };
  },
};
