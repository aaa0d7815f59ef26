"""The contexts that were paid for, as plain files that outlive any index.

    contexts/SOURCE/model               the model last asked for
    contexts/SOURCE/PATH.jsonl          one document's contexts and versions, only ever appended to
    contexts/versions/VERSION/SOURCE-PATH   says that this document once had exactly that content

A context outlives edits to other chunks of its own document. It reaches another path or source only where the whole
document is the same, because two contracts from one template share chunks and must not share what is said of them.
"""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import xxhash
from msgspec import DecodeError, Struct, json

from daypack.disk import locked, unusable, write_atomically
from daypack.text.documents import Chunk


class _Line(Struct, frozen=True, omit_defaults=True):
    version: str = ""
    model: str = ""
    chunk: str = ""
    context: str = ""


class ContextCache:
    """One source's share. Safe to use from several threads and processes."""

    def __init__(self, home: Path, source_key: str) -> None:
        self._folder = home / "contexts" / _hashed(source_key)
        self._choice = self._folder / "model"

    def model(self) -> str | None:
        """None where contexts were never asked for, and "" where they were turned off."""
        try:
            return self._choice.read_text("utf-8", "replace")
        except OSError:
            return None

    def choose(self, model: str) -> None:
        with _writing():
            write_atomically(self._choice, model.encode())

    def chosen_at(self) -> int | None:
        """Changes with every run that may have written contexts."""
        try:
            return self._choice.stat().st_mtime_ns
        except OSError:
            return None

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Two runs at once would both pay for every chunk."""
        with ExitStack() as stack:
            with _writing():
                self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._folder.mkdir(exist_ok=True)
                stack.enter_context(locked(self._folder / "lock", "writing this corpus's contexts", seconds=0))
            yield

    def document(self, path: str, model: str, keys: Sequence[str]) -> DocumentContexts:
        return DocumentContexts(self._log(path), model, keys)

    def forget(self, path: str) -> None:
        """Delete all that any model wrote for any version of one document."""
        with _writing():
            _delete(self._log(path))

    def forget_all(self) -> None:
        with _writing():
            for log in self._folder.glob("*.jsonl"):
                _delete(log)
            with suppress(FileNotFoundError):
                shutil.rmtree(self._folder)

    def _log(self, path: str) -> Path:
        return self._folder / f"{_hashed(path)}.jsonl"


class DocumentContexts:
    """What one model wrote that applies to one version of a document. Making one writes nothing."""

    def __init__(self, log: Path, model: str, keys: Sequence[str]) -> None:
        self._log, self._model = log, model
        self.version = _hashed(*keys)
        self._marker = _marker(log, self.version)
        own = self._read(log)
        self.known = {key: own[key] for key in keys if key in own}
        self._borrowed: dict[str, str] = {}
        missing = set(keys) - self.known.keys()
        for twin in self._twins() if missing else ():
            self._borrowed |= {key: context for key, context in self._read(twin).items() if key in missing}
            if not (missing := missing - self._borrowed.keys()):
                break
        self.known |= self._borrowed

    def _read(self, log: Path) -> dict[str, str]:
        return {line.chunk: line.context for line in _lines(log) if line.model == self._model}

    def _twins(self) -> list[Path]:
        try:
            names = sorted(os.listdir(self._marker.parent))
        except OSError:
            return []
        return [self._log.parents[1] / f"{name.replace('-', '/')}.jsonl" for name in names]

    def keep(self, written: Mapping[str, str]) -> None:
        """Save new contexts, and copy those borrowed from a twin, which may be deleted or edited later."""
        self.known |= written
        new, self._borrowed = {**self._borrowed, **written}, {}
        lines = [_Line(model=self._model, chunk=key, context=context) for key, context in new.items()]
        if unmarked := self.known and not self._marker.exists():
            lines.append(_Line(version=self.version))
        with _writing():
            if lines:
                with open(self._log, "ab", buffering=0) as log:
                    # The leading line end closes whatever a crash left unfinished.
                    log.write(b"\n" + b"\n".join(map(json.encode, lines)))
            if unmarked:
                self._marker.parent.mkdir(parents=True, exist_ok=True)
                self._marker.touch()


def chunk_key(path: str, chunk: Chunk) -> str:
    """The same for the same text under the same title and headings, wherever it lies and whatever its context."""
    return _hashed(chunk.prefix.removeprefix(path).partition("\n")[0], chunk.text.strip())


def _hashed(*texts: str) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(texts).encode())


def _marker(log: Path, version: str) -> Path:
    return log.parents[1] / "versions" / version / f"{log.parent.name}-{log.stem}"


def _lines(log: Path) -> Iterator[_Line]:
    """A damaged line costs its one context."""
    try:
        data = log.read_bytes()
    except OSError:
        return
    for line in data.split(b"\n"):
        with suppress(DecodeError, UnicodeError):
            yield json.decode(line, type=_Line)


def _delete(log: Path) -> None:
    for marker in [_marker(log, line.version) for line in _lines(log) if line.version]:
        marker.unlink(missing_ok=True)
        with suppress(OSError):
            marker.parent.rmdir()
    log.unlink(missing_ok=True)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unusable("the cache of contexts", error) from error
