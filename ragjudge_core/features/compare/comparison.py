"""Is the candidate run better than the baseline?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import scores
from ragjudge_core.features.compare.changes import (
    PROBLEMS,
    Change,
    direction,
    gain_positive,
    obstacle,
    shared_checks,
    with_verdicts,
)
from ragjudge_core.features.compare.pairing import UNPAIRED, Numbers, first_rows
from ragjudge_core.features.compare.scores import Values
from ragjudge_core.features.compare.statistics import Contrast, Mean, decide, unpaired
from ragjudge_core.metrics import scoring
from ragjudge_core.records import Metric, Row, Run
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.deciding import with_pass_marks, with_tuning
from ragjudge_core.results.diagnosis import diagnose
from ragjudge_core.results.summary import recent
from ragjudge_core.store import Store
from ragjudge_core.store.results import BLANK, PAGE

MIN_CLUSTERS = 5
MIN_PAIRED_SHARE = 0.25
MAX_GROUPS = 30
# A rise of this share in refusals or in unscored rows could decide a verdict.
NOTABLE_RISE = 0.05
NOTABLE_SHIFT = 0.1  # In the share of rows that are not in English.
FOOLED_BY_REFUSALS = ("groundedness", "faithfulness", PROBLEMS.name)

Mask = NDArray[np.bool_]
Labels = Sequence[Sequence[str | None]]


class Side(NamedTuple):
    """One run's scores on one metric."""

    values: Values  # Each pair, or each unpaired row, has one. It is NaN where there is no score.
    not_applicable: int  # This and `failed` count compared rows only.
    failed: int


