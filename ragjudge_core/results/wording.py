"""Figures in words, the same on a page and in a terminal."""

import math
from collections.abc import Iterable, Sequence

from ragjudge_core.records import TOLERANCE, Dataset, Metric, Run, Score, Summary

SUMMARY_HEADER = ["Metric", "Result", "Likely range", "Rows"]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Format a figure from 0 to 1. Only a true 0 or 1 is shown as one."""
    shown = value if min(value, 1 - value) < TOLERANCE else min(max(value, 0.01), 0.99)
    return f"{_hundredths(shown) / 100:.2f}"


def share(value: float) -> str:
    """Format a share. Only none is 0%, and only all is 100%."""
    if TOLERANCE < value < 0.01 or 0.99 < value < 1 - TOLERANCE:
        return f"{min(max(value, 0.001), 0.999):.1%}"
    return f"{_hundredths(value)}%"


def signed(value: float, *, points: bool = False) -> str:
    """Format a difference, or its percentage points. Only none at all is shown as zero."""
    size, sign = abs(value), "-" if value < -TOLERANCE else "+"
    if TOLERANCE < size < 0.005:
        size = max(size, 0.001)
        return f"{sign}{100 * size:.1f}" if points else f"{sign}{size:.3f}"
    return f"{sign}{_hundredths(size)}" if points else f"{sign}{_hundredths(size) / 100:.2f}"


def from_and_to(before: float, after: float) -> str:
    """Say how a share moved, with a decimal if it takes one to show that."""
    shown = [share(before), share(after)]
    if shown[0] == shown[1]:
        shown = [f"{before:.1%}", f"{after:.1%}"]
    return (
        f"stayed at {share(after)}" if shown[0] == shown[1] else f"went from {' to '.join(shown)}"
    )


def _hundredths(value: float) -> int:
    """Round a half upwards, so that a mean and a share of one value agree."""
    return math.floor(100 * (value + TOLERANCE) + 0.5)


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Map each thing that is said to the names that it is said of, so that it is said once."""
    names: dict[str, list[str]] = {}
    for name, said in pairs:
        if said:
            names.setdefault(said, []).append(name)
    return names


def headline(summary: Summary) -> str:
    if summary.mean is not None:
        return figure(summary.mean)
    if not summary.scored:
        return "No score"
    if summary.pass_rate is not None:
        return f"{share(summary.pass_rate)} pass"
    if summary.labels:
        return f"Most often: {max(summary.labels, key=summary.labels.__getitem__)}"
    return counted(summary.scored, "comment")


def headlines(summaries: list[Summary]) -> list[str]:
    return [f"{summary.metric.title}: {headline(summary)}" for summary in summaries]


def direction(metric: Metric) -> str:
    if metric.scale != "numeric":
        return "Labels are counted." if metric.levels else "It gives comments, not numbers."
    better = "Higher" if metric.higher_is_better else "Lower"
    return f"{better} is better. A row passes with {pass_mark(metric)}."


def pass_mark(metric: Metric) -> str:
    mark = f"{metric.threshold:g}"
    return f"{mark} or more" if metric.higher_is_better else f"less than {mark}"


def passing(summary: Summary) -> str:
    """Say what it takes to pass, as a label if the judge picked labels."""
    metric = summary.metric
    levels = [level for level in metric.rated_levels if level.label in metric.passing_labels]
    if not (summary.labels and levels):
        return pass_mark(metric)
    least = levels[0 if metric.higher_is_better else -1]
    return f"“{least.label}”" + (" or better" if levels[1:] else "")


def likely_range(summary: Summary) -> str:
    return " to ".join(figure(x) for x in (summary.low, summary.high) if x is not None)


def own_scale(metric: Metric, level: float) -> str:
    lowest, highest = metric.bounds
    shown = round(level, 1)
    if shown == highest and level < highest - TOLERANCE:
        shown = math.floor(100 * level) / 100
    if lowest in (0, 1):
        return f"{shown:g} of {highest:g}"
    return f"{shown:g} on a scale of {lowest:g} to {highest:g}"


def counts(summary: Summary) -> str:
    return (
        f"{summary.scored:,} scored, {summary.not_applicable:,} not applicable, "
        f"{summary.failed:,} failed"
    )


def summary_cells(summary: Summary) -> list[str]:
    return [headline(summary), likely_range(summary), counts(summary)]


def outcome(score: Score | None) -> str:
    if score is None:
        return "Waiting"
    if score.status != "scored":
        return score.status.replace("_", " ").capitalize()
    if score.value is None:
        return score.label or "Comment"
    return _row_figure(score.value) + (f" ({score.label})" if score.label else "")


def _row_figure(value: float) -> str:
    """Format a score, never rounding up to a multiple of 0.05, which may be a missed pass mark."""
    hundredths = round(100 * value)
    if hundredths % 5 == 0 and hundredths > 100 * (value + TOLERANCE):
        hundredths -= 1
    return f"{hundredths / 100:.2f}"


def progress(run: Run) -> tuple[float, str]:
    """Return how full a progress bar should be, and what it should say."""
    if run.status == "running" and run.heartbeat.activity:
        return run.heartbeat.fraction or 0, run.heartbeat.activity
    outputs, scores = ("answers", "scores")
    if run.system and run.purpose != "evaluation":  # A job's system writes the rows themselves.
        outputs, scores = "drafts", "checks"
    text = f"{run.done:,} of {run.total:,} {scores}"
    if run.system and run.outputs < run.size:
        text = f"{run.outputs:,} of {run.size:,} {outputs}, {text}"
    if run.failed:
        text += f", {run.failed:,} failed"
    if run.seconds_left is not None:
        text += f", about {duration(run.seconds_left)} left"
    return run.done / run.total, text


def pace(run: Run) -> list[str]:
    heartbeat = run.heartbeat
    if run.status != "running":
        return [heartbeat.waiting] if run.status == "stopping" else []
    rate = heartbeat.per_second or 0
    return [
        (f"{rate:,.0f} a second" if rate >= 2 else f"{60 * rate:.0f} a minute") if rate else "",
        f"{counted(heartbeat.at_once, 'call')} at once" if heartbeat.at_once else "",
        "slowed by a rate limit" if heartbeat.throttled else "",
        heartbeat.waiting,
    ]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def size(run: Run, dataset: Dataset) -> str:
    """Count a run's rows, and those of the file if they are only part of it."""
    rows = counted(dataset.drawn_from or run.size, "row")
    return f"{run.size:,} of {rows}" if dataset.drawn_from else rows
