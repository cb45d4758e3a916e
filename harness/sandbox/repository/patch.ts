import { groupBy } from "es-toolkit/array/groupBy";
import { sortBy } from "es-toolkit/array/sortBy";
import { uniqBy } from "es-toolkit/array/uniqBy";
import { sumBy } from "es-toolkit/math/sumBy";
import { LIMITS } from "../../../io/limits.ts";
import { shellQuote } from "../../../io/shell.ts";
import { mustRun } from "../assemble.ts";
import { DISK_FULL, type Sandbox, SandboxError } from "../sandbox.ts";

export const MAX_PATCH_BYTES: number = LIMITS.patch.most;
const MAX_LISTING_BYTES = 128 * 2 ** 20;

export interface TakenPatch {
  readonly patch: Buffer;
  /** `patch_too_large` or `patch_lost`, if the patch is not all that changed. */
  readonly flags: readonly string[];
}

/**
 * Notes the working folder as it is now, and returns a function that gives the difference from it.
 *
 * The note is a git repository of our own, outside the folder. So the image's uncommitted edits and untracked
 * files are no part of the patch, and nothing that the agent does to its own .git can change it.
 * The files and folders in `excluded`, which hold a retriever's index, are in no patch and in no `git status`.
 */
export async function watchPatch(
  sandbox: Sandbox,
  signal: AbortSignal,
  excluded: readonly string[] = [],
): Promise<(signal: AbortSignal) => Promise<TakenPatch>> {
  const dir = `${sandbox.scratch}/changes`;
  const prelude = `cd ${shellQuote(sandbox.workdir)}; dir=${shellQuote(dir)}\n${HELPERS}`;
  const paths = excluded.map((path) => shellQuote(`:(exclude,literal)${path}`)).join(" ");
  await mustRun(
    sandbox,
    "note the repository's files",
    `${prelude}\n${hideFromGit(excluded)}\n${BEFORE}`,
    signal,
  );

  return async (signal) => {
    await sandbox.killAll();
    /** Null if the script fails. The sandbox still answers, so that is the agent's doing, such as a deleted folder. */
    const outputOf = async (script: string): Promise<Buffer | null> => {
      const whole = `set -e; ${prelude}\nonly=(${paths})\n${CHANGES}\n{\n${script}\n} > "$dir/output"`;
      const { exitCode, output } = await sandbox.exec(whole, { seconds: 600, signal });
      if (output.includes(DISK_FULL))
        throw new SandboxError("Could not take the patch: the sandbox's disk is full.");
      return exitCode === 0 ? sandbox.read(`${dir}/output`, MAX_LISTING_BYTES, signal) : null;
    };
    const diff = `set -o pipefail; changes --binary | head -c ${MAX_PATCH_BYTES + 1}`;
    const patch = await outputOf(`{ ${AFTER}\n} >&2\n${diff}`);
    if (patch === null) return { patch: Buffer.alloc(0), flags: ["patch_lost"] };
    if (patch.length <= MAX_PATCH_BYTES) return { patch, flags: [] };

    const undone = bulkOf(String((await outputOf(LISTING)) ?? "")).join("\n");
    const rest = await outputOf(`ours update-index --index-info <<'END'\n${undone}\nEND\n${diff}`);
    return {
      patch: rest && rest.length <= MAX_PATCH_BYTES ? rest : Buffer.alloc(0),
      flags: ["patch_too_large"],
    };
  };
}

/**
 * The changes to leave out so that the patch fits, as lines for `git update-index` that undo them. A dump or an
 * installed package is what makes a patch large, so the files of the heaviest folders go, largest first.
 */
