import { execFileSync } from "node:child_process";

// Tests of the command line run the built program, as users do. Type errors are the type checker's to report.
export default function build() {
  execFileSync("node_modules/.bin/tsc", ["--noCheck"], { stdio: "inherit" });
}
