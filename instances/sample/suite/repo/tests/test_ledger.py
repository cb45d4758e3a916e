import unittest
from datetime import date

from tallybook.errors import LedgerError
from tallybook.invoicing.payments import Payment
from tallybook.ledger.accounts import BANK, RECEIVABLES, SALES
from tallybook.ledger.entries import Entry, Leg
from tallybook.ledger.posting import payment_entry
from tallybook.ledger.reconciliation import unmatched
from tallybook.parsing.statements import Transaction
from tests.factories import ISSUED, eur, make_journal

PAYMENT = payment_entry(Payment("INV-0001", date(2024, 3, 10), eur(50)))


class JournalTests(unittest.TestCase):
    def test_entries_must_balance(self):
        with self.assertRaises(LedgerError):
            Entry(ISSUED, "Sale", (Leg(BANK, eur(2)), Leg(SALES, eur(-1))))

    def test_payment_reduces_receivables(self):
        journal = make_journal()
        journal.post(PAYMENT)
        self.assertEqual(journal.balances()[RECEIVABLES], eur(70))

    def test_closed_period(self):
        journal = make_journal()
        journal.close(date(2024, 3, 31))
        with self.assertRaises(LedgerError):
            journal.post(PAYMENT)

    def test_an_entry_matches_one_transaction(self):
        journal = make_journal()
        journal.post(PAYMENT)
        deposit = Transaction(date(2024, 3, 11), "Acme", eur(50))
        self.assertEqual(unmatched(journal, [deposit, deposit]), [deposit])
