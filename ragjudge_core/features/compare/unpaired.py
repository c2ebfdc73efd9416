"""A comparison of two runs on different questions, such as two weeks of logs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ragjudge_core.features.compare.changes import Change
from ragjudge_core.features.compare.comparison import MIN_CLUSTERS, Comparison, Mask
from ragjudge_core.features.compare.paired import MIN_PAIRED_SHARE
from ragjudge_core.features.compare.pairing import Numbers
from ragjudge_core.features.compare.scores import Values, mean_of, numbered, together
from ragjudge_core.features.compare.statistics import Contrast, Mean, unpaired
from ragjudge_core.records import Metric


class UnpairedComparison(Comparison):
    is_paired = False

    @property
    def unpaired(self) -> tuple[Numbers, Numbers]:
        return np.arange(self.baseline.size), np.arange(self.candidate.size)

    @cached_property
    def questions_differ(self) -> bool:
        ours, theirs = (set(self._store.datasets.keys(x.dataset_id).question) for x in self.runs)
        return len(ours & theirs) < MIN_PAIRED_SHARE * min(len(ours), len(theirs))

    def measure(self, metric: Metric, among: tuple[Mask, Mask] | None = None) -> Change:
        sides = [side.values for side in self.sides(metric)]
        if among:
            sides = [np.where(mask, x, np.nan) for mask, x in zip(among, sides, strict=True)]
        return between(metric, *map(mean_of, sides, self._clusters))

    @cached_property
    def _clusters(self) -> list[Numbers]:
        return [numbered(together(self._store, run)) for run in self.runs]

    @property
    def _pairs(self) -> tuple[Numbers, Numbers]:
        return self.unpaired

    def labels(
        self, ours: Sequence[str | None], theirs: Sequence[str | None]
    ) -> list[Sequence[str | None]]:
        return [ours, theirs]

    def _lost(self, before: Values, after: Values) -> int:
        return round(float(np.isnan(after).sum() - np.isnan(before).mean() * len(after)))

    def _at_worst(self, before: Values, after: Values, worst: float) -> Contrast:
        filled = after.copy()
        filled[np.flatnonzero(np.isnan(after))[: self._lost(before, after)]] = worst
        ours, theirs = map(mean_of, (before, filled), self._clusters)
        assert ours and theirs  # Both had enough scores for a verdict.
        return unpaired(ours, theirs)


def between(metric: Metric, before: Mean | None, after: Mean | None) -> Change:
    fewest = min(each.clusters if each else 0 for each in (before, after))
    if not (before and after) or fewest < MIN_CLUSTERS:
        reason = f"Too few questions have a score in one of the runs: {fewest}, and it takes "
        return Change(metric, reason=f"{reason}{MIN_CLUSTERS}.", paired=False)
    return Change(metric, unpaired(before, after), means=(before.value, after.value), paired=False)
