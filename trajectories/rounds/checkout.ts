import { posix } from "node:path";
import { maxBy } from "es-toolkit/array/maxBy";
import { partition } from "es-toolkit/array/partition";
import type { Trajectory } from "../../records/trajectory.ts";

// Where an episode's repository was checked out.

/** Every repository is moved here, wherever its harness had put it. */
export const ROOT = "/testbed";

const USUAL_ROOTS = /^\/(testbed|repo|app|workspace\/[^/]+|[^/]+__[^/]+)(?=\/|$)/;
/** Where an installed or built copy of a file lies, and what is no part of any project. */
const ELSEWHERE =
  /\/((site|dist)-packages|node_modules|build\/lib[^/]*|\.claude|\.codex)\/|^\/(usr|etc|proc|dev)\/|^\/tmp\/[^/]+$/;

/** Matches the start of a path in the folder that the log names, or else in one of those that harnesses use. */
export function rootOf({ agent, steps }: Pick<Trajectory, "agent" | "steps">): RegExp {
  const task = steps.find((step) => step.source === "user")?.message ?? "";
  const root =
    asPosix(agent.extra?.cwd ?? "").replace(/\/$/, "") || /<uploaded_files>\s*(\/[\w./-]*\w)/.exec(task)?.[1];
  return root ? new RegExp(`^${root.replace(/\W/g, "\\$&")}(?=/|$)`) : USUAL_ROOTS;
}

/** `C:\work\a.py` becomes `/c/work/a.py`, as in Git Bash. */
export function asPosix(path: string): string {
  return /^[a-z]:[\\/]/i.test(path)
    ? `/${path[0]?.toLowerCase()}${path.slice(2).replaceAll("\\", "/")}`
    : path;
}

/**
 * The repository's folder by the paths that the agent opened, if it is not `ROOT`: the one under which a gold file
 * lies, or else the one that holds all of the work.
 */
export function checkoutOf(opened: readonly string[], goldFiles: readonly string[]): string | undefined {
  const paths = opened.filter((path) => !ELSEWHERE.test(path));
  const countUnder = (folder: string): number => paths.filter((path) => path.startsWith(`${folder}/`)).length;
  const folders = goldFiles.flatMap((gold) =>
    paths
      .flatMap((path) => (path.endsWith(`/${gold}`) ? path.slice(0, -gold.length - 1) : []))
      // Any folder may have a setup.py of its own.
      .filter((folder) => folder === ROOT || gold.includes("/") || countUnder(folder) === paths.length),
  );
  if (folders.length > 0) return folders.includes(ROOT) ? undefined : maxBy(folders, countUnder);
  const [inside, outside] = partition(paths, (path) => path.startsWith(`${ROOT}/`));
  if (outside.length <= inside.length) return undefined;
  let folder = posix.dirname(outside[0] ?? "/");
  while (folder !== "/" && countUnder(folder) < outside.length) folder = posix.dirname(folder);
  return folder === "/" ? undefined : folder;
}
