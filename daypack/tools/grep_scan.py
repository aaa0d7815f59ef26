"""A pass over the files that a grep covers, in path order."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from daypack.indexers.sources.source import Listing
from daypack.tools.grep_pattern import Pattern

if TYPE_CHECKING:
    from daypack.tools.context import Context

# One native call tests this much text, which saves a call a file and bounds what is held at once.
_BATCH_BYTES = 1 << 19


class Scan:
    """Yields each file that may match, with its text."""

    def __init__(
        self, context: Context, listing: Listing, paths: Sequence[str], pattern: Pattern, most_bytes: int | None
    ) -> None:
        self._context, self._paths, self._pattern, self._most_bytes = context, paths, pattern, most_bytes
        self._stamps = listing.stamps
        context.files.keep_only(listing)
        # The first file that was not read because the source bounds a scan.
        self.stopped_at: str | None = None
        self.changing: list[str] = []

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        stamps, text_of = self._stamps, self._context.files.text
        room = self._most_bytes or float("inf")
        batch: list[tuple[str, bytes]] = []
        size = 0
        for path in self._paths:
            if size >= room:
                self.stopped_at = path
                break
            if size >= _BATCH_BYTES:
                yield from self._sift(batch)
                room, batch, size = room - size, [], 0
            if path in stamps and (text := text_of(path, stamps[path])):
                batch.append((path, text))
                size += len(text)
        yield from self._sift(batch)

    def _sift(self, batch: list[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        for place in self._pattern.may_match([text for _, text in batch]):
            if self._context.vouches_for(path := batch[place][0]):
                yield batch[place]
            else:
                self.changing.append(path)