class Comparison:
    """Two runs, each taken as a whole, such as two weeks of logs."""

    is_paired = False

    def __init__(
        self,
        store: Store,
        baseline: Run,
        candidate: Run,
        margin: float | None,
        redone: Sequence[Run],
    ) -> None:
        """Take two runs. `margin` is the largest loss that still counts as no worse.

        The scores of the jobs in `redone` stand in for those of an older embedded method.
        """
        _require_comparable(baseline, candidate, margin)
        self.baseline, self.candidate, self.margin = baseline, candidate, margin
        self._store = store
        self._redone = {job.about[0]: job for job in redone}
        self._sides: dict[str, list[Side]] = {}

    @property
    def runs(self) -> tuple[Run, Run]:
        return self.baseline, self.candidate

    @cached_property
    def questions_differ(self) -> bool:
        if self.is_paired:
            return False
        ours, theirs = (set(self._store.datasets.keys(x.dataset_id).question) for x in self.runs)
        return len(ours & theirs) < MIN_PAIRED_SHARE * min(len(ours), len(theirs))

    @property
    def scored_again(self) -> list[Run]:
        return [run for run in self.runs if run.id in self._redone]

    @property
    def pooled(self) -> list[Run]:
        """List the runs whose answers came from several systems."""
        return [
            x for x in self.runs if self._store.datasets.get(x.dataset_id).pools and not x.system
        ]

    @property
    def has_marks(self) -> bool:
        return any(diagnose(self._store, run).by_people for run in self.runs)

    @property
    def reworded(self) -> list[Metric]:
        """List the built-in rubrics that an LLM was given in other words in each run."""
        return [
            theirs.metric
            for ours, theirs in shared_checks(*self.runs)
            if theirs.metric.built_in
            and theirs.judge.connection
            and not obstacle(ours, theirs)
            and ours.metric.instructions != theirs.metric.instructions
        ]

    @cached_property
    def language_shift(self) -> tuple[float, float] | None:
        """Give each run's share of rows for the multilingual models, if the two differ much."""
        if not any(scoring.runs_a_model(check) for _, check in shared_checks(*self.runs)):
            return None
        ours, theirs = (diagnose(self._store, run).multilingual / run.size for run in self.runs)
        return (ours, theirs) if abs(ours - theirs) > NOTABLE_SHIFT else None

    @cached_property
    def changes(self) -> list[Change]:
        measured = [
            obstacle(ours, theirs) or self.measure(theirs.metric)
            for ours, theirs in shared_checks(*map(self._as_compared, self.runs))
        ]
        return list(map(self._withhold_if_answering_less, with_verdicts(measured, self.margin)))

    @cached_property
    def problems(self) -> Change:
        """Compare the share of rows with a problem, as the metrics of both runs tell it."""
        if self._redone:
            return Change(PROBLEMS, reason="An older method of the embedded judge scored a run.")
        if not self._deciding:
            return Change(PROBLEMS, reason="No metric could be compared.")
        [change] = with_verdicts([self.measure(PROBLEMS)], self.margin)
        return self._withhold_if_answering_less(change)

    def change_in(self, metric: Metric) -> Change:
        if metric is PROBLEMS:
            return self.problems
        return next(change for change in self.changes if change.metric.name == metric.name)

    def by_group(self, metric: Metric, column: str) -> dict[str, Change]:
        """Compare within each of a column's largest groups, and put the worst group first."""
        labels = [self._store.results.cells(run, column) for run in self.runs]
        return {names[0]: change for names, change in self.by_sets(metric, labels, []).items()}

    def by_sets(
        self, metric: Metric, labels: Labels, sets: Sequence[Sequence[str]]
    ) -> dict[tuple[str, ...], Change]:
        """Compare within each of the largest groups, and these sets. Each position has a label."""
        sides = [[x or BLANK for x in side] for side in self.labels(*labels)]
        sizes = Counter(sides[0] + sides[1])
        largest = sorted(sizes, key=lambda name: (-sizes[name], name))[:MAX_GROUPS]
        tested = [*((name,) for name in largest), *map(tuple, sets)]
        ours, theirs = map(np.array, sides)
        measured = [self.measure(metric, (np.isin(ours, x), np.isin(theirs, x))) for x in tested]
        named = zip(tested, with_verdicts(measured, self.margin), strict=True)
        return dict(sorted(named, key=lambda item: _gain(item[1])))

    def each_row(self, run: Run, metrics: Sequence[Metric]) -> Iterator[tuple[Row, Finding]]:
        """Give each row with its verdict by these metrics alone, under the candidate's marks."""
        checks = self._judged_alike(self._as_compared(run), metrics).checks
        for start in range(0, run.size, PAGE):
            for row in self._rows(run, list(range(start, min(start + PAGE, run.size)))):
                found = Finding(checks, row)
                if checks != run.checks and row.verdict:
                    row = row.replace(verdict=found.verdict.replace(mark=row.verdict.mark))
                yield row, found

    @cached_property
    def declined(self) -> list[Mask]:
        """Tell, for each side's values, whether the answer is empty or a refusal."""
        rows = (self._store.verdicts.column(x.id, "declined", but=False) for x in self.runs)
        return [np.isin(first_rows(x), list(its)) for x, its in zip(self._pairs, rows, strict=True)]

    @property
    def refusals(self) -> tuple[float, float]:
        ours, theirs = (float(side.mean()) for side in self.declined)
        return ours, theirs

    def sides(self, metric: Metric) -> list[Side]:
        if metric.name not in self._sides:
            both = zip(self.runs, self._pairs, strict=True)
            self._sides[metric.name] = [_side(self.stored(x, metric), pairs) for x, pairs in both]
        return self._sides[metric.name]

    def stored(self, run: Run, metric: Metric) -> Values:
        """Give each row's value, and whether the judge failed on it."""
        if metric is PROBLEMS:
            if (alike := self._judged_alike(run, self._deciding)) != run:
                return scores.problems_under(self._store, alike.model_dump_json())
            return scores.stored(self._store, run, metric)
        job = self._redone.get(run.id, run)
        redone = any(check.metric.name == metric.name for check in job.checks)
        return scores.stored(self._store, job if redone else run, metric)

    def as_json(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline.id,
            "candidate": self.candidate.id,
            "paired": len(first_rows(self._pairs[0])) if self.is_paired else None,
            "unpaired": _by_run(*map(len, self.unpaired)),
            "scored_again": [run.id for run in self.scored_again],
            "refusals": _by_run(*self.refusals),
            "language_shift": self.language_shift and _by_run(*self.language_shift),
            "problems": _figures(self.problems),
            "metrics": {change.metric.name: self._as_json(change) for change in self.changes},
        }

    @property
    def unpaired(self) -> tuple[Numbers, Numbers]:
        """Return the positions in each run that are in no pair."""
        return self._pairs

    def measure(self, metric: Metric, among: tuple[Mask, Mask] | None = None) -> Change:
        """Test a metric's change, with no verdict yet. `among` picks from each side's values."""
        sides = [side.values for side in self.sides(metric)]
        if among:
            sides = [np.where(mask, x, np.nan) for mask, x in zip(among, sides, strict=True)]
        return between(metric, *map(scores.mean_of, sides, self._clusters))

    def labels(self, ours: Sequence[str | None], theirs: Sequence[str | None]) -> Labels:
        """Turn each position's label into that of each side's values."""
        return [ours, theirs]

    @property
    def _pairs(self) -> tuple[Numbers, Numbers]:
        """Give, for each run, the place of each position among its side's values."""
        return np.arange(self.baseline.size), np.arange(self.candidate.size)

    @cached_property
    def _clusters(self) -> list[Numbers]:
        return [scores.numbered(scores.together(self._store, run)) for run in self.runs]

    def _at_worst(self, before: Values, after: Values, worst: float) -> Contrast:
        """Test the change as if the scores that were lost had been the worst."""
        filled = after.copy()
        filled[np.flatnonzero(np.isnan(after))[: _lost(before, after)]] = worst
        ours, theirs = map(scores.mean_of, (before, filled), self._clusters)
        assert ours and theirs  # Both had enough scores for a verdict.
        return unpaired(ours, theirs)

    @cached_property
    def _deciding(self) -> list[Metric]:
        return [change.metric for change in self.changes if change.test]

    def _judged_alike(self, run: Run, metrics: Sequence[Metric]) -> Run:
        """Keep these metrics, at the candidate's pass marks and tuning: moving those is no change.

        A metric that has no say in any verdict stays too, so that the stored ones still serve.
        """
        marks = {metric.name: metric.threshold for metric in metrics}

        def has_no_say(metric: Metric) -> bool:
            return (
                not metric.can_pass or recent(self._store, run, metric).not_applicable == run.size
            )

        kept = [x for x in run.checks if x.metric.name in marks or has_no_say(x.metric)]
        return run.replace(checks=with_tuning(with_pass_marks(kept, marks), self.candidate.tuning))

    def _as_json(self, change: Change) -> dict[str, Any]:
        ours, theirs = self.sides(change.metric)
        return _figures(change) | {
            "not_applicable": _by_run(ours.not_applicable, theirs.not_applicable),
            "failed": _by_run(ours.failed, theirs.failed),
        }

    def _as_compared(self, run: Run) -> Run:
        job = self._redone.get(run.id, run)
        checks = {check.metric.name: check for check in (*run.checks, *job.checks)}
        return run.replace(checks=list(checks.values()))

    def _rows(self, run: Run, positions: list[int]) -> list[Row]:
        rows = self._store.results.rows(run, positions)
        if not (job := self._redone.get(run.id)):
            return rows
        both = zip(rows, self._store.results.rows(job, positions), strict=True)
        return [row.replace(scores=row.scores | again.scores) for row, again in both]

    def _withhold_if_answering_less(self, change: Change) -> Change:
        """Withhold a good verdict that the candidate may have earned by answering less."""
        metric = change.metric
        if change.verdict not in ("better", "no_worse"):
            return change
        if metric.name in FOOLED_BY_REFUSALS and self.refusals[1] > self.refusals[0] + NOTABLE_RISE:
            reason = (
                "The candidate refuses more often, and saying nothing is an easy way to avoid "
                "mistakes."
            )
            return replace(change, verdict="cannot_tell", reason=reason)
        before, after = (side.values for side in self.sides(metric))
        lost = _lost(before, after)
        if lost <= NOTABLE_RISE * (lost + np.count_nonzero(~np.isnan(after))):
            return change
        test = self._at_worst(before, after, 0 if direction(metric) > 0 else 1)
        if decide([gain_positive(test, metric)], self.margin)[0] in ("better", change.verdict):
            return change
        reason = f"The candidate has {lost:,} fewer scored rows, which could hide a loss."
        return replace(change, verdict="cannot_tell", reason=reason)


