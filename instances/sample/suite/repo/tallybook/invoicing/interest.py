"""Interest on late payment."""

from datetime import date
from decimal import Decimal

from tallybook.invoicing.invoice import Invoice
from tallybook.money.amount import Money

DAYS_IN_YEAR = 365


def days_overdue(invoice: Invoice, on: date) -> int:
    """Days since the due date, or 0 until it has passed."""
    return max((on - invoice.due).days, 0)


def late_interest(invoice: Invoice, on: date, annual_percent: Decimal) -> Money:
    """Simple interest on the whole invoice, accrued daily."""
    accrued = annual_percent * days_overdue(invoice, on)
    return invoice.total * (accrued / (100 * DAYS_IN_YEAR))
