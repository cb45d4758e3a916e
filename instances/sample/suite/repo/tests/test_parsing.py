import unittest
from datetime import date

from tallybook.errors import ParseError
from tallybook.parsing.amounts import parse_amount, parse_money
from tallybook.parsing.dates import parse_date
from tallybook.parsing.statements import Transaction, read_statement
from tests.factories import eur


class StatementTests(unittest.TestCase):
    def test_rows(self):
        rows = read_statement("Date,Description,Amount\n02/03/2024,Rent,-900\n", "EUR")
        self.assertEqual(rows, [Transaction(date(2024, 3, 2), "Rent", eur(-900))])

    def test_missing_column(self):
        with self.assertRaisesRegex(ParseError, "Amount"):
            read_statement("Date,Description\n", "EUR")

    def test_month_first_date(self):
        self.assertEqual(parse_date("02/03/2024", day_first=False), date(2024, 2, 3))


class AmountTests(unittest.TestCase):
    def test_symbol_and_grouping(self):
        self.assertEqual(parse_amount("-€1,234.50", "EUR"), eur("-1234.50"))

    def test_trailing_code(self):
        self.assertEqual(parse_money("12.50 EUR"), eur("12.50"))

    def test_misplaced_comma(self):
        with self.assertRaises(ParseError):
            parse_amount("12,50", "EUR")
