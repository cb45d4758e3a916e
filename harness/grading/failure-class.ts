/** The official, advisory guess at why a log shows no resolution. */
export interface FailureClass {
  readonly reason: string;
  /** The machine is the likely cause. Otherwise it could as well be the patch. */
  readonly environment: boolean;
}

const CLASSES: [reason: string, environment: boolean, sign: RegExp][] = [
  ["browser_launch_failed", true, /Failed to (launch|connect to the bus)/],
  ["display_unavailable", true, /cannot open display|Missing X server|unable to open X display/],
  ["out_of_memory", true, /Cannot allocate memory|OutOfMemoryError|(?<![^\n])Killed(?![^\n])/],
  ["container_unavailable", true, /Error response from daemon|Cannot connect to the Docker daemon/],
  ["network_unreachable", true, /Could not resolve host|Temporary failure in name resolution/],
  ["missing_module", false, /Cannot find module|MODULE_NOT_FOUND|ModuleNotFoundError/],
  ["no_tests_collected", false, /no tests ran|collected 0 items/],
  ["tests_timed_out", false, /Timeout error: \d+ seconds exceeded/],
];

export function classifyFailure(log: string): FailureClass | null {
  const found = CLASSES.find(([, , sign]) => sign.test(log));
  return found ? { reason: found[0], environment: found[1] } : null;
}
