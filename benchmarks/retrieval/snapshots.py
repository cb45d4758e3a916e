"""What the comparisons with other BM25 engines share. It uses none of this project's code to read a corpus."""

import argparse
import contextlib
import ctypes
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet

BENCH = Path(__file__).parents[2] / "dist" / "cli" / "main.js"
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Outcome:
    rows: list[dict[str, Any]]
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        peak = f"peak {self.peak_bytes / 1e9:.2f} GB"
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {peak}"


def parse_arguments(description: str | None, n: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dataset", required=True, help="a parquet file of instances")
    parser.add_argument(
        "--repos", required=True, type=Path, help="bare clones named owner__name"
    )
    parser.add_argument("--n", type=int, default=n, help="instances")
    return parser.parse_args()


def retrieve(arm: str, cache: str, args: argparse.Namespace) -> Outcome:
    """Runs `bench retrieve`, timed from the outside. CPU time includes its threads and git."""
    flags = {
        "retriever": arm,
        "dataset": args.dataset,
        "repos": args.repos,
        "n": args.n,
        "cache": cache,
    }
    command = [
        "node",
        str(BENCH),
        "retrieve",
        "--json",
        *(f"--{key}={value}" for key, value in flags.items()),
    ]
    # Its git processes leave just after it does. Adopting them lets us count their time.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    if status != 0:
        raise SystemExit("bench retrieve failed")
    usages = [usage]
    with contextlib.suppress(ChildProcessError):
        while True:
            usages.append(os.wait3(0)[2])
    cpu_seconds = sum(each.ru_utime + each.ru_stime for each in usages)
    peak_bytes = usage.ru_maxrss * 1024
    return Outcome(json.loads(output)["rows"], seconds, cpu_seconds, peak_bytes)


def read_instances(path: str) -> dict[str, dict[str, str]]:
    columns = ["instance_id", "repo", "base_commit", "problem_statement"]
    return {
        row["instance_id"]: row
        for row in pyarrow.parquet.read_table(path, columns=columns).to_pylist()
    }


def read_corpus(repos: Path, instance: dict[str, str]) -> dict[str, str]:
    """The official documents by path: each non-test Python file's path and contents."""
    git = ["git", "-C", str(repos / instance["repo"].replace("/", "__"))]
    listing = subprocess.check_output(
        [*git, "ls-tree", "-r", "-z", instance["base_commit"]], text=True
    )
    files = {
        path: blob
        for blob, path in re.findall(r"100\d+ blob (\w+)\t([^\0]+\.py)\0", listing)
        if not {"test", "tests", "testing"} & set(re.split(r"[ _/.]", path.lower()))
    }
    stream = subprocess.check_output(
        [*git, "cat-file", "--batch"], input="\n".join(files.values()).encode()
    )
    documents, at = {}, 0
    for path in files:
        start = stream.index(b"\n", at) + 1
        end = start + int(stream[at:start].split()[2])
        documents[path] = f"{path}\n{stream[start:end].decode(errors='replace')}"
        at = end + 1
    return documents
