import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { lstatSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { attempt } from "es-toolkit/util/attempt";
import { InputError } from "../../io/errors.ts";
import { type History, wholeHistory } from "./history.ts";
import type { Snapshot, SnapshotFile } from "./snapshot.ts";

/** A folder's files as they are at each call, committed or not. It needs no git, and writes nothing there. */
export interface WorkingTree extends Pick<Snapshot, "readMany"> {
  /** Its real path. */
  readonly root: string;
  readonly name: string;
  /** Sorted, without those that git ignores. It is the same array for as long as no file comes or goes. */
  paths(): Promise<readonly string[]>;
  /** Those of the paths that are plain files. A file's id changes whenever its contents may have. */
  identify(paths: readonly string[]): SnapshotFile[];
  /** Null with no git, no commit or a shallow clone. */
  history(): Promise<CheckedOut | null>;
}

interface CheckedOut extends History {
  /** The same for all the work trees of one clone. */
  readonly gitDir: string;
  /** Where the folder lies in the repository, such as `src/`. */
  readonly prefix: string;
}

export function openWorkingTree(folder: string): WorkingTree {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`There is no folder "${folder}". Put a query of several words in quotes.`);
  }
  const root = realpathSync(folder);
  let last = { listing: "", paths: [] as string[] };
  return {
    root,
    name: basename(root),
    async paths() {
      const listing = await listFiles(root);
      if (listing === last.listing) return last.paths;
      const paths = listing.split("\0").filter((path) => path && !INSTALLED.test(path));
      last = { listing, paths: [...new Set(paths)].sort() };
      return last.paths;
    },
    identify: (paths) =>
      paths.flatMap((path) => {
        // A file can go, or be closed to us, at any moment.
        const [, stats] = attempt(() => lstatSync(`${root}/${path}`));
        return stats?.isFile() && stats.size <= LARGEST_FILE
          ? { path, id: idOf(path, stats), kind: "file" }
          : [];
      }),
    async *readMany(files) {
      for (const file of files) {
        const [, contents] = attempt(() => readFileSync(join(root, file.path)));
        if (contents) yield [file, contents];
      }
    },
    async history() {
      const asked = ["rev-parse", "--is-shallow-repository", "--git-common-dir", "--show-prefix", "HEAD"];
      const [shallow, commonDir = "", prefix = "", head] = (await outputOf("git", asked, root)).split("\n");
      const gitDir = resolve(root, commonDir);
      return head && shallow === "false" ? { ...wholeHistory(gitDir, head), gitDir, prefix } : null;
    },
  };
}

/** Other projects' code, in case nothing ignores it. */
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;
/** Anything larger is data or a bundle. */
const LARGEST_FILE = 4 * 2 ** 20;
/** File systems keep coarse times, so a file that was written this lately can change again with no sign. */
const UNSETTLED_MS = 2500;

function idOf(path: string, { size, mtimeMs, ctimeMs }: Stats): string {
  return Math.abs(Date.now() - ctimeMs) < UNSETTLED_MS
    ? randomUUID()
    : `${path} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** git lists nothing outside a repository, or in a folder that it ignores. */
async function listFiles(root: string): Promise<string> {
  // A file monitor is a program that the repository names, and it writes there.
  const listing = await outputOf(
    "git",
    ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
    root,
  );
  if (listing) return listing;
  const { rgPath } = await import("@vscode/ripgrep");
  const flags = [
    "--files",
    "--null",
    "--path-separator=/",
    "--no-config",
    "--no-require-git",
    "--no-ignore-parent",
  ];
  // It exits with an error if it may not open some folder, and still lists the rest.
  return run(rgPath, flags, { cwd: root, maxBuffer: Infinity }).then(
    ({ stdout }) => stdout,
    (error: { stdout?: string }) => error.stdout ?? "",
  );
}

const run = promisify(execFile);

/** Empty if the program fails or is not installed. */
function outputOf(program: string, args: string[], cwd: string): Promise<string> {
  return run(program, args, { cwd, maxBuffer: Infinity }).then(
    ({ stdout }) => stdout,
    () => "",
  );
}
