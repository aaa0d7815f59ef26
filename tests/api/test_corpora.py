import contextlib
from itertools import combinations

import pytest

from daypack.errors import LimitError
from daypack.service.corpora import SPANS, Corpora


def test_callers_cannot_have_an_index_built_for_every_subset(make_corpus, tmp_path):
    held = {name: make_corpus({}, embedder=str(tmp_path)) for name in "abcdefghi"}
    pairs = list(combinations(held, 2))
    with contextlib.closing(Corpora(held)) as corpora:
        first, *_ = [corpora.get(pair) for pair in pairs[:SPANS]]
        with pytest.raises(LimitError):
            corpora.get(pairs[SPANS])
        assert corpora.get(pairs[0]) is first
        assert corpora.get(corpora.choose(None)).list().files == 0
