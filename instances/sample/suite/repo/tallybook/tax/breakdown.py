"""Tax per rate, rounded once for each rate rather than once for each line."""

from __future__ import annotations

from collections.abc import Iterable

from tallybook.money.amount import Money
from tallybook.tax.calculation import Taxed, add_tax, extract_tax
from tallybook.tax.rates import TaxRate


def tax_by_rate(
    prices: Iterable[tuple[TaxRate, Money]], *, inclusive: bool
) -> dict[TaxRate, Taxed]:
    """Group prices by rate, then split each group into net and tax."""
    groups: dict[TaxRate, Money] = {}
    for rate, price in prices:
        groups[rate] = groups[rate] + price if rate in groups else price
    split = extract_tax if inclusive else add_tax
    return {rate: split(price, rate) for rate, price in groups.items()}
