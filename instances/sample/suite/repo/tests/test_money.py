import unittest
from datetime import date
from decimal import Decimal

from tallybook.errors import CurrencyError
from tallybook.money.allocation import allocate, split_evenly
from tallybook.money.amount import Money
from tallybook.money.exchange import ExchangeRates
from tallybook.money.formatting import format_accounting, format_money
from tallybook.money.rounding import round_to_step
from tests.factories import eur


class MoneyTests(unittest.TestCase):
    def test_ties_round_away_from_zero(self):
        self.assertEqual(eur("0.125").units, 13)
        self.assertEqual(eur("-0.125").units, -13)

    def test_cash_rounding(self):
        self.assertEqual(round_to_step(1998, 5), 2000)

    def test_currencies_do_not_mix(self):
        with self.assertRaises(CurrencyError):
            eur(1) + Money.of(1, "USD")

    def test_conversion_uses_the_latest_known_rate(self):
        rates = ExchangeRates()
        rates.add("EUR", "USD", date(2024, 1, 1), Decimal("1.1"))
        rates.add("EUR", "USD", date(2024, 2, 1), Decimal("1.2"))
        self.assertEqual(
            rates.convert(eur(10), "USD", date(2024, 1, 31)), Money.of(11, "USD")
        )

    def test_formatting(self):
        self.assertEqual(format_money(eur("-1234.5")), "-€1,234.50")
        self.assertEqual(format_accounting(eur("-1234.5")), "(€1,234.50)")


class AllocationTests(unittest.TestCase):
    def test_by_weight(self):
        self.assertEqual(allocate(eur(10), [3, 1]), [eur("7.50"), eur("2.50")])

    def test_leftover_goes_to_the_first_shares(self):
        self.assertEqual(
            split_evenly(eur(1), 3), [eur("0.34"), eur("0.33"), eur("0.33")]
        )

    def test_needs_weights(self):
        with self.assertRaises(ValueError):
            allocate(eur(1), [])
