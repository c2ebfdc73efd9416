"""Paired differences of values between 0 and 1, and the verdicts that they allow."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Decision = Literal["better", "worse", "no_worse", "cannot_tell"]


class Paired(NamedTuple):
    difference: float
    low: float
    high: float
    p: float  # Two-sided, against no difference.
    pairs: int
    clusters: int
    error: float


def paired(differences: NDArray[np.float64], clusters: NDArray[np.intp]) -> Paired:
    """Pairs with the same number in `clusters` are not independent."""
    pairs, mean = len(differences), float(differences.mean())
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], differences - mean)
    count = len(sums)
    error = sqrt(count / (count - 1) * float(sums @ sums) / pairs**2 + 1 / count**2)
    reach = float(stdtrit(count - 1, 0.975)) * error
    p = 2 * float(stdtr(count - 1, -abs(mean) / error))
    return Paired(mean, max(-1, mean - reach), min(1, mean + reach), p, pairs, count, error)


def decide(tests: Sequence[Paired], margin: float | None) -> list[Decision]:
    """A positive difference is a gain. Holm's method allows for the number of tests."""
    verdicts: list[Decision] = [
        "no_worse" if margin is not None and test.low > -margin else "cannot_tell" for test in tests
    ]
    for rank, n in enumerate(sorted(range(len(tests)), key=lambda n: tests[n].p)):
        if tests[n].p * (len(tests) - rank) > 0.05:
            break
        verdicts[n] = "better" if tests[n].difference > 0 else "worse"
    return verdicts


def rows_needed(test: Paired, margin: float | None, tests: int) -> int | None:
    """Roughly how many pairs in all would settle it, or None if no practical number would."""
    gap = max(abs(test.difference), test.difference + (margin or 0))
    return ceil(test.pairs * (2.8 * test.error / gap) ** 2) if gap > 0.005 else None
