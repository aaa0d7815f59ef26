"""Labelled questions, and the file that holds them."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from daypack import limits
from daypack.errors import InputError, LimitError, NotFoundError, UnreadableError
from daypack.text.decoding import decode

_Line = Annotated[int, Meta(ge=1)]
_NEXT_VALUE = re.compile(r"\S")
_SHAPE = '{"query": "...", "relevant": [{"path": "a.md"}]}'


class Item(Struct, frozen=True, omit_defaults=True):
    """A file, or a part of one, that answers a question."""

    path: Annotated[str, Meta(min_length=1)]
    start_line: _Line | None = None
    end_line: _Line | None = None
    chunk: Annotated[int, Meta(ge=0)] | None = None
    excerpt: str | None = None
    grade: Annotated[float, Meta(le=1e6)] = 1

    def __post_init__(self) -> None:
        if self.end_line is not None and (self.start_line is None or self.end_line < self.start_line):
            raise ValueError("end_line needs a start_line that is not after it")


class Question(Struct, frozen=True):
    id: str
    query: str
    # Items of grade 0 or less were judged not relevant, and are not kept.
    relevant: tuple[Item, ...]


class _Row(Struct):
    query: Annotated[str, Meta(pattern=r"\S")]
    relevant: list[Item | str]
    id: str | int | None = None


def load_questions(path: str | os.PathLike[str]) -> list[Question]:
    """The questions of a JSON Lines file or a JSON array, in the file's order."""
    questions = []
    for number, (where, value) in enumerate(json_records(Path(path)), 1):
        try:
            row = msgspec.convert(value, _Row, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: {error}; a question looks like {_SHAPE}") from None
        items = (_normalised(Item(item) if isinstance(item, str) else item) for item in row.relevant)
        relevant = tuple(dict.fromkeys(item for item in items if item.grade > 0))
        questions.append(Question(str(number if row.id is None else row.id), row.query, relevant))
    if not questions:
        raise InputError(f"{path} holds no questions; write one a line, like {_SHAPE}")
    return questions


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise LimitError(f"{path} is over the limit of {limits.FILE_BYTES // limits.MB} MB a file; split it")
        return decode(data)
    except OSError as error:
        raise NotFoundError(f"cannot read {path}: {error.strerror}; check the path") from None
    except UnreadableError:
        raise InputError(f"{path} is not text; save it as UTF-8") from None


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record with words for where it stands. Records may be one a line, indented, or in an array."""
    text, decoder = read_text(path), json.JSONDecoder()
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{line} is not JSON ({error}); write one object a line") from None
        if isinstance(value, list):
            yield from ((f"{path}, record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"{path}:{line}", value


def _normalised(item: Item) -> Item:
    """Paths as hits spell them, and a lone `start_line` as that one line."""
    path = posixpath.normpath(item.path.replace("\\", "/"))
    return msgspec.structs.replace(item, path=path, end_line=item.end_line or item.start_line)
