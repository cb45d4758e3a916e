"""Small documents for tests."""

from datetime import date
from decimal import Decimal

from tallybook.invoicing.customers import Customer
from tallybook.invoicing.invoice import Invoice
from tallybook.invoicing.lines import Line
from tallybook.ledger.journal import Journal
from tallybook.ledger.posting import invoice_entry
from tallybook.money.amount import Money
from tallybook.tax.rates import STANDARD

ACME = Customer("Acme")
ISSUED = date(2024, 3, 1)


def eur(value):
    return Money.of(value, "EUR")


def make_invoice(price="100", code="EUR", discount=0, inclusive=False):
    line = Line(
        "Widget", Decimal(1), Money.of(price, code), STANDARD, Decimal(discount)
    )
    return Invoice("INV-0001", ACME, ISSUED, (line,), inclusive)


def make_journal(price="100", code="EUR"):
    journal = Journal(code)
    journal.post(invoice_entry(make_invoice(price, code)))
    return journal
