import { chunk } from "es-toolkit/array/chunk";
import { type History, historyOf } from "./history.ts";
import { readObject } from "./objects.ts";

export interface SnapshotFile {
  readonly path: string;
  /** Git's hash of the contents: equal files have equal ids, in any commit. */
  readonly id: string;
  readonly kind: "file" | "executable" | "symlink";
}

/** The files of one commit, read from git's objects. It offers no way to a later commit. */
export interface Snapshot {
  readonly repo: string;
  readonly commit: string;
  /** Every file, in git's order. Submodules are left out. */
  files(): Promise<readonly SnapshotFile[]>;
  /** Null for a path that is no file here. A symbolic link reads as its target's name. */
  read(path: string): Promise<Buffer | null>;
  /** Streams many files, in order. Those whose contents the clone lacks are left out. */
  readMany(files: readonly SnapshotFile[]): AsyncIterable<readonly [SnapshotFile, Buffer]>;
  /** Null in a shallow clone. */
  history(): Promise<History | null>;
}

/** `locate` gives the git folder. It is first called when a file is wanted, so an unused snapshot needs no clone. */
export function openSnapshot(repo: string, commit: string, locate: () => Promise<string>): Snapshot {
  let listing: Promise<SnapshotFile[]> | undefined;
  const files = (): Promise<SnapshotFile[]> => {
    listing ??= locate().then((gitDir) => listTree(gitDir, commit));
    return listing;
  };
  async function* readMany(wanted: readonly SnapshotFile[]): AsyncGenerator<[SnapshotFile, Buffer]> {
    const gitDir = await locate();
    for (const batch of chunk(wanted, READ_AHEAD)) {
      const contents = await Promise.all(batch.map((file) => readObject(gitDir, file.id)));
      for (const [index, file] of batch.entries()) if (contents[index]) yield [file, contents[index]];
    }
  }
  async function read(path: string): Promise<Buffer | null> {
    const matches = (await files()).filter((file) => file.path === path);
    for await (const [, bytes] of readMany(matches)) return bytes;
    return null;
  }
  return { repo, commit, files, read, readMany, history: async () => historyOf(await locate(), commit) };
}

const READ_AHEAD = 64;

async function listTree(gitDir: string, commit: string): Promise<SnapshotFile[]> {
  const id = /^tree (\w+)/.exec(String(await readObject(gitDir, `${commit}^{commit}`)))?.[1];
  if (!id) throw new Error(`${gitDir} lacks commit ${commit}.`);
  const files: SnapshotFile[] = [];
  const walk = (tree: Tree, folder: string): void => {
    for (const entry of tree) {
      if ("tree" in entry) walk(entry.tree, `${folder}${entry.path}/`);
      else files.push({ path: folder + entry.path, id: entry.id, kind: entry.kind });
    }
  };
  walk(await readTree(gitDir, id), "");
  return files;
}

type Tree = readonly (SnapshotFile | { readonly path: string; readonly tree: Tree })[];

/** Commits of one repository share most of their folders, so each is read once. */
const trees = new Map<string, Promise<Tree>>();
const MOST_TREES = 30_000;

function readTree(gitDir: string, id: string): Promise<Tree> {
  let tree = trees.get(id);
  if (!tree) {
    if (trees.size >= MOST_TREES) trees.clear();
    tree = parseTree(gitDir, id);
    trees.set(id, tree);
    tree.catch(() => trees.delete(id));
  }
  return tree;
}

const KINDS: Record<string, SnapshotFile["kind"]> = { "100755": "executable", "120000": "symlink" };

async function parseTree(gitDir: string, treeId: string): Promise<Tree> {
  const bytes = await readObject(gitDir, treeId);
  if (!bytes) throw new Error(`${gitDir} lacks the tree ${treeId}.`);
  const entries: (Tree[number] | Promise<Tree[number]>)[] = [];
  // Each entry is "<mode> <name>\0" and a hash in binary.
  for (let at = 0; at < bytes.length; ) {
    const [space, end] = [bytes.indexOf(0x20, at), bytes.indexOf(0, at)];
    const mode = bytes.toString("latin1", at, space);
    const path = bytes.toString("utf8", space + 1, end);
    at = end + 1 + treeId.length / 2;
    const id = bytes.toString("hex", end + 1, at);
    if (mode.endsWith("40000")) entries.push(readTree(gitDir, id).then((tree) => ({ path, tree })));
    else if (mode !== "160000") entries.push({ path, id, kind: KINDS[mode] ?? "file" });
  }
  return Promise.all(entries);
}
