"""Receivables grouped by age."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable, Sequence
from datetime import date

from tallybook.invoicing.interest import days_overdue
from tallybook.invoicing.invoice import Invoice
from tallybook.invoicing.payments import Payment, outstanding
from tallybook.money.amount import Money

LIMITS = (30, 60, 90)
BUCKETS = ("1-30", "31-60", "61-90", "91+")


def bucket_for(days: int) -> str:
    """The bucket for an invoice that is this many days overdue."""
    return BUCKETS[bisect(LIMITS, days)] if days > 0 else "current"


def aged_receivables(
    invoices: Iterable[Invoice], payments: Sequence[Payment], on: date
) -> dict[str, Money]:
    """The outstanding amount in each bucket that has one."""
    totals: dict[str, Money] = {}
    for invoice in invoices:
        owed = outstanding(invoice, payments, on)
        if invoice.issued <= on and owed.units:
            bucket = bucket_for(days_overdue(invoice, on))
            totals[bucket] = totals[bucket] + owed if bucket in totals else owed
    return totals
