"""What a model setting names: a folder, or a repository on the Hugging Face hub at some revision."""

import os
import re
from pathlib import Path
from typing import Literal

import msgspec
import xxhash

from daypack.errors import InputError
from daypack.settings import DEFAULT_EMBEDDER, DEFAULT_RERANKER

type Role = Literal["embedder", "reranker"]

# Before a name, it asks for sentence-transformers.
BY_TORCH = "st:"
MAX_TOKENS = 512
# Raise this with any change to the graphs or their calibration: models are then rebuilt and texts embedded again.
GRAPH_VERSION = 1


class Known(msgspec.Struct, frozen=True):
    revision: str
    english_only: bool = True


# The parity tests cover each of these at this revision.
KNOWN = {
    DEFAULT_EMBEDDER: Known("2ab6fa8ea2d674564defd37171ae19079b864b33"),
    DEFAULT_RERANKER: Known("233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    "sentence-transformers/all-MiniLM-L6-v2": Known("1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Known(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42", english_only=False
    ),
}
_REPOSITORY = re.compile(r"(?P<repository>(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95})(?:@(?P<revision>\w[\w./-]*))?", re.ASCII)


class ModelName(msgspec.Struct, frozen=True):
    repository: str = ""
    revision: str = ""
    folder: Path | None = None

    def __str__(self) -> str:
        return str(self.folder or self.repository)

    @property
    def known(self) -> Known | None:
        return KNOWN.get(self.repository)

    @property
    def key(self) -> str:
        """A file name that changes with the model. A folder's files count by size and time, as reading them is slow."""
        files = sorted([*self.folder.glob("*.*"), *self.folder.glob("[0-9]*/*.*")]) if self.folder else []
        stats = [(file.name, file.stat()) for file in files if not file.name.startswith(".") and file.is_file()]
        stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]
        digest = xxhash.xxh3_64_hexdigest(ascii((str(self), self.revision, stamps, GRAPH_VERSION)).encode())
        return f"{file_name(Path(str(self)).name)}-{digest}"


def file_name(model: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "-", model)[:60]


def parse_name(text: str) -> ModelName:
    path = os.path.expanduser(text)
    # The working directory is often the corpus, which must not be able to stand in for a default model.
    if text not in KNOWN and os.path.isdir(path):
        return ModelName(folder=Path(path).resolve())
    if not (match := _REPOSITORY.fullmatch(text)):
        raise unknown_model(text)
    known = KNOWN.get(match["repository"])
    return ModelName(match["repository"], match["revision"] or (known.revision if known else "main"))


def is_named(written: str, repository: str) -> bool:
    """The setting names this repository, at any revision and run either way."""
    return written.removeprefix(BY_TORCH).partition("@")[0] == repository


def unknown_model(name: object) -> InputError:
    return InputError(
        f"unknown model {str(name)!r}: give a Hugging Face name (OWNER/NAME; set HF_TOKEN for a private one), "
        "a folder, or PROVIDER:MODEL"
    )
