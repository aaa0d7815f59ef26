"""Putting documents into an uploaded corpus. Each is read and cut first, so that only what is searchable is kept."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from daypack import limits
from daypack.errors import DaypackError, InputError, LimitError, RefusedError, UnreadableError
from daypack.indexers.readers.cache import forget, key_of
from daypack.indexers.sources import secrets
from daypack.indexers.sources.paths import clean_path
from daypack.indexers.sources.stamps import TOO_LARGE
from daypack.indexers.sources.uploads import Header, Uploads
from daypack.indexers.sources.visibility import VERSION_CONTROL
from daypack.indexers.workers import in_parallel
from daypack.retriever.where import where_filter
from daypack.service.arguments import check_plain
from daypack.service.documents import Documents, check_batch
from daypack.store.records import Entry
from daypack.text.decoding import BINARY
from daypack.text.documents import Raw, stored_size

_CONTROL = re.compile("[\0-\x1f\x7f]")
# Cut text takes several times the room of its original, so a large request is written in parts.
_PART_BYTES = 8 * limits.MB
# The same words whether the new document or the one that it would replace is at fault.
_OUTSIDE = "this key's `where` does not cover it; give it metadata that matches, or another path"
_EMPTY = "no text: it is empty, and the document there is not; send its content, or delete that one first"
_UNPACK = f"{BINARY}: no reader takes its format; unpack an archive and send its files, or export it as text or PDF"

_Ready = tuple[Header, Raw, Entry]


class Stored(Struct, frozen=True):
    path: str
    chunks: int
    tokens: int


def put(documents: Documents, raws: Sequence[Raw]) -> list[Stored | DaypackError]:
    """What became of each. A stored one is on disk and in the index."""
    check_batch(raws)
    outcomes: dict[int, Stored | DaypackError] = {}
    places: dict[str, int] = {}
    admitted = []
    for place, raw in enumerate(raws):
        try:
            raw = _admitted(raw)
            if places.setdefault(raw.path, place) != place:
                raise InputError("the request has that path twice; send each once")
            admitted.append(raw)
        except DaypackError as error:
            outcomes[place] = error
    documents.context.indexer.background.renew()
    # The background rests meanwhile, and then embeds what is new.
    with documents.context.indexer.background.giving_way():
        for part in _parts(admitted):
            outcomes |= {places[path]: outcome for path, outcome in _put_part(documents, part).items()}
    documents.context.indexer.parser.rest()
    return [outcomes[place] for place in range(len(raws))]


def _admitted(raw: Raw) -> Raw:
    path = clean_path(raw.path)
    if not path or _CONTROL.search(path):
        raise InputError("a path cannot be empty or hold a control character; give one such as docs/guide.md")
    if len(path) > limits.UPLOAD_PATH_CHARS or path.count("/") >= limits.NESTING:
        raise LimitError(f"a path may have {limits.UPLOAD_PATH_CHARS:,} characters and {limits.NESTING} levels")
    if len(raw.data) > limits.FILE_BYTES:
        raise LimitError(TOO_LARGE)
    check_plain({"metadata": raw.metadata})
    if stored_size(raw.metadata) > limits.UPLOAD_METADATA_BYTES:
        raise LimitError(
            f"its metadata is over the limit of {limits.UPLOAD_METADATA_BYTES // limits.KB} KB; shorten it"
        )
    if not VERSION_CONTROL.isdisjoint(path.lower().split("/")):
        raise RefusedError("it is version control's own data, which no tool shows; leave it out")
    folder, _, name = f"/{path}".rpartition("/")
    if secrets.is_secret(f"{folder}/", name) or secrets.holds_private_key(raw.data):
        raise RefusedError("it is a secret, by its name or because it holds a private key; leave it out")
    return replace(raw, path=path)


def _parts(raws: list[Raw]) -> Iterator[list[Raw]]:
    part, size = [], 0
    for raw in raws:
        part.append(raw)
        if (size := size + len(raw.data)) >= _PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _put_part(documents: Documents, raws: list[Raw]) -> dict[str, Stored | DaypackError]:
    context, source = documents.context, documents.source
    covers = where_filter(context.scope or {}, exact=True)

    def prepare(raw: Raw) -> tuple[str, _Ready | DaypackError]:
        header = Header.of(raw)
        try:
            entry = context.indexer.parser.parse_new(replace(raw, modified=header.modified), header.stamp)
        except UnreadableError as error:
            return raw.path, UnreadableError(_UNPACK) if str(error) == BINARY else error
        return raw.path, (header, raw, entry) if covers(entry.record) else RefusedError(_OUTSIDE)

    outcomes: dict[str, Stored | DaypackError] = {}
    try:
        prepared = dict(in_parallel(prepare, raws))
        outcomes |= {path: item for path, item in prepared.items() if isinstance(item, DaypackError)}
        ready = {path: item for path, item in prepared.items() if not isinstance(item, DaypackError)}
        with documents.holding(ready) as visible:
            for path in filter(source.has, ready):
                if path not in visible:
                    outcomes[path] = RefusedError(_OUTSIDE)
                elif _would_empty(source, ready[path]):
                    outcomes[path] = UnreadableError(_EMPTY)
            ready = {path: item for path, item in ready.items() if path not in outcomes}
            if ready:
                _write(documents, ready)
        outcomes |= {path: Stored(path, e.record.chunks, e.record.tokens) for path, (_, _, e) in ready.items()}
        return outcomes
    finally:
        # Reading a file caches its text, also that of one which was then turned away.
        for raw in raws:
            if not isinstance(outcomes.get(raw.path), Stored):
                with suppress(OSError):
                    forget(key_of(raw.data), context.settings.home)


def _would_empty(source: Uploads, new: _Ready) -> bool:
    """An empty body is what a client sends for a file that it could not read."""
    _, raw, entry = new
    if any(chunk.text.strip() for chunk in entry.cut.chunks):
        return False
    try:
        old = source.raw(raw.path).data
    except UnreadableError:
        return True
    return old != raw.data and bool(old.strip())


def _write(documents: Documents, ready: dict[str, _Ready]) -> None:
    context, source = documents.context, documents.source
    if len(ready.keys() | source.listing().stamps.keys()) > limits.FILES:
        raise LimitError(f"a corpus holds at most {limits.FILES:,} documents; create another")
    olds = [path for path in ready if source.has(path)]
    entries = [entry for _, _, entry in ready.values()]
    kept = {header.sha256 for header, _, _ in ready.values()}
    if olds:
        kept.update(text for entry in entries for text in (entry.cut.card, *(c.in_context for c in entry.cut.chunks)))
    # Nothing will lead to an old version's cache entries once it is replaced, so they go now.
    with documents.library.forgetting(source, context, olds, kept), source.changing(ready):
        source.put((header, raw.data) for header, raw, _ in ready.values())
        if with_contexts := context.indexer.contexts.adder():
            entries = list(map(with_contexts, entries))
        context.indexer.rebuilding(lambda: context.store.write(entries, [], []))
