"""Reading amounts from text."""

import re

from tallybook.errors import ParseError
from tallybook.money.amount import Money
from tallybook.money.currency import get_currency

_NUMBER = re.compile(r"-?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?")


def parse_amount(text: str, code: str) -> Money:
    """Read an amount, with or without its symbol and grouping commas."""
    currency = get_currency(code)
    bare = text.replace(currency.code, "").replace(currency.symbol, "")
    bare = bare.strip(" \t()")
    if not _NUMBER.fullmatch(bare):
        raise ParseError(f"not an amount in {currency.code}: {text!r}")
    return Money.of(bare.replace(",", ""), code)


def parse_money(text: str) -> Money:
    """Read an amount that ends in its currency code, such as "12.50 EUR"."""
    number, _, code = text.strip().rpartition(" ")
    if not number:
        raise ParseError(f"expected an amount and a currency code: {text!r}")
    return parse_amount(number, code)
