"""Dividing an amount into shares."""

from __future__ import annotations

from collections.abc import Sequence

from tallybook.money.amount import Money


def allocate(amount: Money, weights: Sequence[int]) -> list[Money]:
    """Divide an amount by weight. Leftover units go to the first shares."""
    if not weights or min(weights) < 1:
        raise ValueError("weights must be positive")
    whole = sum(weights)
    shares = [int(amount.units * weight / whole) for weight in weights]
    for index in range(amount.units - sum(shares)):
        shares[index] += 1
    return [Money(share, amount.currency) for share in shares]


def split_evenly(amount: Money, count: int) -> list[Money]:
    """Divide an amount into shares that differ by one unit at most."""
    return allocate(amount, [1] * count)
