"""Business-day calendars."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class BusinessCalendar:
    """Weekend days (Monday is 0) and public holidays."""

    holidays: frozenset[date] = frozenset()
    weekend: frozenset[int] = frozenset({5, 6})

    def is_open(self, day: date) -> bool:
        """Whether the day is a business day."""
        return day.weekday() not in self.weekend and day not in self.holidays

    def roll_forward(self, day: date) -> date:
        """The first business day on or after the day."""
        while day.weekday() in self.weekend:
            day += ONE_DAY
        while day in self.holidays:
            day += ONE_DAY
        return day

    def count(self, start: date, end: date) -> int:
        """The number of business days from start up to, but excluding, end."""
        days = (start + ONE_DAY * offset for offset in range((end - start).days))
        return sum(self.is_open(day) for day in days)
