"""Notes that outlast a conversation: the backend of Anthropic's memory tool, as plain files."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import msgspec
from msgspec import Meta, Struct

from daypack import limits
from daypack.disk import locked, sync_folder, write_atomically
from daypack.errors import (
    DaypackError,
    InputError,
    LimitError,
    NotFoundError,
    RefusedError,
    UnavailableError,
    UnreadableError,
)
from daypack.settings import Settings
from daypack.text.decoding import decode
from daypack.tools.tool import parse_arguments

ROOT = "/memories"
DESCRIPTION = (
    "Notes that last between conversations, as files under /memories. `recall` with a query returns what is relevant; "
    "`view` shows a folder or file; create, str_replace, insert, delete and rename edit them."
)
# Claude is trained on views that stop here.
_VIEW_CHARS = 16_000
# Each file or folder counts as at least this much, so that empty ones cannot fill a disk.
_ENTRY_BYTES = 4_096
_SCOPE = re.compile(r"\w[\w.@-]{0,99}")
_UNSAFE = re.compile(r"[\x00-\x1f\\:\ud800-\udfff]")


class MemoryCommand(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The memory tool's arguments, by Anthropic's names, and `recall`."""

    command: Literal["view", "create", "str_replace", "insert", "delete", "rename", "recall"]
    path: str | None = None
    view_range: Annotated[list[int], Meta(min_length=2, max_length=2)] | None = None
    file_text: str | None = None
    old_str: str | None = None
    new_str: str = ""
    insert_line: int | None = None
    insert_text: str | None = None
    old_path: str | None = None
    new_path: str | None = None
    query: str | None = None


# The arguments of each command, in its method's order. Only `view_range` may be left out.
_ARGUMENTS = {
    "view": ("path", "view_range"),
    "create": ("path", "file_text"),
    "str_replace": ("path", "old_str", "new_str"),
    "insert": ("path", "insert_line", "insert_text"),
    "delete": ("path",),
    "rename": ("old_path", "new_path"),
    "recall": ("query",),
}


