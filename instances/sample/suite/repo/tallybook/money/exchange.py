"""Conversion between currencies."""

from __future__ import annotations

from datetime import date
from decimal import Decimal

from tallybook.errors import CurrencyError
from tallybook.money.amount import Money


class ExchangeRates:
    """Dated quotes. Each one holds until the next for the same pair."""

    def __init__(self) -> None:
        self._quotes: dict[tuple[str, str], dict[date, Decimal]] = {}

    def add(self, source: str, target: str, day: date, rate: Decimal) -> None:
        """Record that one unit of source bought `rate` units of target."""
        self._quotes.setdefault((source, target), {})[day] = rate

    def convert(self, amount: Money, target: str, day: date) -> Money:
        """Convert at the latest rate quoted on or before the day."""
        source = amount.currency.code
        if source == target:
            return amount
        quotes = self._quotes.get((source, target), {})
        known = [quoted for quoted in quotes if quoted <= day]
        if not known:
            raise CurrencyError(f"no {source}/{target} rate on {day}")
        return Money.of(amount.value * quotes[max(known)], target)
