"""ISO 4217 currencies."""

from dataclasses import dataclass

from tallybook.errors import CurrencyError


@dataclass(frozen=True)
class Currency:
    """A currency and the number of decimal places of its minor unit."""

    code: str
    symbol: str
    places: int = 2


CURRENCIES = (
    Currency("CHF", "CHF "),
    Currency("EUR", "€"),
    Currency("GBP", "£"),
    Currency("JPY", "¥", places=0),
    Currency("KWD", "KD ", places=3),
    Currency("USD", "$"),
)


def get_currency(code: str) -> Currency:
    """Look a currency up by its code, in either case."""
    for currency in CURRENCIES:
        if currency.code == code.upper():
            return currency
    raise CurrencyError(f"unknown currency {code!r}")
