"""A metric's scores over a run, added up. Only scores with the status `scored` enter a mean."""

import time
from collections import Counter, defaultdict
from functools import lru_cache
from math import inf
from typing import Any

from ragjudge_core.records import Metric, Run, Summary, Usage
from ragjudge_core.stats import design_effect, mean_interval
from ragjudge_core.store import Store
from ragjudge_core.store.datasets import MAX_GROUP_LENGTH
from ragjudge_core.store.results import BINS, BLANK, Tally

MAX_CACHED = 1000
SHARE_OF_TIME = 0.02
_recent: dict[object, tuple[object, float, Summary]] = {}


def summarise(store: Store, run: Run, metric: Metric) -> Summary:
    return _add_up(metric, store.results.tallies(run, metric), _clustering(store, run, metric))


def recent(store: Store, run: Run, metric: Metric) -> Summary:
    """Return a cached summary. Many may watch a run, so refreshes get a small share of the time."""
    key = (store, run.id, metric.model_dump_json())
    state = (run.done, run.failed + run.failed_outputs)
    began = time.monotonic()
    if (kept := _recent.get(key)) and (kept[0] == state or (run.active and began < kept[1])):
        return kept[2]
    found = summarise(store, run, metric)
    if len(_recent) > MAX_CACHED:
        _recent.clear()
    _recent[key] = (state, began + (time.monotonic() - began) / SHARE_OF_TIME, found)
    return found


def by_group(store: Store, run: Run, metric: Metric, column: str) -> dict[str, Summary]:
    """Summarise each value of a column, the weakest first."""
    groups = defaultdict(list)
    for tally in store.results.tallies(run, metric, column):
        groups[tally.group or BLANK].append(tally)
    clustering = _clustering(store, run, metric)
    summaries = {group: _add_up(metric, tallies, clustering) for group, tallies in groups.items()}
    return dict(sorted(summaries.items(), key=lambda item: (_rank_key(item[1]), item[0])))


def passing_by_bin(summary: Summary) -> list[int]:
    """Count the rows that pass in each bin of the histogram. They are those at its better end."""
    step = -1 if summary.metric.higher_is_better else 1
    left, passing = round((summary.pass_rate or 0) * summary.scored), []
    for rows in summary.histogram[::step]:
        passing.append(min(rows, left))
        left -= passing[-1]
    return passing[::step]


def as_json(run: Run, summaries: list[Summary], usage: dict[str, Usage]) -> dict[str, Any]:
    spent = Usage.total(usage.values())
    outputs = {"answered": run.outputs - run.failed_outputs, "failed": run.failed_outputs}
    metrics = {}
    for check, summary in zip(run.checks, summaries, strict=True):
        own_mean = None if summary.mean is None else summary.on_own_scale(summary.mean)
        figures = summary.model_dump(exclude={"metric", "histogram"})
        metrics[summary.metric.name] = figures | {"own_scale_mean": own_mean}
        metrics[summary.metric.name]["judge"] = check.judge.name
    return {
        "run": run.id,
        **run.model_dump(mode="json", include={"name", "status", "reason", "created", "tags"}),
        "traffic": run.is_traffic,
        "rows": run.size,
        "system": run.system and {"name": run.system.name, **outputs},
        "usage": spent.model_dump() | {"cost": None if spent.unpriced else spent.cost},
        "metrics": metrics,
    }


def _rank_key(summary: Summary) -> float:
    if summary.mean is None:
        return inf if summary.pass_rate is None else summary.pass_rate
    return summary.mean if summary.metric.higher_is_better else -summary.mean


def _clustering(store: Store, run: Run, metric: Metric) -> float:
    in_turns = store.datasets.get(run.dataset_id).has_conversations
    clusters = store.results.clusters(run, metric) if in_turns else []
    return design_effect(clusters) if clusters else 1


def _add_up(metric: Metric, tallies: list[Tally], clustering: float) -> Summary:
    statuses: Counter[str] = Counter()
    labels: Counter[str | None] = Counter()
    bins: Counter[int | None] = Counter()
    for tally in tallies:
        statuses[tally.status] += tally.size
        labels[tally.label] += tally.size
        bins[tally.bin] += tally.size
    count = statuses["scored"]
    figures = {}
    if count and metric.scale == "numeric":
        total = sum(tally.total for tally in tallies)
        squares = sum(tally.total_of_squares for tally in tallies)
        low, high = mean_interval(count, total, squares, clustering)
        figures = {"mean": total / count, "low": low, "high": high}
    if count and metric.can_pass:
        figures["pass_rate"] = sum(tally.passed for tally in tallies) / count
    rated = [level.label for level in metric.levels if not level.not_applicable]
    return Summary(
        metric=metric,
        scored=count,
        not_applicable=statuses["not_applicable"],
        failed=statuses["failed"],
        histogram=[bins[n] for n in range(BINS)],
        labels={label: labels[label] for label in rated} if any(map(labels.get, rated)) else {},
        **figures,
    )


UNFINISHED = 3  # The exit status of a command whose run has such faults.
# The share of a metric's rows that may fail, unless the user gives one.
MAX_FAILED_GATED, MAX_FAILED_UNGATED = 0.05, 0.5


def faults(run: Run, summaries: list[Summary], failing: float | None) -> list[str]:
    failing = MAX_FAILED_UNGATED if failing is None else failing
    if run.status != "completed":
        return [f"The run is {run.status}. {run.reason}".strip()]
    found = []
    for each in summaries:
        failed = each.failed + run.failed_outputs  # A system's failure leaves a row unscored too.
        if failed and (not each.scored or failed / (failed + each.scored) > failing):
            found.append(
                f"Too many rows failed on {each.metric.name}: {failed:,}, against "
                f"{each.scored:,} scored. The limit is {100 * failing:g}%."
            )
    return found


MAX_GROUPS = 50
LOOKED_AT = 2000


@lru_cache(maxsize=16)
def of_dataset(store: Store, dataset_id: str) -> list[str]:
    """List the columns whose first rows fall into groups, leaving out ids, dates and prose."""
    rows = [sample.columns for sample in store.datasets.samples(dataset_id, 0, LOOKED_AT)]
    filled = {}
    for column in store.datasets.get(dataset_id).columns:
        cells = [x for row in rows if 0 < len(x := row.get(column, "")) <= MAX_GROUP_LENGTH]
        kinds = len(set(cells))
        divides = kinds > 1 or len(rows) == LOOKED_AT or len(cells) < len(rows)
        if (cells and column == "category") or (divides and kinds < min(len(cells), MAX_GROUPS)):
            filled[column] = (column == "category", len(cells), kinds > 2)
    return sorted(filled, key=filled.__getitem__, reverse=True)