function bulkOf(listing: string): string[] {
  // A file that became a link has two parts under one header.
  const parts = uniqBy([...listing.matchAll(/^(\d+):(diff --git .*)$/gm)], ([, , header]) => header);
  const files = [...listing.matchAll(/^:(\d+) \d+ (\w+) \w+ (\w)\t("?([^/\n]*\/)?.*)$/gm)].map(
    ([, mode, id, status, path, folder = ""], at) => ({
      undo: `${mode} ${id}\t${path}`,
      kind: `${status} ${folder}`,
      bytes: Number(parts[at + 1]?.[1]) - Number(parts[at]?.[1]),
    }),
  );
  const groups = Object.values(groupBy(files, ({ kind }) => kind)).map((group) => ({
    files: sortBy(group, ["bytes"]),
    weight: sumBy(group, ({ bytes }) => (bytes > MAX_PATCH_BYTES ? 0 : bytes)),
  }));
  const undone: string[] = [];
  let room = MAX_PATCH_BYTES;
  for (const { bytes, undo } of sortBy(groups, ["weight"]).flatMap((group) => group.files)) {
    if (bytes <= room) room -= bytes;
    else undone.push(undo);
  }
  return undone;
}

/** Bash that has the repository ignore these paths, with no change to its files. */
export function hideFromGit(paths: readonly string[]): string {
  const patterns = paths.map((path) => shellQuote(`/${path.replace(/[\\*?[ ]/g, "\\$&")}`)).join(" ");
  return (
    patterns && `[ ! -d .git ] || { mkdir -p .git/info; printf '\\n%s' ${patterns} '' >> .git/info/exclude; }`
  );
}

/**
 * `ours` is git on our repository, deaf to the user's settings. It writes one uncompressed pack, which is quickest.
 * A submodule, or any repository that the image has inside this one, counts as plain files. Git looks into such
 * a folder once the index holds one of them.
 */
const HELPERS = `
top=$PWD; quick='-c core.bigFileThreshold=1 -c pack.compression=0'
ours() { HOME="$dir" XDG_CONFIG_HOME="$dir" GIT_CONFIG_NOSYSTEM=1 git --git-dir="$dir" --work-tree="$top" "$@"; }
nested() { find . -mindepth 2 -name .git -prune; }
tracked_files() {
  local mode path skip=()
  while IFS=$'\\t' read -r mode path; do skip+=(":(exclude,literal)$path"); done \\
    < <(git -c core.quotePath=false ls-files --stage | grep -a ^160000)
  git ls-files -z -- . "\${skip[@]}"
}
add_all() {
  # What a repository tracks counts even where .gitignore names it.
  { echo ./.git; cat "$dir/nested"; } | while IFS= read -r repo; do
    (cd "\${repo%/.git}" && tracked_files 2>/dev/null | ours $quick update-index --add --remove --replace -z --stdin) || true
  done
  ours $quick add --all --ignore-errors || true
}`;

/** The attributes turn off every conversion, so that line endings and encodings stay as they are. */
const BEFORE = `
git init --quiet --bare --template= "$dir"; mkdir "$dir/info"
echo '* -text -eol -filter -ident -working-tree-encoding !diff' > "$dir/info/attributes"
{ cat .git/info/exclude 2>/dev/null || true; printf '\\n__pycache__/\\n*.pyc\\n'; } > "$dir/info/exclude"
nested > "$dir/nested"
add_all
ours ls-files -z --others --ignored --exclude-standard > "$dir/ignored"
ours write-tree > "$dir/tree"`;

/** Files that were there but ignored stay out, even if the agent has changed .gitignore or added them by force. */
const AFTER = `
nested | grep -vxFf <(cat "$dir/nested"; echo .) | while IFS= read -r made; do rm -rf "$made"; done
add_all
ours update-index --force-remove -z --stdin < "$dir/ignored"`;

/** A diff that fails is no patch, unless it was only cut off at the limit. */
const CHANGES = `changes() { ours diff --cached --no-renames "$@" "$(cat "$dir/tree")" -- "\${only[@]}" || [ $? = 141 ]; }`;

/** Each changed file, and then where each one's part of the patch starts. */
const LISTING = `
changes --raw --no-abbrev
{ changes --binary; echo 'diff --git end'; } | LC_ALL=C grep -ab '^diff --git '`;
