"""The one family of errors. Each message is one line that names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class DaypackError(Exception):
    """Anything Daypack refuses or cannot do. The command line exits 2; HTTP answers `status`."""

    status = 400


class InputError(DaypackError, ValueError):
    """An argument or a file makes no sense as given."""


class RefusedError(DaypackError):
    """The visibility policy or a key's rights forbid it."""

    status = 403


class NotFoundError(DaypackError):
    """No such folder, file, symbol or corpus."""

    status = 404


class LimitError(DaypackError):
    """The input is past one of the limits in `daypack.limits`."""

    status = 413


class UnreadableError(DaypackError):
    """One file yields no text. The message is the reason that `status` lists."""

    status = 422


class UnavailableError(DaypackError):
    """A model, store, lock or provider cannot be had just now. Trying again may work."""

    status = 503


class DamagedError(UnavailableError):
    """The index cannot be read. It is derived data, so the remedy is to build it again."""


class ChangedError(UnavailableError):
    """A file changed while a caller with a fixed scope read it, so what was read may lie outside that scope."""


@contextmanager
def doing_without(notes: list[str], outcome: str) -> Iterator[None]:
    """Carry on past what cannot be had just now, such as a model, and note why. A damaged index is not passed over."""
    try:
        yield
    except DamagedError:
        raise
    except UnavailableError as error:
        notes.append(f"{outcome}: {error}")
