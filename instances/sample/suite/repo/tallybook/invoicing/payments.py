"""Payments received against invoices."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from tallybook.invoicing.invoice import Invoice
from tallybook.money.amount import Money, add_up


@dataclass(frozen=True)
class Payment:
    """Money received for one invoice."""

    invoice_number: str
    received: date
    amount: Money


def outstanding(invoice: Invoice, payments: Iterable[Payment], on: date) -> Money:
    """What is still owed at the end of the day. Negative if overpaid."""
    paid = (
        payment.amount
        for payment in payments
        if payment.invoice_number == invoice.number and payment.received <= on
    )
    return invoice.total - add_up(paid, invoice.currency)
