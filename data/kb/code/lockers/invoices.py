"""Invoice lines, in whole cents."""

from collections import Counter
from collections.abc import Iterable

PRICE_CENTS = {"S": 90, "M": 120, "L": 180}
# A parcel past this many in the month gets this percentage off. Highest first.
DISCOUNT_TIERS = [(100_000, 20), (10_000, 10), (0, 0)]
UNUSED_RESERVATION_CENTS = 20


def parcel_charges(sizes: Iterable[str]) -> int:
    """The month's charge for stored parcels, given in the order that they were stored."""
    lines: Counter[tuple[str, int]] = Counter()
    for earlier, size in enumerate(sizes):
        percent = next(percent for threshold, percent in DISCOUNT_TIERS if earlier >= threshold)
        lines[size, percent] += 1
    # Rounding down, once a line, favours the merchant.
    return sum(count * PRICE_CENTS[size] * (100 - percent) // 100 for (size, percent), count in lines.items())


def unused_reservation_charges(reserved: int, stored: int) -> int:
    """A fifth of the reservations may go unused for free."""
    return max(0, reserved - stored - reserved // 5) * UNUSED_RESERVATION_CENTS


def service_credit(invoice_cents: int, availability: float) -> int:
    if availability < 0.99:
        return invoice_cents // 4
    return invoice_cents // 10 if availability < 0.999 else 0
