import { git, readObjects } from "./git.ts";

export interface SnapshotFile {
  readonly path: string;
  /** Git's hash of the contents: equal files have equal ids, in any commit. */
  readonly id: string;
  readonly kind: "file" | "executable" | "symlink";
}

/** The files of one commit, read from git's objects. It offers no way to any other commit. */
export interface Snapshot {
  readonly repo: string;
  readonly commit: string;
  /** Every file, in git's order. Submodules are left out. */
  files(): Promise<readonly SnapshotFile[]>;
  /** Null for a path that is no file here. A symbolic link reads as its target's name. */
  read(path: string): Promise<Buffer | null>;
  /** Streams many files through one git process, in order. Those whose contents the clone lacks are left out. */
  readMany(files: readonly SnapshotFile[]): AsyncIterable<readonly [SnapshotFile, Buffer]>;
}

/** `locate` gives the git folder. It is first called when a file is wanted, so an unused snapshot needs no clone. */
export function openSnapshot(repo: string, commit: string, locate: () => Promise<string>): Snapshot {
  let listing: Promise<SnapshotFile[]> | undefined;
  const files = (): Promise<SnapshotFile[]> => {
    listing ??= locate().then((gitDir) => listTree(gitDir, commit));
    return listing;
  };
  async function* readMany(wanted: readonly SnapshotFile[]): AsyncGenerator<[SnapshotFile, Buffer]> {
    let index = 0;
    const ids = wanted.map((file) => file.id);
    for await (const bytes of readObjects(await locate(), ids)) {
      const file = wanted[index++];
      if (file && bytes) yield [file, bytes];
    }
  }
  async function read(path: string): Promise<Buffer | null> {
    const matches = (await files()).filter((file) => file.path === path);
    for await (const [, bytes] of readMany(matches)) return bytes;
    return null;
  }
  return { repo, commit, files, read, readMany };
}

const KINDS: Record<string, SnapshotFile["kind"]> = { "100755": "executable", "120000": "symlink" };

async function listTree(gitDir: string, commit: string): Promise<SnapshotFile[]> {
  const entries = (await git(gitDir, ["ls-tree", "-r", "-z", "--full-tree", commit])).toString().split("\0");
  const files: SnapshotFile[] = [];
  // Each entry is "<mode> blob <id>\t<path>".
  for (const entry of entries) {
    if (!entry.startsWith("blob", 7)) continue;
    const tab = entry.indexOf("\t");
    files.push({
      path: entry.slice(tab + 1),
      id: entry.slice(12, tab),
      kind: KINDS[entry.slice(0, 6)] ?? "file",
    });
  }
  return files;
}
