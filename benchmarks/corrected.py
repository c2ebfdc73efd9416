"""Does the corrected interval cover what people would say? A seeded simulation."""

from itertools import product

import numpy as np

from ragjudge_core.features.review.statistics import corrected
from ragjudge_core.stats import mean_interval

TRIALS = 2000
ROWS = 1000
# The chance that the judge passes a good row, and a bad one.
JUDGES = {
    "lenient": (1, 0.5),  # It agrees with people on 80% of rows where 60% are good.
    "guessing": (0.5, 0.5),
    "nearly right": (0.98, 0.02),
    "harsh": (0.9, 0),
    "passes all": (1, 1),
}


def simulate(judge, truth, labels, gain=None, trials=TRIALS):
    """With a `gain`, of the difference to a version that mends that share of the rows."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        luck = random.random(ROWS)
        good = np.array([luck < truth, luck < truth + (gain or 0)])
        passed = random.random((2, ROWS)) < np.where(good, *JUDGES[judge])
        people, scores, target, lowest = good[0] * 1.0, passed[0] * 1.0, truth, 0
        if gain is not None:
            people, scores, target, lowest = good[1] - people, passed[1] - scores, gain, -1
        known, more = people[:labels], labels + 50
        fit = corrected(known, scores[:labels], scores[labels:], lowest)
        later = corrected(people[:more], scores[:more], scores[more:], lowest)
        shares = (known - lowest) / (1 - lowest)
        alone = mean_interval(labels, shares.sum(), shares @ shares)
        low, high = mean_interval(ROWS, scores.sum(), scores @ scores)
        found.append(
            {
                "covered": fit.low <= target <= fit.high,
                "width": fit.high - fit.low,
                "labels alone": (alone[1] - alone[0]) * (1 - lowest),
                "promised with more": fit.width_with_more,
                "with more": later.high - later.low,
            }
            | ({"judge alone covered": low <= target <= high} if gain is None else {})
        )
    return {name: float(np.mean([each[name] for each in found])) for name in found[0]}


def main():
    for judge in ("lenient", "guessing"):
        print(judge, {name: round(x, 3) for name, x in simulate(judge, 0.6, 100).items()})
    grids = {
        "mean": product(JUDGES, (0.02, 0.1, 0.6, 0.9, 0.98), (10, 30, 100)),
        "difference": product(JUDGES, (0.6,), (10, 30, 100), (0, 0.03, 0.1, 0.3)),
    }
    for name, cells in grids.items():
        covered = sorted((simulate(*cell, trials=TRIALS // 2)["covered"], cell) for cell in cells)
        print(f"{name}: {np.mean([x for x, _ in covered]):.3f} on average; worst {covered[:4]}")


if __name__ == "__main__":
    main()
