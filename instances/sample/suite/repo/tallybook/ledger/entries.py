"""Journal entries."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from tallybook.errors import LedgerError
from tallybook.ledger.accounts import Account
from tallybook.money.amount import Money, add_up


@dataclass(frozen=True)
class Leg:
    """One side of an entry. Debits are positive and credits negative."""

    account: Account
    amount: Money


@dataclass(frozen=True)
class Entry:
    """A dated set of legs that sum to zero."""

    day: date
    memo: str
    legs: tuple[Leg, ...]

    def __post_init__(self) -> None:
        if len(self.legs) < 2:
            raise LedgerError("an entry needs at least two legs")
        amounts = [leg.amount for leg in self.legs]
        difference = add_up(amounts, amounts[0].currency)
        if difference.units:
            raise LedgerError(f"{self.memo!r} is out of balance by {difference}")
