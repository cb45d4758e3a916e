import { describe } from "vitest";
import { openSandboxes } from "../../harness/sandbox/open.ts";
import { openRepositories } from "../../instances/repositories.ts";
import { openCache } from "../../io/cache.ts";

/** An image with bash, git, patch and Python 3, and no /testbed. Without one, the engine tests are skipped. */
export const TEST_IMAGE = process.env.BENCH_TEST_IMAGE;
export const describeWithDocker = describe.skipIf(!TEST_IMAGE);

/** Sandboxes of either kind. Close them when done. */
export function sandboxesOf(sandbox, reposDir = undefined) {
  const cache = openCache();
  return openSandboxes({ sandbox }, { cache, repositories: openRepositories({ cache, reposDir }) });
}
