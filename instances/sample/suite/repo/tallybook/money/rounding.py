"""Commercial rounding."""

from decimal import ROUND_HALF_UP, Decimal


def round_half_up(value: Decimal) -> int:
    """Round to an integer, with ties going away from zero."""
    return int(value.to_integral_value(ROUND_HALF_UP))


def round_to_step(units: int, step: int) -> int:
    """Round minor units to the smallest coin in circulation."""
    if step < 1:
        raise ValueError("step must be positive")
    return round_half_up(Decimal(units) / step) * step


def to_units(value: Decimal, places: int) -> int:
    """Turn a decimal value into a whole number of minor units."""
    return round_half_up(value.scaleb(places))
