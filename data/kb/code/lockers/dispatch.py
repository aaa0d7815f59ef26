"""What the dispatcher does after each attempt to deliver a webhook."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum

# The pause after the first failure, the second, and so on. About two days in all.
RETRY_DELAYS = [timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 720, 1440)]
GONE = 410


class Outcome(Enum):
    DELIVERED = "delivered"
    RETRY = "retry"
    ABANDONED = "abandoned"
    ENDPOINT_DISABLED = "endpoint disabled"


@dataclass(frozen=True)
class NextStep:
    outcome: Outcome
    at: datetime | None = None


def after_attempt(status: int | None, earlier_failures: int, now: datetime) -> NextStep:
    """Decide from the merchant's HTTP status, which is None after a timeout or a refused connection.

    Client errors are retried too: most come from a bad deploy that the merchant soon reverts.
    """
    if status is not None and 200 <= status < 300:
        return NextStep(Outcome.DELIVERED)
    if status == GONE:
        return NextStep(Outcome.ENDPOINT_DISABLED)
    if earlier_failures >= len(RETRY_DELAYS):
        return NextStep(Outcome.ABANDONED)
    return NextStep(Outcome.RETRY, now + RETRY_DELAYS[earlier_failures])
