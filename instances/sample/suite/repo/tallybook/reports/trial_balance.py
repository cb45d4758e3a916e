"""The trial balance."""

from __future__ import annotations

from datetime import date

from tallybook.dates.periods import Period
from tallybook.ledger.journal import Journal
from tallybook.money.formatting import format_money
from tallybook.reports.tables import render_table


def trial_balance(journal: Journal, on: date) -> str:
    """Each account's balance at the end of the day, as a debit or a credit."""
    balances = journal.balances(Period(date.min, on))
    rows = [("Account", "Debit", "Credit")]
    for account in sorted(balances, key=lambda item: item.code):
        balance = balances[account]
        if balance.units > 0:
            rows.append((account.name, format_money(balance), ""))
        elif balance.units < 0:
            rows.append((account.name, "", format_money(-balance)))
    return render_table(rows)
