import { mustRun } from "../assemble.ts";
import type { Sandbox } from "../sandbox.ts";

/**
 * Makes sure that the repository holds no commit from after the base commit, bar the image's own set-up.
 * Older images keep the fix under a tag, a remote or the reflog.
 */
export async function removeFutureHistory(
  sandbox: Sandbox,
  base: string,
  signal: AbortSignal,
): Promise<void> {
  const script = `
git merge-base --is-ancestor ${base} HEAD || { echo "the image is not at the base commit ${base}"; exit 1; }
since=$(git log -1 --format=%ct ${base})

# Every object is looked at, because a commit that no ref names can still be found with git fsck.
# Older side branches stay: removing them would cost every trial a repack.
future() {
  { git cat-file --batch-all-objects --unordered --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p'
    echo ^HEAD
  } | git rev-list --stdin --timestamp | while read -r time id; do [ "$time" -lt "$since" ] || echo "$id"; done
}

# A set-up is one commit. Any more are folded into one that has the same files.
if [ "$(git rev-list --count ${base}..HEAD)" -gt 1 ]; then
  git reset --quiet --soft "$(git -c user.name=setup -c user.email=setup@localhost commit-tree -p ${base} -m Setup 'HEAD^{tree}')"
fi
found=$(future)
[ -n "$found" ] || exit 0

for remote in $(git remote); do git remote remove "$remote"; done
git for-each-ref --no-merged HEAD --format='delete %(refname)' | git update-ref --no-deref --stdin
rm -rf .git/logs .git/*_HEAD
# Not git repack, which keeps all that a partial clone has fetched.
pack=$(git pack-objects --quiet --all --indexed-objects --delta-base-offset --missing=allow-any .git/objects/pack/pack </dev/null)
find .git/objects -type f ! -name "pack-$pack.*" -delete
found=$(future)
[ -z "$found" ] || { echo "later commits remain"; exit 1; }`;
  await mustRun(sandbox, "check the repository's history", script, signal);
}
