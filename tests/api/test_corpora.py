import contextlib
from itertools import combinations

import pytest

from daypack.errors import LimitError
from daypack.service.corpora import Corpora


def test_callers_cannot_have_an_index_built_for_every_subset(make_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("daypack.limits.SPANS", 2)
    held = {name: make_corpus({}, embedder=str(tmp_path)) for name in "abc"}
    pairs = list(combinations(held, 2))
    with contextlib.closing(Corpora(held)) as corpora:
        first, *_ = [corpora.get(pair) for pair in pairs[:2]]
        with pytest.raises(LimitError):
            corpora.get(pairs[2])
        assert corpora.get(pairs[0]) is first
        assert corpora.get(corpora.choose(None)).list().files == 0
