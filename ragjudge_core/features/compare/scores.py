"""One run's values on a metric, row by row, and which of its rows are not independent."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.features.compare.changes import PROBLEMS
from ragjudge_core.features.compare.pairing import UNPAIRED, Numbers
from ragjudge_core.features.compare.statistics import Mean
from ragjudge_core.records import Metric, Outcome, Run
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.diagnosis import CAUSES
from ragjudge_core.results.summary import recent
from ragjudge_core.stats import Z_95
from ragjudge_core.store import Store

Values = NDArray[np.float64]


class Level(NamedTuple):
    """A mean or a share, with its likely range."""

    value: float
    low: float
    high: float
    rows: int

    @classmethod
    def of(cls, mean: Mean) -> Self:
        below, above = mean.reach(Z_95)
        return cls(mean.value, mean.value - below, mean.value + above, mean.rows)


def stored(store: Store, run: Run, metric: Metric) -> Values:
    """Give each row's value, and whether the judge failed on it."""
    if metric is PROBLEMS:
        return _problems(run.size, store.verdicts.column(run.id, "judged", but="none"))
    return np.array(store.results.values(run, metric), float)


def level(store: Store, run: Run, metric: Metric) -> Level | None:
    """Give the run's own figure. A mean and its range are those that its results show."""
    if metric is not PROBLEMS and metric.scale == "numeric":
        found = recent(store, run, metric)
        if found.mean is None or found.low is None or found.high is None:
            return None
        return Level(found.mean, found.low, found.high, found.scored)
    conversations = store.datasets.keys(run.dataset_id).conversation[: run.size]
    clusters = numbered([name or f"\0{at}" for at, name in enumerate(conversations)])
    mean = mean_of(stored(store, run, metric)[:, 0], clusters)
    return Level.of(mean) if mean else None


def numbered(names: list[str]) -> Numbers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)


def mean_of(values: Values, clusters: Numbers) -> Mean | None:
    scored = ~np.isnan(values)
    return Mean.of(values[scored], clusters[scored]) if scored.any() else None


def pair_means(values: Values, pairs: Numbers) -> Values:
    """Average the values of each pair's rows. A pair with none gets NaN."""
    known, size = (pairs != UNPAIRED) & ~np.isnan(values), pairs.max() + 1
    counts, sums = (np.bincount(pairs[known], x, size) for x in (None, values[known]))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def together(store: Store, run: Run) -> list[str]:
    """Name each row's cluster: its conversation, or else the question that it began with.

    In a dated log, a question that comes again is another person's, and so counts by itself.
    """
    dataset, keys = store.datasets.get(run.dataset_id), store.datasets.keys(run.dataset_id)
    names = keys.question
    if "history" in dataset.supplied and None in keys.conversation:
        pages = (store.datasets.samples(dataset.id, n, 1000) for n in range(0, dataset.size, 1000))
        names = [(x.history[0] if x.history else x).query[:500] for page in pages for x in page]
    elif "time" in dataset.supplied:
        names = [f"{run.id} {at}" for at in range(dataset.size)]
    return [x or name for x, name in zip(keys.conversation, names, strict=True)][: run.size]


@lru_cache(maxsize=8)
def problems_under(store: Store, run: str) -> Values:
    """Decide the rows of a run, given as JSON, by other checks than those that it has stored."""
    parsed = Run.model_validate_json(run)
    rows = store.results.each_row(parsed)
    return _problems(parsed.size, {x.position: Finding(parsed.checks, x).outcome for x in rows})


def _problems(size: int, outcomes: Mapping[int, Outcome]) -> Values:
    found = np.zeros((size, 2))
    found[[at for at, outcome in outcomes.items() if outcome in CAUSES], 0] = 1
    found[[at for at, outcome in outcomes.items() if outcome == "unjudged"], 0] = np.nan
    return found
