"""The income statement."""

from dataclasses import dataclass

from tallybook.dates.periods import Period
from tallybook.ledger.accounts import Kind
from tallybook.ledger.journal import Journal
from tallybook.money.amount import Money, add_up


@dataclass(frozen=True)
class IncomeStatement:
    """What was earned and spent in a period."""

    income: Money
    expenses: Money

    @property
    def profit(self) -> Money:
        return self.income - self.expenses


def income_statement(journal: Journal, period: Period) -> IncomeStatement:
    """Total the income and expense accounts over a period."""
    balances = journal.balances(period)

    def total(kind: Kind) -> Money:
        amounts = (balances[account] for account in balances if account.kind is kind)
        return add_up(amounts, journal.currency)

    return IncomeStatement(-total(Kind.INCOME), total(Kind.EXPENSE))
