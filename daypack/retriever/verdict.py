"""Whether anything matches at all, from absolute evidence and never from rank."""

from msgspec import Struct

from daypack.text.hits import Match


class Evidence(Struct, kw_only=True):
    # The largest share of the query's terms, weighted by rarity, that one leading chunk holds.
    overlap: float = 0.0
    # What that chunk holds, counted in terms that occur only once in the corpus.
    rare_terms: float = 0.0
    # A leading chunk holds the query letter for letter.
    exact: bool = False
    # An embedder ran, so a hit that shares no word with the query may still be its answer.
    by_meaning: bool = False
    # The best of each model, where it ran and is the default one, whose scale is known.
    cosine: float | None = None
    logit: float | None = None


def judge(evidence: Evidence) -> Match:
    """`none` empties a packed block, so it needs every signal to agree."""
    overlap, cosine, logit = evidence.overlap, evidence.cosine, evidence.logit
    if evidence.exact or (logit is not None and logit > 0):
        return "good"
    refused = logit is None or logit < -9
    if cosine is None:
        # A long question never has all of its terms in one chunk, but several rare ones are no accident.
        if overlap >= 0.45 or (overlap >= 0.28 and evidence.rare_terms >= 1.7):
            return "good"
        unjudged = evidence.by_meaning and logit is None
        return "none" if refused and not unjudged and overlap < 0.08 else "weak"
    # Each of the two makes up for the other: a tenth of the terms is worth about 0.01 of cosine.
    together = cosine + 0.1 * overlap
    if together >= 0.88:
        return "good"
    return "none" if refused and together < 0.8 else "weak"
