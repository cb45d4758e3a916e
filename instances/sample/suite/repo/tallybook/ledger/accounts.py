"""Accounts, and a minimal chart of them."""

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    """Where an account appears in the financial statements."""

    ASSET = "asset"
    LIABILITY = "liability"
    EQUITY = "equity"
    INCOME = "income"
    EXPENSE = "expense"


@dataclass(frozen=True)
class Account:
    """One account in the chart."""

    code: str
    name: str
    kind: Kind


BANK = Account("1000", "Bank", Kind.ASSET)
RECEIVABLES = Account("1100", "Accounts receivable", Kind.ASSET)
TAX_PAYABLE = Account("2200", "Tax payable", Kind.LIABILITY)
CAPITAL = Account("3000", "Capital", Kind.EQUITY)
SALES = Account("4000", "Sales", Kind.INCOME)
OVERHEADS = Account("6000", "Overheads", Kind.EXPENSE)
