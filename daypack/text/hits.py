"""What a query brings back."""

from typing import Literal

from msgspec import Struct

from daypack.text.documents import Chunk, Kind, Metadata, Place

Match = Literal["good", "weak", "none"]


class Coverage(Struct, frozen=True):
    """How much of each layer of the index exists, from 0 to 1."""

    words: float
    file_vectors: float
    chunk_vectors: float


class Hit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A hit of `search` or a passage of `pack`: a verbatim, unbroken piece of one file's text."""

    path: str
    start_line: int
    end_line: int
    text: str
    score: float
    section: str
    metadata: Metadata
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    cell: int | None = None
    # Its number, from 0, where the document came already cut.
    chunk: int | None = None
    # The text is the readable form of those lines (HTML), not the lines themselves.
    extracted: bool = False
    # Each signal's share of the score, when `explain` was asked for.
    signals: dict[str, float] | None = None

    @property
    def places(self) -> dict[str, int | str]:
        """Those of its page, slide, sheet and cell that apply."""
        return {name: at for name in Place.__struct_fields__ if (at := getattr(self, name)) is not None}


class Ranked(Struct, frozen=True, kw_only=True):
    """A chunk with its score: what ranking hands to packing."""

    path: str
    # The chunk's place among its file's chunks, from 0. Consecutive chunks join without a gap.
    position: int
    chunk: Chunk
    kind: Kind
    score: float
    metadata: Metadata = {}
    # The document came already cut, so `position` is the owner's chunk number.
    given: bool = False
    signals: dict[str, float] | None = None

    def hit(self, start: int = 0, end: int | None = None) -> Hit:
        """`chunk.text[start:end]` as a hit, without blank lines at its ends. A whole given chunk stays as it is."""
        chunk, place = self.chunk, self.chunk.place or Place()
        text = chunk.text[start:end]
        if not (self.given and text == chunk.text):
            blank = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
            start, text = start + blank, text[blank:].rstrip()
        first = chunk.start_line + chunk.text.count("\n", 0, start)
        last = first + text.count("\n", 0, len(text) - 1)
        return Hit(
            path=self.path,
            start_line=chunk.start_line if chunk.extracted else first,
            end_line=chunk.end_line if chunk.extracted else last,
            text=text,
            score=round(self.score, 4),
            section=chunk.section,
            metadata=self.metadata,
            page=place.page,
            slide=place.slide,
            sheet=place.sheet,
            cell=place.cell,
            chunk=self.position if self.given else None,
            extracted=chunk.extracted,
            signals=self.signals,
        )
