"""Recurring billing."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from tallybook.dates.months import add_months
from tallybook.invoicing.customers import Customer
from tallybook.invoicing.invoice import Invoice
from tallybook.invoicing.lines import Line


@dataclass(frozen=True)
class Subscription:
    """The same lines, billed every few months from a start date."""

    customer: Customer
    lines: tuple[Line, ...]
    start: date
    every_months: int = 1

    def billing_date(self, cycle: int) -> date:
        """The day on which a cycle is billed. The first cycle is 0."""
        return add_months(self.start, cycle * self.every_months)

    def invoice(self, cycle: int, number: str) -> Invoice:
        """The invoice for one cycle."""
        return Invoice(number, self.customer, self.billing_date(cycle), self.lines)
