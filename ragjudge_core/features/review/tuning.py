"""Fitting the embedded judge's lines between good and bad to people's marks.

See docs/reference/reviewing.md.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.records import TOLERANCE, Check, Row, Run, Tuning
from ragjudge_core.records.metrics import MetricRole
from ragjudge_core.records.scores import WRONG_FACT
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.deciding import with_tuning
from ragjudge_core.results.diagnosis import CAUSES
from ragjudge_core.store.verdicts import answer_key
from ragjudge_core.workspace import Feature

MIN_MARKS = 30
MAX_MARKS = 500
MAX_RUNS = 20  # Marks are gathered from so many of the latest runs.
MISS_COST = 2  # In false alarms: a wrong answer that goes unread does the more harm.
# The lines that are tried for each role. The usual one comes first, so that it wins a tie.
SCORE_LINES = (None, 0.4, 0.6, 0.3, 0.7, 0.8)
LINES: dict[str, tuple[MetricRole, Sequence[float | None]]] = {
    "least_support": ("grounding", (WRONG_FACT, 0.05, 0.2, 0.01, 0.3, 0)),
    "least_grounding": ("grounding", SCORE_LINES),
    "least_right": ("right_answer", SCORE_LINES),
}

Flags = NDArray[np.bool_]


class Mistakes(NamedTuple):
    false_alarms: int  # People called the row good, and the judge found a problem.
    misses: int

    @classmethod
    def of(cls, flagged: Flags, bad: Flags) -> "Mistakes":
        return cls(int((flagged & ~bad).sum()), int((bad & ~flagged).sum()))


class Trial(NamedTuple):
    """The judge as it is, beside a tuned one that is tried on marks which it was not fitted to."""

    good: int
    bad: int
    before: Mistakes
    after: Mistakes
    tuning: Tuning | None  # There is none unless it is a gain.


class Tuner(Feature):
    def marked_rows(self, run: Run) -> list[Row]:
        """List the marked answers of this run, and then of recent runs like it, each once."""
        recent = (
            x for x in self._store.within(run.project).runs.newest(MAX_RUNS) if _are_alike(x, run)
        )
        found: dict[str, Row] = {}
        for each in (run, *recent):
            marked = sorted(self._store.verdicts.column(each.id, "opinion"))
            # A long file of thumbs is read evenly, since it may be sorted.
            for row in self._store.results.rows(each, marked[:: len(marked) // MAX_MARKS + 1]):
                if row.verdict and row.verdict.judged != "unjudged":
                    found.setdefault(answer_key(row.sample), row)
            if len(found) >= MAX_MARKS:
                break
        return list(found.values())[:MAX_MARKS]

    def trial(self, run: Run, rows: Sequence[Row]) -> Trial:
        figures = self._workspace.results.diagnosis(run)
        return fit(run.checks, rows, figures.judge_problems / (figures.judged or 1))


def is_tunable(run: Run) -> bool:
    return bool(_roles(run.checks) & {"grounding", "right_answer"})


def described(tuning: Tuning) -> list[str]:
    """Say what a tuning changes."""
    lines = []
    if not tuning.least_support:
        lines.append("One wrong sentence no longer spoils an answer by itself.")
    elif tuning.least_support != WRONG_FACT:
        lines.append(
            f"A sentence spoils an answer if its support is under {tuning.least_support:g}, where "
            f"it was {WRONG_FACT:g}."
        )
    scores = {"groundedness": tuning.least_grounding, "correctness": tuning.least_right}
    return lines + [f"An answer is bad with {name} under {x:g}." for name, x in scores.items() if x]


def fit(checks: Sequence[Check], rows: Sequence[Row], flagged_share: float) -> Trial:
    """Choose the lines with the fewest mistakes, and try that choice with each mark left out.

    People read flagged rows most, so marks are weighed to match the run's `flagged_share`.
    """
    bad = np.array([row.outcome in CAUSES for row in rows])
    now = flags(checks, rows)
    tunings, flagged = zip((None, now), *_candidates(checks, rows), strict=True)
    weights = np.where(now, flagged_share, 1 - flagged_share) * np.where(bad, MISS_COST, 1)
    weights *= len(rows) / np.where(now, now.sum(), (~now).sum())
    costs = (np.array(flagged) != bad) * weights
    total = costs.sum(axis=1)
    left_out = (total[:, None] - costs).round(6).argmin(axis=0), np.arange(len(rows))
    before, after = Mistakes.of(now, bad), Mistakes.of(np.array(flagged)[left_out], bad)
    is_gain = sum(after) < sum(before) and costs[left_out].sum() < total[0] - TOLERANCE
    best = tunings[total.round(6).argmin()] if is_gain else None
    return Trial(int((~bad).sum()), int(bad.sum()), before, after, best)


def _candidates(checks: Sequence[Check], rows: Sequence[Row]) -> Iterator[tuple[Tuning, Flags]]:
    """Give each set of lines with the rows that it flags, which are those under any one line."""
    usual = Tuning(marks=len(rows))
    lenient = usual.replace(**dict.fromkeys(LINES, 0))
    options = [
        [
            ({name: line}, flags(with_tuning(checks, lenient.replace(**{name: line})), rows))
            for line in lines
        ]
        for name, (role, lines) in LINES.items()
        if role in _roles(checks)
    ]
    for chosen in product(*options):
        lines, flagged = zip(*chosen, strict=True)
        yield usual.replace(**ChainMap(*lines)), np.any(flagged, axis=0)


def flags(checks: Sequence[Check], rows: Sequence[Row]) -> Flags:
    return np.array([Finding(checks, row).outcome in CAUSES for row in rows])


def _roles(checks: Sequence[Check]) -> set[MetricRole]:
    return {check.metric.role for check in checks if check.judge.kind == "embedded"}


def _are_alike(one: Run, other: Run) -> bool:
    def instruments(run: Run) -> set[tuple[str, str]]:
        return {(check.metric.name, check.judge.identity) for check in run.checks}

    return one != other and (instruments(one), {*one.tags}) == (instruments(other), {*other.tags})
