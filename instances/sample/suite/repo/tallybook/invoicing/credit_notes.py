"""Credit notes: invoices with negative quantities."""

from datetime import date

from tallybook.errors import InvoiceError
from tallybook.invoicing.invoice import Invoice


def is_credit_note(document: Invoice) -> bool:
    """Whether the document leaves the customer owing less."""
    return document.total.units < 0


def credit_in_full(invoice: Invoice, number: str, issued: date) -> Invoice:
    """Issue the credit note that cancels an invoice."""
    if is_credit_note(invoice):
        raise InvoiceError(f"{invoice.number} is already a credit note")
    if issued < invoice.issued:
        raise InvoiceError("a credit note cannot predate its invoice")
    lines = tuple(line.negated() for line in invoice.lines)
    return Invoice(number, invoice.customer, issued, lines)
