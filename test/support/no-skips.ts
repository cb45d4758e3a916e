/** A reporter for CI, where everything that a test could lack is provided, so a skipped test is a failure. */
export default class NoSkips {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    for (const test of skipped) console.error(`Skipped, which is a failure here: ${test.fullName}`);
    if (skipped.length > 0) process.exitCode = 1;
  }
}
