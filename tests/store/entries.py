"""Entries made by hand, so that a test knows each term."""

from daypack.store.records import POSITION_BITS, POSITIONS, Entry, FileRecord
from daypack.text.documents import Chunk, Cut, Document, Symbol


def entry(path, *texts, stamp="1", names="", **record):
    chunks = tuple(Chunk(text=text, start_line=line, end_line=line) for line, text in enumerate(texts, 1))
    symbols = (Symbol((path,), "heading", 1, len(texts), ""),)
    return Entry(
        record=FileRecord(path=path, stamp=stamp, digest=str(hash(texts)), chunks=len(texts), **record),
        document=Document(path=path, text=""),
        cut=Cut(kind="prose", chunks=chunks, symbols=symbols, card=f"card of {path}"),
        chunk_terms={"text": list(texts), "names": [names] * len(texts), "defines": [""] * len(texts)},
        file_terms={"file": " ".join(texts), "path": path, "file_names": names},
    )


def places(store, keys):
    """(path, position) for each key that the catalog knows, in order."""
    files = store.catalog().by_id
    return [(files[key >> POSITION_BITS].path, key & POSITIONS) for key in keys if key >> POSITION_BITS in files]


def texts(store):
    """Path to its chunks' texts, for every file that has any."""
    records = [record for record in store.catalog().by_path.values() if not record.skipped]
    return {r.path: [chunk.text for _, chunk in sorted(store.chunks(r.chunk_keys).items())] for r in records}
