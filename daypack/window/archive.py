"""A folder of plain text files that holds whatever leaves the window. It is an ordinary corpus."""

import hashlib
import os
import re
from pathlib import Path

from daypack.disk import write_atomically
from daypack.errors import UnavailableError
from daypack.window.escapes import escaped_strings

_BOUNDARY = r"(?:-{4,5} ?(?:BEGIN|END) [A-Z0-9 ]{0,40})?PRIVATE KEY(?: BLOCK)?(?:-----| ----)"
# Between a key's lines there may be headers, line numbers, quotes or comment marks.
_GAP = r"(?:(?!-----).){0,300}?"
# All that makes a corpus hide a file, through the key's last line. Backslashes are for a key in a string of JSON.
_PRIVATE_KEY = re.compile(
    rf"{_BOUNDARY}(?:{_GAP}[A-Za-z0-9+/=\\]{{60,}}+)++(?:{_GAP}(?=-+ ?END){_BOUNDARY}|\r?\n[A-Za-z0-9+/=]++)?",
    re.DOTALL,
)
# Its dashes keep an earlier mention of a key from being read together with what follows.
_NO_KEY = "----- private key removed -----"


class Archive:
    def __init__(self, folder: str | os.PathLike[str], prefix: str = "") -> None:
        """`prefix` is what the agent's tools put before these files' paths: "archive/" in a joined corpus."""
        self.folder, self.prefix = Path(folder).expanduser().absolute(), prefix
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._failure(error) from None

    def path(self, kind: str, text: str) -> str:
        """The path by which the agent reads `text`. It depends on the content alone, so writers never conflict."""
        return f"{self.prefix}{kind}/{hashlib.sha256(text.encode()).hexdigest()[:16]}.txt"

    def keep(self, kind: str, text: str) -> str:
        path = self.path(kind, text)
        if strings := escaped_strings(text):
            text = "\n\n".join([text, "[The escaped strings above, decoded]", *strings])
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub(_NO_KEY, text)
        # A NUL would make a corpus skip the file as binary.
        self.write(path.removeprefix(self.prefix), text.replace("\0", "\ufffd"))
        return path

    def write(self, name: str, text: str) -> None:
        try:
            if not (self.folder / name).exists():
                write_atomically(self.folder / name, text.encode())
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> UnavailableError:
        return UnavailableError(f"cannot write to the archive ({error.strerror}); choose a folder that can be written")
