"""A folder of plain text files that holds whatever leaves the window. It is an ordinary corpus."""

import hashlib
import os
from pathlib import Path

from daypack.disk import write_atomically
from daypack.errors import UnavailableError
from daypack.indexers.sources.secrets import without_private_keys
from daypack.window.escapes import escaped_strings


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
        # A NUL would make a corpus skip the file as binary, and a key would make it hide the file.
        self.write(path.removeprefix(self.prefix), without_private_keys(text).replace("\0", "\ufffd"))
        return path

    def write(self, name: str, text: str) -> None:
        try:
            if not (self.folder / name).exists():
                write_atomically(self.folder / name, text.encode())
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> UnavailableError:
        return UnavailableError(f"cannot write to the archive ({error.strerror}); choose a folder that can be written")
