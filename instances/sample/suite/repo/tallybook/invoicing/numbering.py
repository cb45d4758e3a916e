"""Gapless document numbers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class NumberSequence:
    """Hands out a prefix followed by a zero-padded counter."""

    prefix: str
    width: int = 4
    last: int = 0

    def take(self) -> str:
        """Use up the next number."""
        self.last += 1
        return f"{self.prefix}{self.last:0{self.width}d}"

    def resume(self, used: Iterable[str]) -> None:
        """Continue after the highest used number that has this prefix."""
        start = len(self.prefix)
        suffixes = [text[start:] for text in used if text.startswith(self.prefix)]
        counters = [suffix for suffix in suffixes if suffix.isdecimal()]
        if counters:
            self.last = max(self.last, int(max(counters)))
