"""Payment terms."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta

from tallybook.dates.months import end_of_month
from tallybook.dates.workdays import BusinessCalendar


@dataclass(frozen=True)
class Terms:
    """How long a customer has to pay."""

    days: int = 30
    from_month_end: bool = False
    calendar: BusinessCalendar | None = None

    def due_date(self, issued: date) -> date:
        """The last day for paying an invoice issued on the given day."""
        start = end_of_month(issued) if self.from_month_end else issued
        due = start + timedelta(days=self.days)
        return self.calendar.roll_forward(due) if self.calendar else due
