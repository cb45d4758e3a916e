"""Tax rates."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class TaxRate:
    """A named percentage."""

    name: str
    percent: Decimal

    @property
    def fraction(self) -> Decimal:
        """The rate as a multiplier: 0.2 for 20%."""
        return self.percent / 100


EXEMPT = TaxRate("Exempt", Decimal(0))
REDUCED = TaxRate("Reduced", Decimal(5))
STANDARD = TaxRate("Standard", Decimal(20))
