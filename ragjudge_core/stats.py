"""The interval of a mean."""

from collections.abc import Sequence
from math import sqrt

Z_95 = 1.959964
# This many rows of the greatest possible spread are assumed before any are seen.
PRIOR_ROWS = 3
PRIOR_CLUSTERS = 10


def mean_interval(
    count: int, total: float, total_of_squares: float, clustering: float = 1
) -> tuple[float, float]:
    """Give a 95% interval for the mean of values between 0 and 1.

    For pass/fail values this is Wilson's interval. Graded values vary less, so each counts as
    more than one row; the prior keeps a few equal values from passing for certainty.
    `clustering` is how many rows it takes to tell as much as one independent row.
    """
    mean = min(1.0, max(0.0, total / count))
    widest = mean * (1 - mean)
    spread = max(0.0, total_of_squares / count - mean**2) / widest if widest > 1e-12 else 1.0
    rows = count / min(1.0, (count * spread + PRIOR_ROWS) / (count + PRIOR_ROWS))
    return wilson(mean, rows / clustering)


def design_effect(clusters: Sequence[Sequence[float]]) -> float:
    """Estimate `clustering` from each cluster's count, total and total of squares.

    It leans towards each cluster telling no more than one row, until there are many clusters.
    """
    count, total, squares = (sum(column) for column in zip(*clusters, strict=True))
    mean, most = total / count, sum(size**2 for size, _, _ in clusters) / count
    within = squares - count * mean**2
    between = sum((its - size * mean) ** 2 for size, its, _ in clusters)
    seen = between / within if within > 1e-9 else most
    blended = (len(clusters) * seen + PRIOR_CLUSTERS * most) / (len(clusters) + PRIOR_CLUSTERS)
    return max(1.0, blended)


def wilson(share: float, rows: float) -> tuple[float, float]:
    centre = (share + Z_95**2 / (2 * rows)) / (1 + Z_95**2 / rows)
    reach = Z_95 * sqrt(share * (1 - share) / rows + Z_95**2 / (4 * rows**2))
    reach /= 1 + Z_95**2 / rows
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))
