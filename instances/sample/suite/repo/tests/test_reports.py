import unittest
from datetime import date

from tallybook.dates.periods import quarter
from tallybook.invoicing.payments import Payment
from tallybook.reports.aging import aged_receivables
from tallybook.reports.export import export_journal
from tallybook.reports.income import income_statement
from tallybook.reports.printing import render_invoice
from tallybook.reports.trial_balance import trial_balance
from tests.factories import ISSUED, eur, make_invoice, make_journal


class OutputTests(unittest.TestCase):
    def test_profit_excludes_tax(self):
        self.assertEqual(
            income_statement(make_journal(), quarter(2024, 1)).profit, eur(100)
        )

    def test_trial_balance(self):
        self.assertRegex(trial_balance(make_journal(), ISSUED), r"Sales +€100\.00")

    def test_printed_invoice(self):
        self.assertRegex(render_invoice(make_invoice()), r"Total +€120\.00")

    def test_export(self):
        self.assertIn(
            "2024-03-01,Invoice INV-0001,4000,-100.00,EUR",
            export_journal(make_journal()),
        )


class AgingTests(unittest.TestCase):
    def test_current_on_the_due_date(self):
        invoice = make_invoice()
        self.assertEqual(
            aged_receivables([invoice], [], invoice.due), {"current": eur(120)}
        )

    def test_part_paid(self):
        payments = [Payment("INV-0001", date(2024, 4, 2), eur(20))]
        report = aged_receivables([make_invoice()], payments, date(2024, 5, 15))
        self.assertEqual(report, {"31-60": eur(100)})
