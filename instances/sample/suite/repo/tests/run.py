"""Run test files, all by default, and print one status line for each test."""

from __future__ import annotations

import importlib
import sys
import traceback
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run_test(test: unittest.TestCase) -> str:
    """Run one test with its fixtures, print any traceback and give its status."""
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    for failed, trace in result.errors + result.failures:
        print(f"--- {failed.id()}\n{trace}")
    if result.errors:
        return "ERROR"
    if not result.wasSuccessful():
        return "FAILED"
    return "SKIPPED" if result.skipped else "PASSED"


def run_file(path: Path) -> list[tuple[str, str]]:
    """The status and name of each test in a file, or one error for the file."""
    try:
        module = importlib.import_module(".".join(path.with_suffix("").parts))
    except Exception:  # noqa: BLE001
        print(f"--- {path.as_posix()}\n{traceback.format_exc()}")
        return [("ERROR", path.as_posix())]
    outcomes = []
    for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
        for test in suite:
            name = "::".join([path.as_posix(), *test.id().split(".")[-2:]])
            outcomes.append((run_test(test), name))
    return outcomes


def main(arguments: list[str]) -> int:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(ROOT))
    paths = [Path(argument).resolve() for argument in arguments]
    outcomes = []
    for path in paths or sorted(ROOT.glob("tests/test_*.py")):
        outcomes += run_file(path.relative_to(ROOT))
    print()
    for status, name in outcomes:
        print(status, name)
    return int(any(status in ("FAILED", "ERROR") for status, _ in outcomes))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
