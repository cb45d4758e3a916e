import unittest
from datetime import date
from decimal import Decimal

from tallybook.errors import InvoiceError
from tallybook.invoicing.credit_notes import credit_in_full
from tallybook.invoicing.interest import late_interest
from tallybook.invoicing.invoice import Invoice
from tallybook.invoicing.numbering import NumberSequence
from tallybook.invoicing.subscriptions import Subscription
from tests.factories import ACME, ISSUED, eur, make_invoice


class InvoiceTests(unittest.TestCase):
    def test_tax_follows_the_discount(self):
        self.assertEqual(make_invoice(discount=10).total, eur(108))

    def test_prices_that_include_tax(self):
        invoice = make_invoice("120", inclusive=True)
        self.assertEqual((invoice.net, invoice.tax), (eur(100), eur(20)))

    def test_needs_lines(self):
        with self.assertRaises(InvoiceError):
            Invoice("INV-0001", ACME, ISSUED, ())

    def test_late_interest(self):
        self.assertEqual(
            late_interest(make_invoice(), date(2025, 3, 31), Decimal(5)), eur(6)
        )

    def test_quarterly_subscription(self):
        plan = Subscription(ACME, make_invoice().lines, date(2024, 1, 31), 3)
        self.assertEqual(plan.invoice(1, "INV-0002").issued, date(2024, 4, 30))

    def test_numbering_resumes(self):
        sequence = NumberSequence("INV-")
        sequence.resume(["INV-0007", "INV-0012", "CN-0040"])
        self.assertEqual(sequence.take(), "INV-0013")


class CreditNoteTests(unittest.TestCase):
    def test_cancels_the_invoice(self):
        self.assertEqual(
            credit_in_full(make_invoice(), "CN-1", ISSUED).total, eur(-120)
        )

    def test_cannot_predate_the_invoice(self):
        with self.assertRaises(InvoiceError):
            credit_in_full(make_invoice(), "CN-1", date(2024, 2, 1))
