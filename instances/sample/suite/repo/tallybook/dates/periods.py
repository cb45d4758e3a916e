"""Reporting periods."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

from tallybook.dates.months import end_of_month


@dataclass(frozen=True)
class Period:
    """A run of days that includes both ends."""

    start: date
    end: date

    def __contains__(self, day: date) -> bool:
        return self.start <= day <= self.end


def quarter(year: int, number: int) -> Period:
    """A calendar quarter, numbered from 1."""
    last_month = date(year, 3 * number, 1)
    return Period(date(year, last_month.month - 2, 1), end_of_month(last_month))


def fiscal_year(day: date, first_month: int = 1) -> Period:
    """The fiscal year that contains the day."""
    year = day.year if day.month >= first_month else day.year - 1
    following = date(year + 1, first_month, 1)
    return Period(date(year, first_month, 1), following - timedelta(days=1))
