"""One metric over runs, or over the rows' own dates, with the changes that are more than luck."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ragjudge_core.features.compare import conclusions, scores
from ragjudge_core.features.compare.changes import PROBLEMS, Change, in_a_series, judged_alike
from ragjudge_core.features.compare.comparison import between
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.scores import Level
from ragjudge_core.records import Metric, Run
from ragjudge_core.workspace import Feature

MAX_RUNS = 20
MAX_PERIODS = 60
Period = Literal["day", "week", "month"]
LABELS = {"day": "%d %b %Y", "week": "Week of %d %b %Y", "month": "%b %Y"}
METHOD = (
    "Each point is tested against the one before it, allowing for the number of points (Holm's "
    "method). Only a change that is more than luck is called better or worse. The bars are "
    "likely ranges (95% intervals). Days are in UTC."
)


class Point(NamedTuple):
    label: str
    level: Level
    change: Change  # From the point before.


class Trends(Feature):
    def over_runs(self, runs: Sequence[Run], metric: Metric) -> list[Point]:
        """Give a point for each of the latest runs that have a result, the oldest first."""
        latest = sorted(_having(runs, metric), key=lambda each: each[0].created)[-MAX_RUNS:]
        found = [(run, its) for run, own in latest if (its := scores.level(self._store, run, own))]
        steps = [self._step(x, y, metric) for (x, _), (y, _) in pairwise(found)]
        return _points([(run.name, its) for run, its in found], steps, metric)

    def over_dates(self, runs: Sequence[Run], metric: Metric, period: Period) -> list[Point]:
        """Give a point for each period, from the runs that were judged as the first one was.

        A row that several runs hold counts once, with its score from the first of them.
        """
        having = _having(runs, metric)
        taken: set[tuple[str, str]] = set()
        periods: dict[date, list[tuple[float, str]]] = defaultdict(list)
        for run, own in (x for x in having if judged_alike(x[0], having[0][0], metric)):
            times = self._store.datasets.times(run.dataset_id)
            asked = self._store.datasets.keys(run.dataset_id).question
            values = scores.stored(self._store, run, own)[:, 0]
            clusters = scores.together(self._store, run)
            new = [at for at in range(run.size) if (times[at], asked[at]) not in taken]
            for at in new:
                if moment := times[at]:
                    taken.add((moment, asked[at]))
                    periods[_start(moment, period)].append((values[at], clusters[at]))
        means = []
        for start in sorted(periods)[-MAX_PERIODS:]:
            its, names = zip(*periods[start], strict=True)
            if mean := scores.mean_of(np.array(its), scores.numbered(list(names))):
                means.append((start.strftime(LABELS[period]), mean))
        steps = [between(metric, x, y) for (_, x), (_, y) in pairwise(means)]
        return _points([(label, Level.of(mean)) for label, mean in means], steps, metric)

    def series(self, runs: Sequence[Run], latest: Run) -> list[Run]:
        """List a run and those that it repeats with new files, the latest first."""
        by_dataset = {run.dataset_id: run for run in reversed(runs)}
        found = [latest]
        while earlier := by_dataset.get(
            self._store.datasets.get(found[-1].dataset_id).follows or ""
        ):
            found.append(earlier)
        return found

    def is_dated(self, run: Run) -> bool:
        return "time" in self._store.datasets.get(run.dataset_id).supplied

    def mixes_judges(self, runs: Sequence[Run], metric: Metric) -> bool:
        having = [run for run, _ in _having(runs, metric)]
        return not all(judged_alike(run, having[0], metric) for run in having)

    def _step(self, before: Run, after: Run, metric: Metric) -> Change:
        if not judged_alike(before, after, metric):
            return Change(metric, reason="The runs were not judged alike.")
        return Comparisons(self._workspace).of(before, after).change_in(metric)


def sentence(points: list[Point]) -> str:
    """Name the latest real changes."""
    real = [
        f"{point.change.verdict} at “{point.label}”, from {conclusions.means(point.change)}"
        for point in points
        if point.change.is_real
    ]
    if not real:
        return "No step from one point to the next is larger than luck could explain."
    return f"It got {'; and '.join(real[-3:])}."


def _having(runs: Sequence[Run], metric: Metric) -> list[tuple[Run, Metric]]:
    """List the completed runs that have the metric, each with its own version of it."""
    completed = [run for run in runs if run.status == "completed"]
    if metric is PROBLEMS:
        return [(run, metric) for run in completed]
    return [
        (run, x.metric) for run in completed for x in run.checks if x.metric.name == metric.name
    ]


def _points(levels: list[tuple[str, Level]], steps: list[Change], metric: Metric) -> list[Point]:
    changes = [Change(metric), *in_a_series(steps)]
    return [Point(*each, change) for each, change in zip(levels, changes, strict=False)]


def _start(moment: str, period: Period) -> date:
    day = date.fromisoformat(moment[:10])
    week = day - timedelta(day.weekday())
    return {"day": day, "week": week, "month": day.replace(day=1)}[period]
