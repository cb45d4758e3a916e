"""Splitting prices into net and tax."""

from dataclasses import dataclass

from tallybook.money.amount import Money
from tallybook.money.rounding import round_half_up
from tallybook.tax.rates import TaxRate


@dataclass(frozen=True)
class Taxed:
    """A net amount and the tax on it."""

    net: Money
    tax: Money


def add_tax(net: Money, rate: TaxRate) -> Taxed:
    """Work out the tax on a price that excludes it."""
    return Taxed(net, net * rate.fraction)


def extract_tax(gross: Money, rate: TaxRate) -> Taxed:
    """Work out the tax within a price that includes it."""
    net = Money(round_half_up(gross.units / (1 + rate.fraction)), gross.currency)
    return Taxed(net, gross - net)
