import unittest
from datetime import date

from tallybook.dates.months import add_months, months_between
from tallybook.dates.periods import Period, fiscal_year, quarter
from tallybook.dates.terms import Terms
from tallybook.dates.workdays import BusinessCalendar


class MonthTests(unittest.TestCase):
    def test_shorter_month(self):
        self.assertEqual(add_months(date(2024, 1, 31), 1), date(2024, 2, 29))

    def test_into_the_next_year(self):
        self.assertEqual(add_months(date(2024, 11, 5), 3), date(2025, 2, 5))

    def test_months_between(self):
        self.assertEqual(months_between(date(2023, 11, 30), date(2024, 2, 1)), 3)


class PeriodTests(unittest.TestCase):
    def test_quarter(self):
        self.assertEqual(quarter(2024, 2), Period(date(2024, 4, 1), date(2024, 6, 30)))

    def test_fiscal_year(self):
        self.assertEqual(fiscal_year(date(2024, 2, 1), 4).end, date(2024, 3, 31))


class CalendarTests(unittest.TestCase):
    def test_count(self):
        self.assertEqual(
            BusinessCalendar().count(date(2024, 3, 1), date(2024, 3, 8)), 5
        )

    def test_terms_from_month_end(self):
        terms = Terms(10, from_month_end=True)
        self.assertEqual(terms.due_date(date(2024, 2, 3)), date(2024, 3, 10))

    def test_weekend_then_holiday(self):
        calendar = BusinessCalendar(frozenset({date(2024, 5, 6)}))
        self.assertEqual(calendar.roll_forward(date(2024, 5, 4)), date(2024, 5, 7))
