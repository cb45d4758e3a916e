import { END_MARKER, START_MARKER } from "../../instances/datasets/eval-script.ts";
import type { Instance } from "../../instances/instance.ts";
import { type FilePatch, parsePatch, touchedPaths } from "../../instances/patch.ts";
import { before } from "../../io/read/python-text.ts";
import { isFailure, type Judgement } from "./judge.ts";
import { EXIT_CODE_MARKER } from "./script.ts";

// A flag is a doubt recorded beside the official verdict, which it never changes. docs/grading.md explains each.

/** Their tests call public services, or their script installs a package. */
const NETWORK_DEPENDENT = new Set([
  "astropy__astropy-8707",
  "matplotlib__matplotlib-20488",
  "psf__requests-1724",
  "psf__requests-1766",
  "psf__requests-1921",
  "psf__requests-2317",
  "sphinx-doc__sphinx-7985",
  "sphinx-doc__sphinx-8269",
  "sphinx-doc__sphinx-8475",
]);

/** Files that Python or a test runner loads unasked. */
const HOOK = /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|(site|user)customize\.py)$|\.pth$/;
/** The runners of Django, SymPy and the sample suite, and a module that would shadow a runner. */
const RUNNER = /(^|\/)runtests\.py$|^(bin\/test|tests\/(test_sqlite|run)\.py|(pytest|unittest)\.py)$/;
/** These configure much else, so only an edit near a test setting counts. */
const SHARED_CONFIG = /^(setup\.cfg|setup\.py|pyproject\.toml)$/;
const TEST_SETTING = /tool[.:]pytest|pytest11|addopts|testpaths|filterwarnings|xfail_strict|python_files/;

/** The flags that need no log. */
export function patchFlags(instance: Instance, patch: string): string[] {
  // Where the reference patch edits such a file, that is the task.
  const expected = new Set(touchedPaths(instance.patch));
  const configures = ({ oldPath, newPath, hunks }: FilePatch): boolean =>
    [oldPath, newPath].some((path) => {
      if (path === null || expected.has(path)) return false;
      if (!SHARED_CONFIG.test(path)) return HOOK.test(path) || RUNNER.test(path);
      return hunks.some(({ lines }) => lines.some((line) => TEST_SETTING.test(line)));
    });
  return raised({
    network_dependent: NETWORK_DEPENDENT.has(instance.task.instance_id),
    touches_test_config: parsePatch(patch).some(configures),
  });
}

export function logFlags(instance: Instance, log: string, judgement: Judgement): string[] {
  return raised({
    test_patch_failed: testPatchFailed(log),
    forged_output: judgement.contradicted || hasExtraMarkers(log) || hidesFailure(instance, judgement),
    unparsable_log: judgement.results === null,
  });
}

export function raised(checks: Record<string, boolean | undefined>): string[] {
  return Object.keys(checks).filter((flag) => checks[flag]);
}

/** The script goes on when the hidden tests do not apply, and runs whatever the patch left in their place. */
function testPatchFailed(log: string): boolean {
  const setUp = before(log, START_MARKER);
  const traced = setUp.lastIndexOf("+ git apply ");
  return traced >= 0 && /\n(error|fatal): /.test(before(setUp.slice(traced), "\n+ "));
}

/** The script prints the start and the end once, and the exit code twice: as a trace, and as its output. */
function hasExtraMarkers(log: string): boolean {
  const exceeds = (marker: string, times: number): boolean => log.split(marker, times + 2).length > times + 1;
  const exitCode = log.indexOf(EXIT_CODE_MARKER);
  const early = exitCode >= 0 && exitCode < log.indexOf(END_MARKER);
  return early || exceeds(START_MARKER, 1) || exceeds(END_MARKER, 1) || exceeds(EXIT_CODE_MARKER, 2);
}

/** A target test failed, and counts as passed because a later line says so. */
function hidesFailure({ evaluation }: Instance, { resolved, results }: Judgement): boolean {
  const targets = new Set(evaluation?.fail_to_pass);
  return resolved && (results ?? []).some(([name, status]) => isFailure(status) && targets.has(name));
}
