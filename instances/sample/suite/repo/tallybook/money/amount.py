"""The Money value type."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from tallybook.errors import CurrencyError
from tallybook.money.currency import Currency, get_currency
from tallybook.money.rounding import round_half_up, to_units


@dataclass(frozen=True)
class Money:
    """A whole number of a currency's minor units."""

    units: int
    currency: Currency

    @classmethod
    def of(cls, value: str | int | Decimal, code: str) -> Money:
        """Build an amount from a value in major units, such as "12.50"."""
        currency = get_currency(code)
        return cls(to_units(Decimal(value), currency.places), currency)

    @property
    def value(self) -> Decimal:
        """The amount in major units."""
        return Decimal(self.units).scaleb(-self.currency.places)

    def __add__(self, other: Money) -> Money:
        if other.currency != self.currency:
            raise CurrencyError(f"cannot combine {self} and {other}")
        return Money(self.units + other.units, self.currency)

    def __neg__(self) -> Money:
        return Money(-self.units, self.currency)

    def __sub__(self, other: Money) -> Money:
        return self + -other

    def __mul__(self, factor: int | Decimal) -> Money:
        return Money(round_half_up(Decimal(self.units) * factor), self.currency)

    def __str__(self) -> str:
        return f"{self.value} {self.currency.code}"


def add_up(amounts: Iterable[Money], currency: Currency) -> Money:
    """Sum amounts, giving zero when there are none."""
    return sum(amounts, Money(0, currency))
