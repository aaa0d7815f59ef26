"""Documents in a JSON Lines file, whole or already cut."""

import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec
import xxhash

from daypack import limits
from daypack.errors import DaypackError, InputError, LimitError, NotFoundError, RefusedError, UnreadableError
from daypack.indexers.sources import secrets
from daypack.indexers.sources.paths import clean_path, missing
from daypack.indexers.sources.source import Listing, Policy
from daypack.indexers.sources.stamps import TOO_LARGE, current_stamp, unreadable
from daypack.indexers.sources.visibility import EXCLUDED
from daypack.text.decoding import decode
from daypack.text.documents import Metadata, Raw, stored_size
from daypack.text.globs import path_filter

_SHAPE = 'each line is {"path", "text"} or {"path", "chunks": [...]}, with optional "metadata"'


class _Line(msgspec.Struct, frozen=True):
    path: str
    text: str | None = None
    chunks: tuple[str, ...] | None = None
    metadata: Metadata | None = None


class JsonLines:
    """Parsed once for each version of the file, and held in memory."""

    def __init__(self, file: Path, policy: Policy) -> None:
        self.name, self.key = file.stem, str(file)
        self._file, self._policy = file, policy
        self._lock = threading.Lock()
        self._version: str | None = None
        self._state: tuple[Listing, dict[str, Raw], dict[str, str]] = (Listing({}, {}), {}, {})

    def listing(self) -> Listing:
        return self._current()[0]

    def stamp(self, path: str) -> str | None:
        return self.listing().stamps.get(path)

    def raw(self, path: str) -> Raw:
        path = clean_path(path)
        _, documents, hidden = self._current()
        if path in documents:
            return documents[path]
        if hidden.get(path) == TOO_LARGE:
            raise UnreadableError(TOO_LARGE)
        raise RefusedError(f"{path!r} is {hidden[path]}") if path in hidden else missing(path)

    def close(self) -> None:
        pass

    def _current(self) -> tuple[Listing, dict[str, Raw], dict[str, str]]:
        with self._lock:
            version = current_stamp(self.key)
            if version is None:
                raise NotFoundError(f"the file {self.key} is gone; restore it")
            if version != self._version:
                self._load()
                self._version = version
            return self._state

    def _load(self) -> None:
        included, excluded = path_filter(self._policy.include or None), path_filter(self._policy.exclude or None)
        stamps, documents, hidden = {}, {}, {}
        for raw in self._documents():
            folder, _, name = f"/{raw.path}".rpartition("/")
            if (included and not included(raw.path)) or (excluded and excluded(raw.path)):
                hidden[raw.path] = EXCLUDED
            elif len(raw.data) > limits.FILE_BYTES:
                hidden[raw.path] = TOO_LARGE
            elif not self._policy.allow_secrets and secrets.is_secret(f"{folder}/", name):
                hidden[raw.path] = secrets.SECRET
            elif not self._policy.allow_secrets and secrets.holds_private_key(raw.data):
                hidden[raw.path] = secrets.PRIVATE_KEY
            else:
                digest = xxhash.xxh3_128(raw.data)
                digest.update(msgspec.json.encode([raw.chunks and [len(text) for text in raw.chunks], raw.metadata]))
                stamps[raw.path], documents[raw.path] = f"{len(raw.data)}:{digest.hexdigest()}", raw
        listing = Listing(stamps, {path: reason for path, reason in hidden.items() if reason != EXCLUDED})
        self._state = self._state[0] if listing == self._state[0] else listing, documents, hidden

    def _documents(self) -> Iterator[Raw]:
        try:
            if self._file.stat().st_size > limits.JSONL_BYTES:
                raise LimitError(f"{self._file.name} is over {limits.JSONL_BYTES // limits.MB} MB; split it")
            lines = decode(self._file.read_bytes()).split("\n")
        except OSError as error:
            raise InputError(f"{self.key} is {unreadable(error)}; check its permissions") from None
        except UnreadableError as error:
            raise InputError(f"{self.key} is not JSON Lines ({error}); {_SHAPE}") from None
        if len(lines) > limits.FILES and sum(map(bool, map(str.strip, lines))) > limits.FILES:
            raise LimitError(f"{self._file.name} has over {limits.FILES:,} documents; split it")
        decoder = msgspec.json.Decoder(_Line)
        first_seen: dict[str, int] = {}
        for number, line in enumerate(lines, 1):
            if not line or line.isspace():
                continue
            try:
                raw = _raw(decoder.decode(line))
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"{self._file.name} line {number}: {error}; {_SHAPE}") from None
            except DaypackError as error:
                raise InputError(f"{self._file.name} line {number}: {error}") from None
            if (first := first_seen.setdefault(raw.path, number)) != number:
                raise InputError(f"{self._file.name} lines {first} and {number} both have {raw.path!r}; rename one")
            yield raw


def _raw(line: _Line) -> Raw:
    path = clean_path(line.path)
    if not path:
        raise InputError(f"the path is empty; {_SHAPE}")
    if (line.text is None) == (line.chunks is None):
        raise InputError(f'{path!r} needs either "text" or "chunks"; {_SHAPE}')
    level: list[object] = [line.metadata]
    for _ in range(limits.NESTING + 1):
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        if not (level := [value for values in nested for value in values]):
            break
    else:
        raise LimitError(f"its metadata is nested over {limits.NESTING} levels deep; flatten it")
    # Raises for what cannot be stored.
    stored_size(line.metadata or {})
    text = "".join(line.chunks or ()) if line.text is None else line.text
    return Raw(path=path, data=text.encode(), metadata=line.metadata or {}, is_text=True, chunks=line.chunks)
