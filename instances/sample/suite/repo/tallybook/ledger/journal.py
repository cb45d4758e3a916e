"""The append-only record of entries."""

from __future__ import annotations

from datetime import date

from tallybook.dates.periods import Period
from tallybook.errors import LedgerError
from tallybook.ledger.accounts import Account
from tallybook.ledger.entries import Entry
from tallybook.money.amount import Money
from tallybook.money.currency import get_currency

ALL_TIME = Period(date.min, date.max)


class Journal:
    """The entries of one business, in one currency."""

    def __init__(self, code: str) -> None:
        self.currency = get_currency(code)
        self.entries: list[Entry] = []
        self._closed_through = date.min

    def post(self, entry: Entry) -> None:
        """Append an entry, unless its period is closed."""
        if entry.day <= self._closed_through:
            raise LedgerError(f"the books are closed through {self._closed_through}")
        if entry.legs[0].amount.currency != self.currency:
            raise LedgerError(f"the books are kept in {self.currency.code}")
        self.entries.append(entry)

    def close(self, through: date) -> None:
        """Refuse any further entry dated on or before the day."""
        self._closed_through = max(self._closed_through, through)

    def balances(self, period: Period = ALL_TIME) -> dict[Account, Money]:
        """Debits less credits for each account used in the period."""
        zero = Money(0, self.currency)
        totals: dict[Account, Money] = {}
        for entry in self.entries:
            if entry.day in period:
                for leg in entry.legs:
                    totals[leg.account] = totals.get(leg.account, zero) + leg.amount
        return totals
