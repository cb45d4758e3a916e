import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    reporters: process.env.BENCH_TEST_NO_SKIPS ? ["default", "./test/support/no-skips.ts"] : ["default"],
    globalSetup: ["test/support/build.ts"],
    setupFiles: ["test/support/isolate.ts"],
    // Tests start real shells, containers and servers. Speed is measured in benchmarks/, not here.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
  },
});
