"""SWE-RL's similarity of unified diffs, by Python's own difflib and the unidiff package.

Reads a JSON list of [patch, reference] pairs from stdin. Prints their scores and the time they took.
"""

import json
import sys
import time
from difflib import SequenceMatcher
from statistics import fmean

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet


def similarity(patch: str, reference: str) -> float:
    ours, theirs = changes_in(patch), changes_in(reference)
    scores = [
        SequenceMatcher(None, ours[path], theirs[path], autojunk=False).ratio()
        if path in ours and path in theirs
        else 0.0
        for path in ours | theirs
    ]
    return fmean(scores) if scores else 1.0


def changes_in(patch: str) -> dict[str, str]:
    try:
        files = PatchSet(patch)
    except UnidiffParseError:
        return {}
    changes = {}
    for file in files:
        if file.is_binary_file:
            continue
        path, parts = file.path, [str(hunk).strip() for hunk in file]
        if file.is_rename:
            path = file.source_file.removeprefix("a/")
            parts.insert(0, f"rename from {path} to {file.path}")
        changes[path] = "\n".join(parts)
    return changes


if __name__ == "__main__":
    pairs = json.load(sys.stdin)
    wall, cpu = time.perf_counter(), time.process_time()
    values = [similarity(patch, reference) for patch, reference in pairs]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    json.dump({"values": values, "wall": wall, "cpu": cpu}, sys.stdout)
