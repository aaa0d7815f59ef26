"""Pickup codes that a station can check without a network."""

import hashlib
import hmac
from dataclasses import dataclass, field

DIGITS = 6
MAX_FAILURES = 5
FAILURE_WINDOW_SECONDS = 10 * 60
LOCKOUT_SECONDS = 15 * 60


def derive_code(station_key: bytes, parcel_id: str, counter: int) -> str:
    """The code for one parcel. Raising `counter` issues a new code and cancels the old one."""
    digest = hmac.digest(station_key, f"{parcel_id}:{counter}".encode(), hashlib.sha256)
    number = int.from_bytes(digest[:8], "big") % 10**DIGITS
    return str(number).zfill(DIGITS)


def code_matches(typed: str, station_key: bytes, parcel_id: str, counter: int) -> bool:
    """Compare in constant time, ignoring the spaces that people copy from a text message."""
    expected = derive_code(station_key, parcel_id, counter)
    return hmac.compare_digest(typed.replace(" ", "").encode(), expected.encode())


@dataclass
class Lockout:
    """Slows down guessing at the keypad."""

    failures: list[float] = field(default_factory=list)
    locked_until: float = 0.0

    def is_locked(self, now: float) -> bool:
        return now < self.locked_until

    def record_failure(self, now: float) -> None:
        """Block entry once too many wrong codes fall inside the window."""
        self.failures = [moment for moment in self.failures if now - moment < FAILURE_WINDOW_SECONDS]
        self.failures.append(now)
        if len(self.failures) >= MAX_FAILURES:
            self.locked_until = now + LOCKOUT_SECONDS
            self.failures.clear()

    def record_success(self) -> None:
        self.failures.clear()
