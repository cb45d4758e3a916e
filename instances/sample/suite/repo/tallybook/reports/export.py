"""The journal as CSV, for other accounting software."""

import csv
import io

from tallybook.ledger.journal import Journal

HEADER = ("Date", "Memo", "Account", "Amount", "Currency")


def export_journal(journal: Journal) -> str:
    """Write one row for each leg, oldest entry first."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(HEADER)
    code = journal.currency.code
    for entry in sorted(journal.entries, key=lambda item: item.day):
        for leg in entry.legs:
            amount = f"{leg.amount.value:.2f}"
            writer.writerow((entry.day, entry.memo, leg.account.code, amount, code))
    return output.getvalue()