class Memory:
    """The notes of one user or project. Any number of threads and processes may share them."""

    def __init__(self, scope: str = "default", folder: str | os.PathLike[str] | None = None) -> None:
        """Notes are kept in `folder`/`scope`. The folder defaults to `memory` in Daypack's home."""
        if not _SCOPE.fullmatch(scope):
            raise InputError(f"{scope[:100]!r} cannot name a memory; use letters, digits and . _ @ -")
        self.folder = Path(folder or Settings.load().home / "memory").expanduser().resolve() / scope

    def call(self, arguments: Mapping[str, Any]) -> str:
        """Run one call of the tool, given the model's input."""
        given = msgspec.structs.asdict(parse_arguments("window memory", MemoryCommand, arguments))
        names = _ARGUMENTS[given["command"]]
        if missing := [name for name in names if given[name] is None and name != "view_range"]:
            raise InputError(f"{given['command']} needs `{missing[0]}`; it takes {', '.join(names)}")
        reply: str = getattr(self, given["command"])(*(given[name] for name in names))
        return reply

    def for_anthropic(self) -> Any:
        """This memory as a tool for the SDK's `client.beta.messages.tool_runner`."""
        from anthropic.lib.tools import ToolError
        from anthropic.tools.memory import BetaAbstractMemoryTool

        def run(_: Any, command: Any) -> str:
            try:
                return self.call(command.to_dict(warnings=False))
            except DaypackError as error:
                raise ToolError(str(error)) from None

        return type("MemoryTool", (BetaAbstractMemoryTool,), dict.fromkeys(_ARGUMENTS.keys() - {"recall"}, run))()

    def recall(self, query: str, budget: int = 1_000, effort: str = "auto") -> str:
        """The passages of the notes that bear on `query`, packed."""
        from daypack.corpus import Corpus

        with self._locked():
            notes = Corpus.open(self.folder, allow_ignored=True, allow_secrets=True)
        with notes:
            packed = notes.pack(query, budget=budget, effort=effort, mode="retrieve", question=False)
        return packed.context if packed.passages and packed.match != "none" else "No note bears on that."

    def view(self, path: str = ROOT, view_range: list[int] | None = None) -> str:
        with self._locked():
            if (found := self._existing(path)).is_dir():
                entries = sorted([*found.glob("*"), *found.glob("*/*")])
                lines = [self._listed(entry) for entry in entries if self._is_listed(entry)]
                return _cut(f"Files and folders in {path}, two levels deep:", lines, "view a folder for more")
            lines = self._read(path).removesuffix("\n").split("\n")
        first, last = view_range or (1, -1)
        if not 1 <= first <= len(lines) or -1 != last < first:
            raise InputError(f"view_range {view_range} is outside {path}; it has {len(lines)} lines")
        numbered = [f"{number:>6}\t{line}" for number, line in enumerate(lines, 1)][first - 1 : max(last, 0) or None]
        return _cut(f"{path}, with line numbers:", numbered, "use view_range for more")

    def create(self, path: str, file_text: str) -> str:
        """Overwrites, as the model is told that it does."""
        with self._locked():
            self._write(path, file_text)
        return f"File created successfully at: {path}"

    def str_replace(self, path: str, old_str: str, new_str: str = "") -> str:
        with self._locked():
            text, old_str = self._read(path), old_str.replace("\r\n", "\n")
            if (found := text.count(old_str) if old_str else 0) != 1:
                raise InputError(f"old_str appears {found} times in {path}; give text that appears exactly once")
            self._write(path, text.replace(old_str, new_str))
        return f"The file {path} has been edited."

    def insert(self, path: str, insert_line: int, insert_text: str) -> str:
        with self._locked():
            lines = text.removesuffix("\n").split("\n") if (text := self._read(path)) else []
            if not 0 <= insert_line <= len(lines):
                raise InputError(f"insert_line {insert_line} is outside {path}; give one from 0 to {len(lines)}")
            lines.insert(insert_line, insert_text.removesuffix("\n"))
            self._write(path, "\n".join(lines) + "\n")
        return f"The file {path} has been edited."

    def delete(self, path: str) -> str:
        with self._locked():
            found = self._below_root(self._existing(path))
            (shutil.rmtree if found.is_dir() else os.unlink)(found)
            sync_folder(found.parent)
        return f"Successfully deleted {path}"

    def rename(self, old_path: str, new_path: str) -> str:
        with self._locked():
            old, new = self._below_root(self._existing(old_path)), self._below_root(self._resolve(new_path))
            if new.exists() or new.is_relative_to(old):
                raise InputError(f"{new_path} exists already or is inside {old_path}; choose another path")
            self._make_room(new, 0)
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)
            for folder in {old.parent, new.parent}:
                sync_folder(folder)
        return f"Successfully renamed {old_path} to {new_path}"

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self.folder.with_name(f".{self.folder.name}.lock"), "using the notes"):
                yield
        except FileExistsError, NotADirectoryError, IsADirectoryError:
            raise InputError("that path takes a file for a folder, or the reverse; view /memories first") from None
        except OSError as error:
            raise UnavailableError(f"cannot use the notes ({error.strerror}); check the path and the disk") from None

    def _resolve(self, path: str) -> Path:
        if len(path) > limits.NOTE_PATH_CHARS:
            raise LimitError(f"a note's path may have {limits.NOTE_PATH_CHARS} characters; choose a shorter one")
        decoded = path
        refusal = RefusedError(f"{decoded!r} is not a path inside {ROOT}; use one such as {ROOT}/notes.md")
        while (again := unquote(decoded)) != decoded:
            decoded = again
        if ".." in decoded.split("/") or not f"{path}/".startswith(f"{ROOT}/"):
            raise refusal
        if unsafe := _UNSAFE.search(decoded):
            raise RefusedError(f"{path!r} has {unsafe[0]!r}, which a note's path may not; write - in its place")
        found = self.folder / path.removeprefix(ROOT).lstrip("/")
        if not Path(os.path.realpath(found)).is_relative_to(os.path.realpath(self.folder)):
            raise refusal
        return found

    def _existing(self, path: str) -> Path:
        if not (found := self._resolve(path)).exists():
            raise NotFoundError(f"The path {path} does not exist; view {ROOT} to see what does")
        return found

    def _below_root(self, found: Path) -> Path:
        if found == self.folder:
            raise RefusedError(f"{ROOT} itself cannot be changed; name a path inside it")
        return found

    def _read(self, path: str) -> str:
        try:
            return decode(self._existing(path).read_bytes())
        except UnreadableError:
            raise InputError(f"{path} is not text; delete it or create it again") from None

    def _write(self, path: str, text: str) -> None:
        found, data = self._below_root(self._resolve(path)), text.encode(errors="replace")
        if len(data) > limits.NOTE_BYTES:
            raise LimitError(f"a note may hold {limits.NOTE_BYTES // limits.MB} MB; split or shorten it")
        self._make_room(found, len(data))
        write_atomically(found, data)

    def _make_room(self, found: Path, size: int) -> None:
        others = sum(max(entry.lstat().st_size, _ENTRY_BYTES) for entry in self.folder.rglob("*") if entry != found)
        folders = sum(_ENTRY_BYTES for parent in found.parents if not parent.exists())
        if others + folders + max(size, _ENTRY_BYTES) > limits.MEMORY_BYTES:
            raise LimitError(f"the notes are at their limit of {limits.MEMORY_BYTES // limits.MB} MB; delete some")

    def _is_listed(self, entry: Path) -> bool:
        return not any(
            step.is_symlink() or step.name[0] == "." for step in (entry, entry.parent) if step != self.folder
        )

    def _listed(self, entry: Path) -> str:
        name = f"{ROOT}/{entry.relative_to(self.folder).as_posix()}"
        return f"-\t{name}/" if entry.is_dir() else f"{entry.stat().st_size}B\t{name}"


def _cut(title: str, lines: list[str], remedy: str) -> str:
    text = "\n".join([title, *(lines or ["(empty)"])])
    return text if len(text) <= _VIEW_CHARS else f"{text[: _VIEW_CHARS - 100]}\n[Cut here; {remedy}]"
