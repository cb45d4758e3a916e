"""Invoices as plain text."""

from tallybook.invoicing.credit_notes import is_credit_note
from tallybook.invoicing.invoice import Invoice
from tallybook.money.formatting import format_money
from tallybook.reports.tables import render_table


def render_invoice(invoice: Invoice) -> str:
    """Lay out the heading, address, lines and totals."""
    title = "Credit note" if is_credit_note(invoice) else "Invoice"
    heading = f"{title} {invoice.number}\nIssued {invoice.issued}, due {invoice.due}"
    rows = [
        (line.description, str(line.quantity), format_money(line.amount))
        for line in invoice.lines
    ]
    totals = {"Net": invoice.net, "Tax": invoice.tax, "Total": invoice.total}
    rows += [(label, "", format_money(amount)) for label, amount in totals.items()]
    sections = (heading, invoice.customer.label, render_table(rows))
    return "\n\n".join(sections)
