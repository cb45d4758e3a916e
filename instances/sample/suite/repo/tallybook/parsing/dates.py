"""Reading dates from text."""

import re
from datetime import date

from tallybook.errors import ParseError

_LOCAL = re.compile(r"(\d{1,2})[./](\d{1,2})[./](\d{4})")


def parse_date(text: str, *, day_first: bool = True) -> date:
    """Read an ISO date, or a local one written with slashes or dots."""
    match = _LOCAL.fullmatch(text.strip())
    try:
        if match is None:
            return date.fromisoformat(text.strip())
        first, second, year = map(int, match.groups())
        return date(year, second, first) if day_first else date(year, first, second)
    except ValueError as error:
        raise ParseError(f"not a date: {text!r}") from error
