// Scoring arms with no agent: all that `bench retrieve` does.
export { explainRows } from "./explain.ts";
export { labelledPart, readLabels } from "./labels.ts";
export { scoreTrials } from "./scores.ts";
export { openRetrievalRun, retrieveAll } from "./trials.ts";