def between(metric: Metric, before: Mean | None, after: Mean | None) -> Change:
    fewest = min(each.clusters if each else 0 for each in (before, after))
    if not (before and after) or fewest < MIN_CLUSTERS:
        reason = f"Too few questions have a score in one of the runs: {fewest}, and it takes "
        return Change(metric, reason=f"{reason}{MIN_CLUSTERS}.", paired=False)
    return Change(metric, unpaired(before, after), means=(before.value, after.value), paired=False)


def _lost(before: Values, after: Values) -> int:
    """Count how many fewer scores the candidate has than it would at the baseline's rate."""
    return round(float(np.isnan(after).sum() - np.isnan(before).mean() * len(after)))


def _side(stored: Values, pairs: Numbers) -> Side:
    values, failed = stored[pairs != UNPAIRED].T
    unscored, failures = int(np.isnan(values).sum()), int(failed.sum())
    return Side(scores.pair_means(stored[:, 0], pairs), unscored - failures, failures)


def _require_comparable(baseline: Run, candidate: Run, margin: float | None) -> None:
    if margin is not None and not 0 < margin < 1:
        raise UserError("Give the margin on the scale of 0 to 1, such as 0.05.")
    for run in (baseline, candidate):
        if run.status != "completed":
            raise UserError(f"{run.name} is {run.status}, not completed. Let it finish first.")
    if not shared_checks(baseline, candidate):
        raise UserError(
            f"{baseline.name} and {candidate.name} have no metric in common. Run both with the "
            "same metrics."
        )


def _figures(change: Change) -> dict[str, Any]:
    test = change.test
    return {name: test and getattr(test, name) for name in ("difference", "low", "high")} | {
        "pairs": test.rows if test and change.paired else None,
        "verdict": change.verdict,
        "reason": change.reason,
        "rows_needed": change.rows_needed,
        "means": change.means and _by_run(*change.means),
    }


def _gain(change: Change) -> float:
    return direction(change.metric) * change.test.difference if change.test else np.inf


def _by_run(ours: object, theirs: object) -> dict[str, object]:
    return {"baseline": ours, "candidate": theirs}
