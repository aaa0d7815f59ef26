"""What a store keeps, and the protocol that each store follows."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from daypack.text.documents import Chunk, Cut, Document, Kind, Metadata, Symbol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Vectors = NDArray[np.float32]
Layer = Literal["file_vectors", "chunk_vectors"]
LAYERS: tuple[Layer, ...] = ("file_vectors", "chunk_vectors")

# BM25 fields. Chunks and files keep separate statistics, since a file is judged against other files.
CHUNK_FIELDS = ("text", "names", "defines")
FILE_FIELDS = ("file", "path", "file_names")

# A chunk's key is its file's id and then its position, so neighbours have neighbouring keys.
# A whole file has the key of its first chunk.
POSITION_BITS = 24
POSITIONS = (1 << POSITION_BITS) - 1

_GENERATED = (".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".js.map", ".css.map", ".svg")


class FileRecord(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """One version of one file."""

    path: str
    stamp: str
    digest: str = ""
    # Given by the store, and never shared by two versions.
    id: int = 0
    # Why it has no text, or "".
    skipped: str = ""
    kind: Kind = "data"
    language: str = "en"
    chunks: int = 0
    tokens: int = 0
    lines: int = 0
    modified: float | None = None
    metadata: Metadata = {}
    given: bool = False
    # Why it was read or cut less well than such a file usually is, or "".
    note: str = ""

    @property
    def generated(self) -> bool:
        """A lock file, a source map or minified code: found by its words, but never worth a model's time."""
        minified = self.kind != "prose" and not self.given and self.tokens > 2_000 + 300 * self.lines
        return minified or self.path.lower().endswith(_GENERATED)

    def suits(self, english_only: bool) -> bool:
        """Whether such a model should embed it. An English model makes other languages rank worse."""
        return not self.generated and (self.language == "en" or not english_only)

    @property
    def chunk_keys(self) -> range:
        return range(self.id << POSITION_BITS, (self.id << POSITION_BITS) + self.chunks)


class Entry(Struct, frozen=True, kw_only=True):
    """A file, ready to be written. A skipped file has only its record."""

    record: FileRecord
    # Its text is "" where the chunks join to it.
    document: Document | None = None
    cut: Cut = Cut(kind="data", chunks=(), symbols=(), card="")
    # Terms separated by spaces: for each chunk field one string a chunk, for each file field one string.
    chunk_terms: dict[str, list[str]] = {}
    file_terms: dict[str, str] = {}


# A path's stamp as it is now, or None.
StampOf = Callable[[str], str | None]


def still_current(
    stamp_of: StampOf, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]
) -> tuple[list[Entry], list[FileRecord], list[str]]:
    """What a write may still do, so that a slow indexer undoes no upload and no deletion.

    Ask it, and write, under a lock that a deletion takes before it returns.
    """
    return (
        [entry for entry in entries if stamp_of(entry.record.path) == entry.record.stamp],
        [record for record in restamped if stamp_of(record.path) == record.stamp],
        [path for path in removed if stamp_of(path) is None],
    )


class Outline(Struct, frozen=True, array_like=True):
    card: str
    symbols: tuple[Symbol, ...]


class Catalog(Struct, frozen=True, eq=False):
    """The files of an index at one moment."""

    by_path: Mapping[str, FileRecord]
    by_id: Mapping[int, FileRecord]


class Store(Protocol):
    """Safe to share between threads and processes. It returns raw scores; ranking happens above it.

    `files` narrows a search to those file ids before the best are chosen. Keys of files that are
    not in the caller's catalog may come back, and keys of replaced files may yield nothing.
    """

    def catalog(self) -> Catalog:
        """The files as they are now. While nothing changes, this is the very same object."""

    def write(self, entries: Sequence[Entry], restamped: Sequence[FileRecord], removed: Sequence[str]) -> None:
        """Add or replace files, note new stamps of unchanged ones, and delete paths. Each file changes atomically."""

    def match(self, field: str, terms: Mapping[str, float], files: Set[int] | None, limit: int) -> dict[int, float]:
        """Key to BM25 score for weighted terms, best first."""

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """In how many chunks each term occurs."""

    def containing(self, text: str, files: Set[int] | None, limit: int) -> list[int]:
        """Keys of chunks that hold exactly this text. It scans, so it is for queries that have no useful term."""

    def chunks(self, keys: Collection[int]) -> dict[int, Chunk]: ...

    def outline(self, file: int) -> Outline | None: ...

    def embedded(self, layer: Layer) -> Set[int]:
        """The ids of the files that have this layer. While nothing changes, this is the very same object."""

    def write_vectors(self, layer: Layer, vectors: Mapping[int, Vectors]) -> None:
        """File id to all of its rows in that layer. No rows at all marks a file that needs none."""

    def nearest(self, layer: Layer, vector: Vectors, files: Set[int] | None, limit: int) -> dict[int, float]:
        """Key to cosine, best first."""

    def cosines(self, layer: Layer, vector: Vectors, keys: Collection[int]) -> dict[int, float]:
        """Key to cosine, for those keys that have a vector."""

    def reset(self) -> None:
        """Throw the whole index away."""

    def close(self) -> None: ...
