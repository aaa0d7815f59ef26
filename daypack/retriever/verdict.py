"""Whether anything matches at all, from absolute evidence and never from rank."""

from msgspec import Struct

from daypack.text.hits import Match


class Evidence(Struct, kw_only=True):
    # The largest share of the query's terms, weighted by rarity, that one leading chunk holds.
    overlap: float
    # A leading chunk holds the query letter for letter.
    exact: bool
    # The best of each model, where it ran and is one whose scale is known.
    cosine: float | None = None
    logit: float | None = None


def judge(evidence: Evidence) -> Match:
    cosine, logit = evidence.cosine, evidence.logit
    if evidence.exact or evidence.overlap > 0.7 or (logit is not None and logit > 0) or (cosine or 0) > 0.85:
        return "good"
    if evidence.overlap < 0.2 and (cosine or 0) < 0.79 and (logit is None or logit < -8):
        return "none"
    return "weak"
