"""Storage fees and deadlines."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from math import ceil

FREE_PERIOD = timedelta(days=3)
DAILY_FEE_CENTS = 150

Outage = tuple[datetime, datetime]


def downtime(outages: Iterable[Outage], start: datetime, end: datetime) -> timedelta:
    """How much of the period the station was out of action. Overlapping outages count once."""
    total, counted_until = timedelta(), start
    for began, ended in sorted(outages):
        began, ended = max(began, counted_until), min(ended, end)
        if ended > began:
            total += ended - began
            counted_until = ended
    return total


def storage_fee_cents(
    stored_at: datetime, now: datetime, outages: Iterable[Outage] = (), medicine: bool = False
) -> int:
    """What the recipient owes at pickup. A day that has begun is charged in full."""
    if medicine:
        return 0
    chargeable = now - stored_at - downtime(outages, stored_at, now) - FREE_PERIOD
    return max(0, ceil(chargeable / timedelta(days=1))) * DAILY_FEE_CENTS


def next_reminder_time(due: datetime) -> datetime:
    """Put off a reminder that falls in the night until 08:00. `due` is in the station's time zone."""
    morning = due.replace(hour=8, minute=0, second=0, microsecond=0)
    if due.hour >= 21:
        return morning + timedelta(days=1)
    return max(due, morning)
