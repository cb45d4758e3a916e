"""Reading bank statements."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass
from datetime import date

from tallybook.errors import ParseError
from tallybook.money.amount import Money
from tallybook.parsing.amounts import parse_amount
from tallybook.parsing.dates import parse_date

COLUMNS = ("Date", "Description", "Amount")


@dataclass(frozen=True)
class Transaction:
    """One row of a statement. Withdrawals are negative."""

    day: date
    description: str
    amount: Money


def read_statement(text: str, code: str) -> list[Transaction]:
    """Read a CSV statement that has a header row."""
    reader = csv.DictReader(io.StringIO(text), restval="")
    missing = [name for name in COLUMNS if name not in (reader.fieldnames or ())]
    if missing:
        raise ParseError(f"missing columns: {', '.join(missing)}")
    return [
        Transaction(
            parse_date(row["Date"]),
            row["Description"].strip(),
            parse_amount(row["Amount"], code),
        )
        for row in reader
    ]
