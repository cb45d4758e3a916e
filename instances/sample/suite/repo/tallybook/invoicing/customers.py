"""The parties that invoices are addressed to."""

from __future__ import annotations

from dataclasses import dataclass, field

from tallybook.dates.terms import Terms


@dataclass(frozen=True)
class Customer:
    """A customer and the terms agreed with them."""

    name: str
    address: tuple[str, ...] = ()
    terms: Terms = field(default_factory=Terms)

    @property
    def label(self) -> str:
        """The name and address, one part to a line."""
        return "\n".join((self.name, *self.address))
