"""The small files in which a server keeps its keys and the names of its corpora. Every replica reads them afresh."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import DecodeError, Struct, json

from daypack.disk import locked, write_atomically
from daypack.errors import UnavailableError
from daypack.text.decoding import json_text


class Versioned(Struct, frozen=True, kw_only=True):
    format: int = 1


class RecordFile[Record: Versioned]:
    def __init__(self, path: Path, kind: type[Record]) -> None:
        self._path, self._kind = path, kind
        self._last: tuple[bytes, Record] | None = None

    def read(self) -> Record | None:
        """None where it was never written. It is users' data, so a damaged one is never taken for an empty one."""
        try:
            data, last = self._path.read_bytes(), self._last
        except FileNotFoundError:
            return None
        if last is None or last[0] != data:
            try:
                text = json_text(data)
                if json.decode(text, type=Versioned) != Versioned():
                    raise UnavailableError(f"{self._path.name} was written by a newer Daypack; upgrade this one")
                last = self._last = data, json.decode(text, type=self._kind)
            except DecodeError, UnicodeError:
                raise UnavailableError(f"{self._path.name} in DAYPACK_HOME is damaged; restore it") from None
        return last[1]

    @contextmanager
    def editing(self) -> Iterator[Record]:
        """The record as it is. No other process writes it until the block ends."""
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self._path.with_suffix(".lock"), f"writing {self._path.name}"):
            yield self.read() or self._kind()

    def write(self, record: Record) -> None:
        write_atomically(self._path, json.format(json.encode(record)) + b"\n")
