"""The default store: one folder that several processes open at once, and that any of them may rebuild."""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from daypack.disk import exists, locked, write_atomically
from daypack.store.local import LocalStore, Parts, translated


class EmbeddedStore(LocalStore):
    def __init__(self, folder: Path, embedder: str, version: int) -> None:
        super().__init__()
        self.folder, self._embedder = folder, embedder
        # It names the build in use, and is written last, so a half-made or half-deleted build is never opened.
        self._pointer = folder / f"format-{version}"
        self._build = b""

    def _exclusive(self) -> AbstractContextManager[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return locked(self.folder / "lock", "writing this index")

    def _named_build(self) -> bytes:
        try:
            with open(self._pointer, "rb", buffering=0) as pointer:
                return pointer.read()
        except FileNotFoundError:
            return b""

    def _connect(self) -> Parts:
        """Another process may have replaced the build since the last call."""
        if not (build := self._named_build()):
            with self._exclusive():
                build = self._named_build() or self._start_afresh()
        with self._lock:
            if build != self._build or self._open is None:
                self._build, self._open = build, None
                if not (build.isalnum() and exists(self.folder / build.decode() / "tables.sqlite")):
                    raise ValueError("files are missing")
                self._open = Parts(self.folder / build.decode(), self._embedder)
            return self._open

    def _start_afresh(self) -> bytes:
        from secrets import token_hex

        for old in self.folder.glob("format-*"):
            old.unlink()
        for old in self.folder.glob("*/"):
            shutil.rmtree(old, ignore_errors=True)
        build = self.folder / token_hex(6)
        build.mkdir()
        Parts(build, self._embedder, create=True, erasable=self.current_stamp is not None).tables.close()
        write_atomically(self._pointer, build.name.encode())
        return build.name.encode()

    @translated
    def reset(self) -> None:
        with self._exclusive():
            # Several processes meet the same damage; only the first starts afresh.
            if self._named_build() == self._build:
                self._start_afresh()
        self._open = None
