"""Invoice lines."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from tallybook.errors import InvoiceError
from tallybook.money.amount import Money
from tallybook.tax.rates import EXEMPT, TaxRate


@dataclass(frozen=True)
class Line:
    """A quantity of one thing at one price."""

    description: str
    quantity: Decimal
    unit_price: Money
    rate: TaxRate = EXEMPT
    discount_percent: Decimal = Decimal(0)

    def __post_init__(self) -> None:
        if not 0 <= self.discount_percent <= 100:
            raise InvoiceError("a discount must be between 0 and 100 percent")

    @property
    def amount(self) -> Money:
        """The price of the whole quantity, after any discount."""
        return self.unit_price * (self.quantity * (1 - self.discount_percent / 100))

    def negated(self) -> Line:
        """The line that cancels this one."""
        return Line(self.description, -self.quantity, self.unit_price, self.rate)
