"""A comparison of two runs on the questions that both were asked."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ragjudge_core.features.compare.changes import Change, direction
from ragjudge_core.features.compare.comparison import (
    MIN_CLUSTERS,
    MIN_PAIRED_SHARE,
    Comparison,
    Labels,
    Mask,
)
from ragjudge_core.features.compare.pairing import (
    UNPAIRED,
    Numbers,
    Pairing,
    first_rows,
    of_datasets,
)
from ragjudge_core.features.compare.scores import Values
from ragjudge_core.features.compare.statistics import Contrast, paired
from ragjudge_core.records import TOLERANCE, Metric, Row


class PairedComparison(Comparison):
    is_paired = True

    @cached_property
    def pairing(self) -> Pairing:
        datasets = (self._redone.get(run.id, run).dataset_id for run in self.runs)
        return of_datasets(self._store, *map(self._store.datasets.get, datasets))

    @property
    def unpaired(self) -> tuple[Numbers, Numbers]:
        ours, theirs = self._pairs
        return np.flatnonzero(ours == UNPAIRED), np.flatnonzero(theirs == UNPAIRED)

    @property
    def pairs_too_few(self) -> bool:
        """Tell whether pairing would leave out nearly all of both runs, or too many for a test."""
        if self.pairing.size < MIN_CLUSTERS <= min(map(len, self.unpaired)):
            return True
        return all(np.mean(side != UNPAIRED) < MIN_PAIRED_SHARE for side in self._pairs)

    def worsened(self, metric: Metric) -> Numbers:
        """Return the pairs that got worse, the worst first."""
        before, after = self.sides(metric)
        gains = direction(metric) * (after.values - before.values)
        worse = np.flatnonzero(gains < -TOLERANCE)
        return worse[np.argsort(gains[worse], kind="stable")]

    def rows(self, pairs: Numbers, metric: Metric | None = None) -> list[tuple[Row, Row]]:
        """Give each pair's two rows. Of repeats, take those that fell most on `metric`."""
        sides = self._pairs
        places = np.array([first_rows(side)[pairs] for side in sides])
        if metric and any((side != UNPAIRED).sum() > self.pairing.size for side in sides):
            gains = [direction(metric) * self.stored(run, metric)[:, 0] for run in self.runs]
            members = list(map(self.pairing.members, sides))
            for n, pair in enumerate(pairs):
                places[:, n] = _steepest_fall(members[0][pair], members[1][pair], *gains)
        ours, theirs = (
            self._rows(x, its.tolist()) for x, its in zip(self.runs, places, strict=True)
        )
        return list(zip(ours, theirs, strict=True))

    def measure(self, metric: Metric, among: tuple[Mask, Mask] | None = None) -> Change:
        before, after = (side.values for side in self.sides(metric))
        both = ~np.isnan(before + after) & (among[0] if among else True)
        clusters = self.pairing.clusters[both]
        if (count := len(np.unique(clusters))) < MIN_CLUSTERS:
            reason = f"Too few questions have a score in both runs: {count}, and it takes "
            return Change(metric, reason=f"{reason}{MIN_CLUSTERS}.")
        means = (float(before[both].mean()), float(after[both].mean()))
        return Change(metric, paired(after[both] - before[both], clusters), means=means)

    @property
    def _pairs(self) -> tuple[Numbers, Numbers]:
        return self.pairing.baseline, self.pairing.candidate

    def labels(self, ours: Sequence[str | None], theirs: Sequence[str | None]) -> Labels:
        """Give a pair the baseline's label, unless only the candidate has labels."""
        labels, number = (ours, 0) if any(ours) else (theirs, 1)
        return [[labels[at] for at in first_rows(self._pairs[number])]] * 2

    def _at_worst(self, before: Values, after: Values, worst: float) -> Contrast:
        had = ~np.isnan(before)
        differences = np.nan_to_num(after[had], nan=worst) - before[had]
        return paired(differences, self.pairing.clusters[had])


def _steepest_fall(
    ours: Numbers, theirs: Numbers, before: Values, after: Values
) -> tuple[int, int]:
    """Choose the repeats to show: the same one in each run if it fell, or else best and worst."""
    if (
        len(ours) == len(theirs)
        and (falls := np.nan_to_num(before[ours] - after[theirs])).max() > 0
    ):
        return ours[falls.argmax()], theirs[falls.argmax()]
    best, worst = np.nan_to_num(before[ours], nan=-2), np.nan_to_num(after[theirs], nan=2)
    return ours[best.argmax()], theirs[worst.argmin()]
