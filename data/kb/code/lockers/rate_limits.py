"""The gateway's limit on requests from one merchant."""

from dataclasses import dataclass
from math import ceil

REQUESTS_A_SECOND = 50
BURST = 200


@dataclass
class TokenBucket:
    """Refills steadily and holds at most one burst. `now` comes from a monotonic clock."""

    tokens: float = BURST
    updated_at: float = 0.0

    def take(self, now: float, cost: int = 1) -> bool:
        """Spend `cost` tokens if they are there. A refused request costs nothing."""
        self.tokens = min(BURST, self.tokens + (now - self.updated_at) * REQUESTS_A_SECOND)
        self.updated_at = now
        if self.tokens < cost:
            return False
        self.tokens -= cost
        return True

    def retry_after_seconds(self, cost: int = 1) -> int:
        """The value of the Retry-After header, which allows whole seconds only."""
        return max(1, ceil((cost - self.tokens) / REQUESTS_A_SECOND))
