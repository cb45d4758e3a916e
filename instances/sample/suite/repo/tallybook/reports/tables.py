"""Plain-text tables."""

from __future__ import annotations

from collections.abc import Sequence

GAP = "  "


def render_table(rows: Sequence[Sequence[str]]) -> str:
    """Align the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(_render_row(row, widths) for row in rows)


def _render_row(row: Sequence[str], widths: Sequence[int]) -> str:
    label, *figures = row
    cells = [label.ljust(widths[0])]
    cells += [figure.rjust(width) for figure, width in zip(figures, widths[1:])]
    return GAP.join(cells).rstrip()
