"""Whether a difference between two settings is more than the luck of the questions."""

from collections.abc import Sequence

from msgspec import Struct

# With fewer questions a bootstrap interval is far too narrow, so none is given.
FEWEST_QUESTIONS = 10
_RESAMPLES = 5_000


class Difference(Struct, frozen=True):
    """A mean difference and the ends of its 95% confidence interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def clear(self) -> bool:
        """The interval leaves out zero."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def paired_difference(baseline: Sequence[float], other: Sequence[float]) -> Difference:
    """`other` minus `baseline`, question by question, with a percentile bootstrap. Seeded, so runs agree."""
    import numpy as np

    differences = np.subtract(other, baseline)
    count, mean = len(differences), float(differences.mean())
    if count < FEWEST_QUESTIONS:
        return Difference(mean, None, None)
    random = np.random.default_rng(0)
    means = [differences[random.integers(count, size=count)].mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Difference(mean, float(low), float(high))
