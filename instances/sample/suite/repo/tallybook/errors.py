"""The exceptions that the library raises."""


class TallybookError(Exception):
    """Base class of every error below."""


class CurrencyError(TallybookError):
    """A currency is unknown, or two different ones were mixed."""


class ParseError(TallybookError):
    """Text could not be understood."""


class LedgerError(TallybookError):
    """An operation would leave the books inconsistent."""


class InvoiceError(TallybookError):
    """An invoice or a payment is not valid."""
