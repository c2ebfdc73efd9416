"""Differences between means of values from 0 to 1, paired or not, and their verdicts.

docs/reference/statistics.md has the methods.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, hypot, sqrt
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.stats import Z_95, design_effect, wilson

ALPHA = 0.05
POWER = 0.8
NORMAL = NormalDist()
SMALLEST_GAP = 0.005

Decision = Literal["better", "worse", "no_worse", "cannot_tell"]


class Contrast(NamedTuple):
    """A difference between two means, with its interval and its test."""

    difference: float
    low: float
    high: float
    p: float  # The test is two-sided, against no difference.
    rows: int  # Pairs, or the rows that each of two equal runs would have.
    clusters: int
    error: float  # The observed standard error.
    step: float  # The usual size of a change, where there is one.


def decide(tests: Sequence[Contrast], margin: float | None) -> list[Decision]:
    """Decide each test, by Holm's method for several tests. A positive difference is a gain."""
    verdicts: list[Decision] = [
        "no_worse" if margin is not None and test.low > -margin else "cannot_tell" for test in tests
    ]
    for rank, n in enumerate(sorted(range(len(tests)), key=lambda n: tests[n].p)):
        if tests[n].p * (len(tests) - rank) > ALPHA:
            break
        verdicts[n] = "better" if tests[n].difference > 0 else "worse"
    return verdicts


def rows_needed(test: Contrast, margin: float | None, tests: int) -> int | None:
    """Estimate how many rows in all would settle the test, or None if no practical number would.

    That is four times in five, if the difference seen is the true one.
    """
    routes = [(abs(test.difference), ALPHA / tests)]  # Holm's strictest step.
    if margin is not None:
        routes.append((test.difference + margin, ALPHA))
    growths = [_growth(test, gap, alpha) for gap, alpha in routes if gap > SMALLEST_GAP]
    return max(test.rows + 1, ceil(test.rows * min(growths))) if growths else None


def _growth(test: Contrast, gap: float, alpha: float) -> float:
    z, one_change = NORMAL.inv_cdf(1 - alpha / 2), test.step / test.clusters / gap
    for_noise = ((z + NORMAL.inv_cdf(POWER)) * test.error / gap) ** 2 + one_change
    return max(for_noise, z**2 * one_change)


def paired(differences: NDArray[np.float64], clusters: NDArray[np.intp]) -> Contrast:
    """Test the mean difference. Pairs with the same number in `clusters` are not independent."""
    from scipy.special import stdtr, stdtrit

    sizes = np.bincount(clusters)
    sums, sizes = np.bincount(clusters, differences)[sizes > 0], sizes[sizes > 0]
    pairs, count = len(differences), len(sizes)
    mean = float(sums.sum()) / pairs
    left_out = (sums - mean * sizes) / (pairs - sizes)
    error = sqrt((count - 1) / count * float(left_out @ left_out))
    changes = np.abs(sums) * (count / pairs)
    step = (float(changes @ changes) + 1) / (float(changes.sum()) + 1)
    # This assumes one more change than was seen, so equal differences never pass for certainty.
    cautious = hypot(error, step / count)
    reach = float(stdtrit(count - 1, 1 - ALPHA / 2)) * cautious
    p = 2 * float(stdtr(count - 1, -abs(mean) / cautious))
    low, high = _lowest(mean, reach, step, count), -_lowest(-mean, reach, step, count)
    return Contrast(mean, low, high, p, pairs, count, error, step)


def _lowest(mean: float, reach: float, step: float, count: int) -> float:
    """Give Student's lower bound, or Wilson's where changes are too rare or one-sided for it.

    Wilson's never crosses zero unless Student's does, so the interval agrees with the test.
    """
    low, high = wilson(min(1.0, abs(mean) / step), count)
    if mean <= 0:
        rare = -step * high
    else:
        rare = step * low if mean > reach else mean - step * wilson(0, count)[1]
    return max(-1.0, min(mean - reach, rare))


Z_GRID = np.linspace(0, 10, 10_001).tolist()


class Mean(NamedTuple):
    value: float
    worth: float  # This many independent pass/fail rows would tell as much.
    rows: int
    clusters: int

    @classmethod
    def of(cls, values: NDArray[np.float64], clusters: NDArray[np.intp]) -> Self:
        """Add up values. Those with the same number in `clusters` are not independent."""
        sums = np.array([np.bincount(clusters, values**power) for power in (0, 1, 2)]).T
        sums = sums[sums[:, 0] > 0]
        mean = min(1.0, max(0.0, float(values.mean())))
        # One row at the far end is assumed, since a few skewed scores often miss their tail.
        spread = (len(values) * float(values.var()) + 1) / (len(values) * mean * (1 - mean) + 1)
        clustering = design_effect(sums.tolist()) if len(sums) < len(values) else 1
        return cls(mean, len(values) / spread / clustering, len(values), len(sums))

    def reach(self, z: float) -> tuple[float, float]:
        """Give how far Agresti and Coull's interval goes below the mean, and how far above."""
        centre = (self.value * self.worth + z**2 / 2) / (self.worth + z**2)
        half = z * sqrt(centre * (1 - centre) / (self.worth + z**2))
        return self.value - max(0.0, centre - half), min(1.0, centre + half) - self.value


def unpaired(before: Mean, after: Mean) -> Contrast:
    """Test the difference by joining each mean's own interval, as Newcombe does for shares."""
    difference = after.value - before.value

    def interval(z: float) -> tuple[float, float]:
        ours, theirs = before.reach(z), after.reach(z)
        return difference - hypot(theirs[0], ours[1]), difference + hypot(theirs[1], ours[0])

    def holds_zero(z: float) -> bool:
        low, high = interval(z)
        return low <= 0 <= high

    # The test is the interval read backwards, so the two always agree.
    z = Z_GRID[max(0, bisect_left(Z_GRID, True, key=holds_zero) - 1)]
    error = sqrt(sum(x.value * (1 - x.value) / x.worth for x in (before, after)))
    rows = round(2 / (1 / before.rows + 1 / after.rows))
    clusters = min(before.clusters, after.clusters)
    return Contrast(difference, *interval(Z_95), 2 * NORMAL.cdf(-z), rows, clusters, error, 1)
