/** Dependencies are resolved as they were on this day, where the installer can do that. */
const AS_OF = "2026-12-20";

/** Servers that have been run here, at exact versions and with their telemetry off. An arm's own options come first. */
export const PRESETS = {
  codegraph: {
    install: { npm: ["@colbymchenry/codegraph@1.6.1"], pip: [], as_of: AS_OF },
    variables: { DO_NOT_TRACK: "1", CODEGRAPH_NO_DAEMON: "1", CODEGRAPH_NO_DOWNLOAD: "1" },
    index: "codegraph init",
    run: "codegraph serve --mcp --path {dir}",
    listTool: "codegraph_explore",
    query_length: 10_000,
    // The files whose source it shows. It also names their callers, and further files to explore.
    pattern: "^\\*\\*`([^`]+)`\\*\\*",
    failure: "^No CodeGraph project is loaded",
  },
  "code-review-graph": {
    install: { npm: [], pip: ["code-review-graph==2.3.9"], as_of: AS_OF },
    // On a busy machine its own limit of five seconds passes, and it then indexes nothing and says nothing.
    variables: { CRG_PARSER_LOAD_TIMEOUT_SECONDS: "600" },
    index: "code-review-graph build --repo {dir}",
    run: "code-review-graph serve --repo {dir}",
    listTool: "semantic_search_nodes_tool",
    // It takes quotation marks as a demand that every word match, and then finds nothing for most issues.
    strip: '"',
    failure: "^graph is empty",
  },
};
