"""Amounts as people read them."""

from tallybook.money.amount import Money


def format_money(amount: Money) -> str:
    """Write an amount with its symbol and grouped digits."""
    sign = "-" if amount.units < 0 else ""
    return sign + _unsigned(amount)


def format_accounting(amount: Money) -> str:
    """Write an amount with negatives in parentheses and zero as a dash."""
    if amount.units == 0:
        return "-"
    return f"({_unsigned(amount)})" if amount.units < 0 else _unsigned(amount)


def _unsigned(amount: Money) -> str:
    return f"{amount.currency.symbol}{abs(amount.value):,.2f}"
