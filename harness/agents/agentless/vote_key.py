"""Print a key for each change in a JSON list of {path: [before, after]}.

Changes that differ only in layout, comments and docstrings get one key. The line is
"broken" if a file no longer parses, and "empty" if nothing else has changed.
The task's own Python runs this, to judge syntax by its version, so it keeps to 3.5.
"""

import ast
import hashlib
import json
import sys

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (ast.Module, ast.ClassDef) + FUNCTIONS


def parse(source: str) -> ast.AST:
    tree = ast.parse(source.lstrip("\ufeff"))
    for node in ast.walk(tree):
        if isinstance(node, SCOPES) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


def take_new_functions(old: ast.AST, new: ast.AST) -> "list[str]":
    """Remove the functions whose names `old` lacks from `new`, and describe them."""
    known = {node.name for node in ast.walk(old) if isinstance(node, FUNCTIONS)}
    taken = []
    for scope in ast.walk(new):
        if not isinstance(scope, SCOPES):
            continue
        for node in list(scope.body):
            if isinstance(node, FUNCTIONS) and node.name not in known:
                scope.body.remove(node)
                taken.append(getattr(scope, "name", "") + " " + ast.dump(node))
    return sorted(taken)


def essence(path: str, before: str, after: str) -> "list[str]":
    try:
        old = parse(before) if path.endswith(".py") else None
    except (SyntaxError, ValueError):
        old = None
    if old is None:
        old_lines = [line for line in before.splitlines() if line.strip()]
        lines = [line for line in after.splitlines() if line.strip()]
        return [] if lines == old_lines else [path] + lines
    new = parse(after)
    whole = ast.dump(new)
    added = take_new_functions(old, new)
    if ast.dump(new) != ast.dump(old):
        return [path, whole]
    # Where in its scope a new function stands makes no difference.
    return [path] + added if added else []


def key_of(change: "dict[str, list[str]]") -> str:
    try:
        parts = [
            part for path in sorted(change) for part in essence(path, *change[path])
        ]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return "broken"
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest() if parts else "empty"


if __name__ == "__main__":
    for each in json.loads(sys.stdin.buffer.read().decode()):
        print("key", key_of(each))
