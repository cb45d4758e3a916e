// The entry point `codegrep-bench/training`.

export {
  type Environment,
  type EnvironmentOptions,
  type Episode,
  openEnvironment,
  type StepResult,
} from "./env/environment.ts";
export type { Service } from "./env/http.ts";
export type { ModelReply } from "./env/reply.ts";
export { type ServiceOptions, serveEnvironment } from "./env/service.ts";
export { type Advantages, type Grouping, groupAdvantages, type ScoredRollout } from "./rewards/advantages.ts";
export {
  type Locations,
  type RetrievalReward,
  type RetrievalRollout,
  type RewardVersion,
  retrievalReward,
} from "./rewards/retrieval.ts";
export { type SearchReplaceRollout, searchReplaceReward } from "./rewards/search-replace.ts";
export { patchSimilarity } from "./rewards/similarity.ts";
