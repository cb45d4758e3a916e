"""Turning documents into journal entries."""

from tallybook.invoicing.invoice import Invoice
from tallybook.invoicing.payments import Payment
from tallybook.ledger.accounts import BANK, RECEIVABLES, SALES, TAX_PAYABLE
from tallybook.ledger.entries import Entry, Leg


def invoice_entry(invoice: Invoice) -> Entry:
    """Recognise a sale, or reverse one if given a credit note."""
    legs = [Leg(RECEIVABLES, invoice.total), Leg(SALES, -invoice.net)]
    if invoice.tax.units:
        legs.append(Leg(TAX_PAYABLE, -invoice.tax))
    return Entry(invoice.issued, f"Invoice {invoice.number}", tuple(legs))


def payment_entry(payment: Payment) -> Entry:
    """Move a payment from receivables to the bank."""
    legs = (Leg(BANK, payment.amount), Leg(RECEIVABLES, -payment.amount))
    return Entry(payment.received, f"Payment of {payment.invoice_number}", legs)
