"""Every number that shapes the ranking. `daypack eval` can vary each; docs/ranking.md has what they earn."""

from typing import Annotated

from msgspec import Meta, Struct

Weight = Annotated[float, Meta(ge=0, le=1e6)]
Factor = Annotated[float, Meta(gt=0, le=1)]
Count = Annotated[int, Meta(ge=0)]


class Weights(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A signal runs from 0 to 1, and adds its weight times that to a chunk's score."""

    # BM25 on the chunk and its prefix: the unit that the others are measured in.
    text: Weight = 1.0
    # A chunk in a file that is about the query beats a passing mention.
    file: Weight = 0.7
    # In other languages, where no default model speaks for the whole file, it also takes the share of `file_vectors`.
    foreign_file: Weight = 1.5
    # An answer often lies just beside the words that lead to it.
    neighbours: Weight = 0.15
    # Code is named for what it does. In prose these three only count the headings a second time, so it has none.
    names: Weight = 0.3
    file_names: Weight = 0.2
    path: Weight = 0.3
    # The query holds the file's whole name: `sessions.py` for "session management".
    named: Weight = 0.6
    # A name's definition comes before its uses.
    defines: Weight = 0.6
    # The query letter for letter, where it has digits or marks that terms do not keep.
    exact: Weight = 1.5
    # BM25 rewards one term repeated; prose that answers has most of the terms.
    overlap: Weight = 0.5
    # The query's terms side by side.
    order: Weight = 0.75

    chunk_vectors: Weight = 1.0
    # As `neighbours`, by meaning.
    near_vectors: Weight = 0.4
    file_vectors: Weight = 0.8
    # Blended, since the cross-encoder's order alone is worse than the fused one.
    rerank: Weight = 1.5
    # On code it only settles ties, and only at `thorough`.
    rerank_code: Weight = 0.2

    # What a chunk or file outside BM25's list of the best is taken to score, as a share of the last on it.
    unlisted: Weight = 0.7
    # Two query words run together, as an identifier has them, against one word as asked.
    pairs: Weight = 0.5

    # Tests, examples and vendored code, unless the query asks for them.
    aside: Factor = 0.7
    # Prose in a corpus that is mostly code: it shares a question's words more readily than the code that it describes.
    docs: Factor = 0.8
    # Lock files and minified code.
    generated: Factor = 0.4
    # A file's second hit. Its later ones get this squared, and no less, so one file can still fill a page.
    spread: Factor = 0.75

    # Chunks that the cross-encoder reads. It is most of a query's time.
    rerank_depth: Count = 8
    # Chunks and file cards that a query embeds itself when the index lacks them.
    demand_chunks: Count = 10
    demand_files: Count = 10
