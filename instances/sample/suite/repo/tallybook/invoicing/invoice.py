"""Invoices and their totals."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from tallybook.errors import InvoiceError
from tallybook.invoicing.customers import Customer
from tallybook.invoicing.lines import Line
from tallybook.money.amount import Money, add_up
from tallybook.money.currency import Currency
from tallybook.tax.breakdown import tax_by_rate
from tallybook.tax.calculation import Taxed


@dataclass(frozen=True)
class Invoice:
    """A request for payment. All its lines share one currency."""

    number: str
    customer: Customer
    issued: date
    lines: tuple[Line, ...]
    prices_include_tax: bool = False

    def __post_init__(self) -> None:
        if len({line.unit_price.currency for line in self.lines}) != 1:
            raise InvoiceError("an invoice needs lines in exactly one currency")

    @property
    def currency(self) -> Currency:
        return self.lines[0].unit_price.currency

    @property
    def due(self) -> date:
        return self.customer.terms.due_date(self.issued)

    @property
    def net(self) -> Money:
        return add_up((part.net for part in self._parts()), self.currency)

    @property
    def tax(self) -> Money:
        return add_up((part.tax for part in self._parts()), self.currency)

    @property
    def total(self) -> Money:
        return self.net + self.tax

    def _parts(self) -> list[Taxed]:
        prices = ((line.rate, line.amount) for line in self.lines)
        return list(tax_by_rate(prices, inclusive=self.prices_include_tax).values())
