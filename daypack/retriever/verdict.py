"""Whether anything matches at all, from absolute evidence and never from rank."""

from collections.abc import Sequence

from msgspec import Struct

from daypack.retriever.query import Query
from daypack.retriever.reading import Reading
from daypack.text.hits import Match


class Evidence(Struct, kw_only=True):
    """What the models found."""

    # An embedder ran, so a hit that shares no word with the query may still be its answer.
    by_meaning: bool = False
    # The best of each model, where it ran and is the default one, whose scale is known.
    cosine: float | None = None
    logit: float | None = None
    # How far that cosine is above the candidates' median.
    lead: float = 0.0


def judge(evidence: Evidence, query: Query, reading: Reading, leaders: Sequence[int]) -> Match:
    """The best verdict that any leading chunk earns."""
    verdict: Match = "none"
    for key, chunk in reading.chunks(leaders).items():
        if query.is_in(chunk.text):
            return "good"
        own = _judge(evidence, reading.shares(key).terms, reading.rare_terms(key))
        if own == "good":
            return "weak" if reading.lacks_identifier() else own
        verdict = own if own == "weak" else verdict
    return verdict


def _judge(evidence: Evidence, overlap: float, rare_terms: float) -> Match:
    """`none` empties a packed block, so it needs every signal to agree."""
    cosine, logit = evidence.cosine, evidence.logit
    if logit is not None and logit > 0:
        return "good"
    refused = logit is None or logit < -9
    if cosine is None:
        # A long question never has all of its terms in one chunk, but several rare ones are no accident.
        if overlap >= 0.45 or (overlap >= 0.28 and overlap * rare_terms >= 1.7):
            return "good"
        unjudged = evidence.by_meaning and logit is None
        return "none" if refused and not unjudged and overlap < 0.08 else "weak"
    # Each of the two makes up for the other: a tenth of the terms is worth about 0.01 of cosine.
    together = cosine + 0.1 * overlap
    if together >= 0.88:
        return "good"
    # A few everyday words score low even against their answer, but it stands out from the rest.
    return "none" if refused and together < 0.8 and cosine + evidence.lead < 0.825 else "weak"
