// Lets `npm start` and `npm test` work on a fresh clone: installs what is missing, then builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const stale = changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json");

// Output goes to stderr, so that stdout holds the command's own result alone.
const run = (command) => execSync(command, { stdio: ["ignore", 2, 2] });
if (stale) run("npm ci --include=dev --ignore-scripts");
run("npm run --silent build");
