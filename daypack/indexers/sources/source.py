"""What every kind of source offers: a folder, a JSON Lines file, or several sources under one root."""

from typing import Protocol

from msgspec import Struct

from daypack.text.documents import Raw


class Policy(Struct, frozen=True, kw_only=True):
    """How the user narrowed or widened what tools may see. A corpus or a remote caller cannot set this."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    allow_ignored: bool = False
    allow_secrets: bool = False
    allow_outside_links: bool = False
    # Index a home folder or the file system's root all the same.
    force: bool = False


class Listing(Struct, frozen=True):
    """The visible files at one moment."""

    # Path to stamp. A file's stamp changes whenever its content may have.
    stamps: dict[str, str]
    # Path to reason, for what is there but cannot be shown (too large, a pipe, a secret, a link that leaves the root).
    skipped: dict[str, str]
    # Files that another machine is known to have, and has yet to index.
    awaited: int = 0


class Source(Protocol):
    """Safe to call from several threads."""

    # A short name for people, such as the folder's.
    name: str
    # The same for the same place, in every process. It holds no credentials.
    key: str

    def listing(self) -> Listing:
        """The files as they are now. While nothing changes, this is the very same object."""

    def stamp(self, path: str) -> str | None:
        """One file's stamp as it is now, or None if it is gone."""

    def raw(self, path: str) -> Raw:
        """One file, if the policy shows it. Raises NotFoundError, RefusedError or UnreadableError."""

    def close(self) -> None: ...
