"""The interval of a mean."""

from math import sqrt

Z_95 = 1.959964
# How many rows of the greatest possible spread are assumed before any are seen.
PRIOR_ROWS = 3


def mean_interval(count: int, total: float, total_of_squares: float) -> tuple[float, float]:
    """A 95% interval for the mean of values between 0 and 1.

    For pass/fail values this is Wilson's interval. Graded values vary less, so each counts as
    more than one row; the prior keeps a few equal values from passing for certainty.
    """
    mean = min(1.0, max(0.0, total / count))
    widest = mean * (1 - mean)
    spread = max(0.0, total_of_squares / count - mean**2) / widest if widest > 1e-12 else 1.0
    rows = count / min(1.0, (count * spread + PRIOR_ROWS) / (count + PRIOR_ROWS))
    return wilson(mean, rows)


def wilson(share: float, rows: float) -> tuple[float, float]:
    centre = (share + Z_95**2 / (2 * rows)) / (1 + Z_95**2 / rows)
    reach = Z_95 * sqrt(share * (1 - share) / rows + Z_95**2 / (4 * rows**2))
    reach /= 1 + Z_95**2 / rows
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))
