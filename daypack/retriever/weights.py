"""Every number that shapes the ranking. `daypack eval` can vary each; docs/ranking.md has what they earn."""

from msgspec import Struct


class Weights(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # Each signal is scaled so that its best candidate has 1, then multiplied by its weight.
    text: float = 1.0
    neighbours: float = 0.1
    names: float = 0.2
    defines: float = 0.6
    file: float = 0.6
    path: float = 0.3
    file_names: float = 0.2
    phrase: float = 0.3
    chunk_vectors: float = 0.9
    file_vectors: float = 0.5
    rerank: float = 0.6

    pairs: float = 0.5
    stubs: float = 0.5
    aside: float = 0.7
    generated: float = 0.4
    spread: float = 0.8

    rerank_depth: int = 10
    demand_chunks: int = 12
    demand_files: int = 10
