"""One file as a source."""

from pathlib import Path

from daypack import limits
from daypack.errors import RefusedError
from daypack.indexers.sources import secrets
from daypack.indexers.sources.paths import clean_path, missing
from daypack.indexers.sources.source import Listing, Policy
from daypack.indexers.sources.stamps import TOO_LARGE, current_stamp, read_file, size_in
from daypack.text.documents import Raw


class SingleFile:
    """The user named the file, so ignore rules do not apply to it. A secret still needs its option."""

    def __init__(self, file: Path, policy: Policy) -> None:
        self.name, self.key = file.name, str(file)
        self._allow_secrets = policy.allow_secrets
        self._listing = Listing({}, {})
        if not policy.allow_secrets and secrets.is_secret(f"{file.parent.as_posix()}/", file.name):
            raise RefusedError(f"{file.name!r} is {secrets.SECRET}")

    def listing(self) -> Listing:
        stamp = current_stamp(self.key)
        if stamp and (size_in(stamp) or 0) > limits.FILE_BYTES:
            listing = Listing({}, {self.name: TOO_LARGE})
        else:
            listing = Listing({self.name: stamp} if stamp else {}, {})
        if listing != self._listing:
            self._listing = listing
        return self._listing

    def stamp(self, path: str) -> str | None:
        return current_stamp(self.key) if path == self.name else None

    def raw(self, path: str) -> Raw:
        if self.stamp(clean_path(path)) is None:
            raise missing(path)
        data, status = read_file(self.key)
        if not self._allow_secrets and secrets.holds_private_key(data):
            raise RefusedError(f"{self.name!r} is {secrets.PRIVATE_KEY}")
        return Raw(path=self.name, data=data, modified=status.st_mtime, allow_secrets=self._allow_secrets)

    def close(self) -> None:
        pass
