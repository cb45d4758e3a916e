"""Checking the books against the bank."""

from __future__ import annotations

from collections.abc import Iterable

from tallybook.ledger.accounts import BANK
from tallybook.ledger.journal import Journal
from tallybook.parsing.statements import Transaction


def unmatched(
    journal: Journal, transactions: Iterable[Transaction], tolerance_days: int = 3
) -> list[Transaction]:
    """The transactions with no entry of the same amount near the same day."""
    booked = sorted(
        (entry.day, leg.amount.units)
        for entry in journal.entries
        for leg in entry.legs
        if leg.account == BANK
    )
    missing = []
    for transaction in sorted(transactions, key=lambda item: item.day):
        for day, units in booked:
            near = abs((day - transaction.day).days) <= tolerance_days
            if near and units == transaction.amount.units:
                booked.remove((day, units))
                break
        else:
            missing.append(transaction)
    return missing
