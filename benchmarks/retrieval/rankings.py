"""Compares bm25's rankings with those of Pyserini's engine, set up as SWE-bench's own script sets it up.

Needs `npm run build`, Java 11 or later, `pip install pyjnius pyarrow` and `pip install --no-deps pyserini==0.22.1`.
Pyserini's Python classes import PyTorch, so this calls the two Java classes that they wrap.
"""

import json
import tempfile
from pathlib import Path

from pyserini.pyclass import autoclass
from snapshots import parse_arguments, read_corpus, read_instances, retrieve

DEPTH = 20


def main() -> None:
    args = parse_arguments(__doc__, n=100)
    instances = read_instances(args.dataset)
    with tempfile.TemporaryDirectory() as cache:
        rows = retrieve(f"bm25:k={DEPTH}", cache, args).rows
    same = dict.fromkeys((1, 2, 5, DEPTH), 0)
    largest_gap = 0.0
    for row in rows:
        instance = instances[row["instance_id"]]
        theirs = search(
            read_corpus(args.repos, instance), instance["problem_statement"]
        )
        for depth in same:
            same[depth] += row["files"][:depth] == list(theirs)[:depth]
        if row["files"] != list(theirs):
            print(f"{row['instance_id']}: the top {DEPTH} differ")
        gaps = [
            abs(hit["score"] / theirs[hit["path"]] - 1)
            for hit in row["hits"]
            if hit["path"] in theirs
        ]
        largest_gap = max([largest_gap, *gaps])
    for depth, count in same.items():
        print(f"same top {depth}, in order: {count} of {len(rows)}")
    print(f"largest difference in a score: {largest_gap:.3%}")


def search(documents: dict[str, str], statement: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        source, index = Path(folder, "documents"), str(Path(folder, "index"))
        source.mkdir()
        lines = (
            json.dumps({"id": path, "contents": text})
            for path, text in documents.items()
        )
        (source / "documents.jsonl").write_text("\n".join(lines))
        flags = [
            "-collection",
            "JsonCollection",
            "-generator",
            "DefaultLuceneDocumentGenerator",
            "-threads",
            "1",
        ]
        autoclass("io.anserini.index.IndexCollection").main(
            [*flags, "-quiet", "-input", str(source), "-index", index]
        )
        searcher = autoclass("io.anserini.search.SimpleSearcher")(index)
        while True:
            try:
                hits = searcher.search(statement, DEPTH)
                break
            except Exception as error:
                if "maxClauseCount" not in str(error):
                    raise
                statement = statement[: round(len(statement) * 0.8)]
        searcher.close()
        return {hit.docid: hit.score for hit in hits}


if __name__ == "__main__":
    main()
