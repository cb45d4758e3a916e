"""Times `bench retrieve` with bm25 beside bm25s, which indexes each snapshot by itself.

Needs `npm run build` and `pip install bm25s PyStemmer pyarrow`. Linux only.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import bm25s
import Stemmer
from snapshots import Outcome, parse_arguments, read_corpus, read_instances, retrieve

ROUNDS = 3


def main() -> None:
    args = parse_arguments(__doc__, n=500)
    instances = read_instances(args.dataset)
    cold: list[Outcome] = []
    warm: list[Outcome] = []
    seconds = cpu_seconds = reading = 0.0
    # Each round runs ours in full and a share of theirs, so that a change in the machine's load hits both.
    for turn in range(ROUNDS):
        with tempfile.TemporaryDirectory() as cache:
            cold.append(retrieve("bm25", cache, args))
            warm.append(retrieve("bm25:k=5", cache, args))
            index_bytes = sum(
                path.stat().st_size for path in Path(cache, "index").rglob("*.segment")
            )
        load = f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
        print(f"round {turn + 1}, {load}\n  cold: {cold[-1]}\n  warm: {warm[-1]}")
        for row in cold[0].rows[turn::ROUNDS]:
            instance = instances[row["instance_id"]]
            started = time.perf_counter()
            documents = list(read_corpus(args.repos, instance).values())
            read, cpu_started = time.perf_counter(), time.process_time()
            search(documents, instance["problem_statement"])
            reading += read - started
            seconds += time.perf_counter() - read
            cpu_seconds += time.process_time() - cpu_started
        print(f"  bm25s so far: {seconds:.1f} s, {cpu_seconds:.1f} CPU s")

    print(f"{len(cold[0].rows)} instances; our index takes {index_bytes / 1e6:.0f} MB")
    print(
        f"bm25s {bm25s.__version__}: {seconds:.1f} s, {cpu_seconds:.1f} CPU s, not counting {reading:.1f} s in git"
    )
    for name, outcomes in (("bm25, empty cache", cold), ("bm25:k=5, warm index", warm)):
        wall = statistics.median(outcome.seconds for outcome in outcomes)
        cpu = statistics.median(outcome.cpu_seconds for outcome in outcomes)
        peak = max(outcome.peak_bytes for outcome in outcomes)
        print(
            f"{name}: {wall:.1f} s, {cpu:.1f} CPU s, peak {peak / 1e9:.2f} GB; "
            f"{seconds / wall:.1f} times faster ({cpu_seconds / cpu:.1f} by CPU)"
        )


def search(documents: list[str], statement: str) -> None:
    options = {
        "stopwords": "en",
        "stemmer": Stemmer.Stemmer("porter"),
        "show_progress": False,
    }
    index = bm25s.BM25(k1=0.9, b=0.4, method="lucene")
    index.index(bm25s.tokenize(documents, **options), show_progress=False)
    index.retrieve(
        bm25s.tokenize(statement, **options),
        k=min(5, len(documents)),
        show_progress=False,
    )


if __name__ == "__main__":
    main()
