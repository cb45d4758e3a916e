"""Arithmetic on calendar months."""

from calendar import monthrange
from datetime import date


def end_of_month(day: date) -> date:
    """The last day of the month that the day falls in."""
    return day.replace(day=monthrange(day.year, day.month)[1])


def add_months(day: date, count: int) -> date:
    """Move by whole months, stopping at the end of a shorter month."""
    years, month = divmod(day.month + count, 12)
    last = end_of_month(date(day.year + years, month, 1))
    return last.replace(day=min(day.day, last.day))


def months_between(start: date, end: date) -> int:
    """The number of month boundaries crossed from start to end."""
    return (end.year - start.year) * 12 + end.month - start.month
