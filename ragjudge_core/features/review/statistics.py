"""How well two raters agree, and the mean that people would give if they labelled every row.

The latter is PPI++ (Angelopoulos, Duchi and Zrnic, arXiv:2311.01453).
See docs/reference/statistics.md.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.stats import design_effect, mean_interval


def kappa(pairs: Sequence[tuple[float, float]], *, ordered: bool) -> float | None:
    """Compute Cohen's kappa. On an ordered scale, a miss weighs the square of its distance.

    There is none when both raters only ever gave one and the same rating.
    """

    def miss(one: float, other: float) -> float:
        return (one - other) ** 2 if ordered else float(one != other)

    ours, theirs = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    by_chance = sum(miss(a, b) * m * n for a, m in ours.items() for b, n in theirs.items())
    return 1 - len(pairs) * sum(miss(*pair) for pair in pairs) / by_chance if by_chance else None


MORE_LABELS = 50
UNSEEN_MISTAKES = 2  # A judge that matched a few labels may still be wrong elsewhere.

Values = NDArray[np.float64]


class Fit(NamedTuple):
    estimate: float
    variance: float
    weight: float  # The paper's lambda: how far the judge is relied on, from 0 to 1.


class Corrected(NamedTuple):
    estimate: float
    low: float
    high: float
    labels: int
    more_labels: int  # Fewer than MORE_LABELS where the rows run out.
    width_with_more: float


def power_tuned(people: Values, judge: Values, rest: Values, labels: int) -> Fit:
    """Fit PPI++. `judge` scored the rows that `people` labelled, and `rest` are its other scores.

    With more `labels` than there are, it gives the variance to expect from that many.
    """
    every = np.concatenate([judge, rest])
    unlabelled, spread = len(every) - labels, float(every.var(ddof=1))
    if not unlabelled or spread < 1e-12:
        return Fit(float(people.mean()), float(people.var()) / labels, 0)
    covariance = float(np.cov(people, judge, ddof=0)[0, 1])
    weight = min(1.0, max(0.0, covariance / spread * unlabelled / len(every)))
    misses, guesses = people - weight * judge, weight * rest
    variance = misses.var() / labels + guesses.var() / unlabelled
    return Fit(float(misses.mean() + guesses.mean()), float(variance), weight)


def corrected(
    people: Values,
    judge: Values,
    rest: Values,
    lowest: float = 0,
    clusters: NDArray[np.intp] | None = None,
) -> Corrected:
    """Correct the mean, given three labels or more. `lowest` is -1 for paired differences.

    `clusters` numbers the labelled rows and then the rest. Rows that share one are not independent.
    """
    clustering = 1 if clusters is None else _clustering(people, judge, rest, clusters)
    count, span = len(people), 1 - lowest
    estimate = min(1.0, max(lowest, power_tuned(people, judge, rest, count).estimate))
    share = (estimate - lowest) / span

    def interval(labels: int) -> tuple[float, float]:
        _, variance, weight = power_tuned(people, judge, rest, labels)
        if weight:  # It was fitted to these same labels, which flatters it.
            variance = variance * labels / (labels - 2) + UNSEEN_MISTAKES * (weight / labels) ** 2
        squares = labels * variance / span**2 + share**2
        low, high = mean_interval(labels, labels * share, labels * squares, clustering)
        return lowest + span * low, lowest + span * high

    more = min(MORE_LABELS, len(rest))
    low, high = interval(count + more)
    return Corrected(estimate, *interval(count), count, more, high - low)


def _clustering(people: Values, judge: Values, rest: Values, clusters: NDArray[np.intp]) -> float:
    """Give the design effect of the rows' parts in the estimate, each weighed by its usual size."""
    weight = power_tuned(people, judge, rest, len(people)).weight
    parts = [people - weight * judge]
    parts += [weight * rest * len(people) / len(rest)] if weight else []
    pulls = np.concatenate([part - part.mean() for part in parts])
    sizes = np.concatenate([np.full(len(part), part.std() + 1e-9) for part in parts])
    sizes *= sizes.sum() / (sizes @ sizes)
    sums = np.array([np.bincount(clusters[: len(pulls)], x) for x in (sizes, pulls, pulls**2)]).T
    return design_effect(sums[sums[:, 0] > 0].tolist())
