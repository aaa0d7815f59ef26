"""What a remote caller is told, and what is logged, when a call fails."""

import logging
import traceback

from daypack.errors import DaypackError

log = logging.getLogger("daypack")

# More than this could only be a caller's own argument, quoted back.
_MOST_CHARS = 2_000


def explain(error: Exception) -> tuple[int, str]:
    """An HTTP status and one line."""
    if isinstance(error, DaypackError):
        return error.status, " ".join(str(error)[:_MOST_CHARS].splitlines()).encode(errors="backslashreplace").decode()
    # An error's message may quote a query or a document, so only its type and place are logged.
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    if isinstance(error, OSError) and error.strerror:
        return 503, f"the server's system says: {error.strerror}; its operator should check space and permissions"
    return 500, f"internal error ({type(error).__name__}); the server's log says where"
