"""Scores corrected by people's random labels. Labels change, so nothing here is kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ragjudge_core.features.compare.changes import PROBLEMS, Change
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.conclusions import VERDICTS
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.pairing import Numbers
from ragjudge_core.features.compare.scores import pair_means, stored
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.agreement import MIN_LABELS, mean_labels
from ragjudge_core.features.review.records import GOOD_OR_BAD
from ragjudge_core.features.review.statistics import Corrected, Values, corrected
from ragjudge_core.records import Metric, Run
from ragjudge_core.results.wording import counted, figure, share, signed
from ragjudge_core.workspace import Feature

METHOD = (
    "A corrected figure estimates what people would give if they labelled every row. It combines "
    "their labels of some random rows with the judge's scores of all rows (prediction-powered "
    "inference, PPI++), so its likely range allows for the judge's mistakes."
)


@dataclass(frozen=True)
class Correction:
    metric: Metric
    paired: bool
    labels: int  # Rows, or pairs that are labelled in both runs.
    figures: Corrected | None = None
    reason: str = ""  # Why there are no figures.

    @property
    def headline(self) -> str:
        if not (found := self.figures):
            return ""
        if self.metric is GOOD_OR_BAD:
            part, high, low = (share(1 - x) for x in found[:3])
            return (
                f"Going by {self.labels:,} random rows, people would find a problem in {part} of "
                f"all rows (likely range {low} to {high})."
            )
        what = "mean" if self.metric.scale == "numeric" else "pass rate"
        estimate, low, high = map(signed if self.paired else figure, found[:3])
        what = "difference" if self.paired else what
        return f"Corrected {what} {estimate}, likely range {low} to {high}."

    @property
    def verdict(self) -> str | None:
        """Call a corrected difference better or worse, if its likely range leaves out zero."""
        if not self.paired or not (found := self.figures) or found.low <= 0 <= found.high:
            return None
        return "better" if (found.estimate > 0) == self.metric.higher_is_better else "worse"

    @property
    def note(self) -> str:
        if not (found := self.figures):
            return self.reason
        noun = "pair" if self.paired else "row"
        if not found.more_labels:
            return f"People labelled all {counted(self.labels, noun)}, so this is their own figure."
        return (
            f"From {counted(self.labels, noun)} that people labelled. {found.more_labels} more "
            f"would take the range's width from {found.high - found.low:.2f} to about "
            f"{found.width_with_more:.2f}."
        )


class Corrections(Feature):
    def of_run(self, run: Run, metric: Metric) -> Correction | None:
        """Correct a run's figure on a metric, or return None if labels cannot correct it."""
        if run.status != "completed" or not _judged(run, metric):
            return None
        if np.isnan(people := mean_labels(self._store, run, metric)).all():
            return _correction(metric, np.empty((1, 0)), np.empty(0), np.empty(0, np.intp))
        judge = stored(self._store, run, PROBLEMS if metric is GOOD_OR_BAD else metric)[:, 0]
        judge = 1 - judge if metric is GOOD_OR_BAD else judge
        keys = self._store.datasets.keys(run.dataset_id)
        together = [x or asked for x, asked in zip(keys.conversation, keys.question, strict=True)]
        clusters = np.unique(together[: run.size], return_inverse=True)[1]
        return _correction(metric, np.array([people]), judge, clusters)

    def of_change(self, comparison: Comparison, change: Change) -> Correction | None:
        """Correct a difference. That takes labels of the same questions, and so pairs."""
        metric = change.metric
        if not (isinstance(comparison, PairedComparison) and change.test):
            return None
        if not _judged(comparison.candidate, metric):
            return None
        pairing = comparison.pairing
        sides = zip(comparison.runs, (pairing.baseline, pairing.candidate), strict=True)
        people = [pair_means(mean_labels(self._store, run, metric), pairs) for run, pairs in sides]
        before, after = comparison.sides(metric)
        return _correction(metric, np.array(people), after.values - before.values, pairing.clusters)

    def objections(self, comparison: Comparison) -> list[str]:
        """Say where people's labels do not bear out the judge's verdict."""
        found = []
        for change in comparison.changes:
            correction = self.of_change(comparison, change)
            if not (correction and correction.figures and change.test):
                continue
            title, people = change.metric.title, correction.verdict
            said = f"The judge's verdict on {title} is “{VERDICTS[change.verdict].lower()}”"
            within = correction.figures.low <= change.test.difference <= correction.figures.high
            if people and people != change.verdict:
                found.append(f"{said}, but by people's labels the candidate is {people}.")
            elif not people and not within and change.verdict not in (None, "cannot_tell"):
                found.append(f"{said}, but people's labels do not bear that out.")
        return found

    def run_json(self, run: Run) -> dict[str, Any]:
        """Give a run's summary as JSON, with each metric's corrected figure."""
        found = self._workspace.results.as_json(run)
        for metric in (check.metric for check in run.checks):
            found["metrics"][metric.name]["corrected"] = _as_json(self.of_run(run, metric))
        match = marks.match(self._store, run)
        good_rows = _as_json(self.of_run(run, GOOD_OR_BAD))
        return found | {"feedback": match and match._asdict(), "corrected_good": good_rows}

    def comparison_json(self, comparison: Comparison) -> dict[str, Any]:
        found = comparison.as_json()
        for change in comparison.changes:
            correction = self.of_change(comparison, change)
            found["metrics"][change.metric.name]["corrected"] = _as_json(correction)
        return found | {"objections": self.objections(comparison)}


def _as_json(correction: Correction | None) -> dict[str, Any] | None:
    if not correction:
        return None
    figures = correction.figures._asdict() if correction.figures else {}
    blank = dict.fromkeys(Corrected._fields)
    return blank | figures | {"labels": correction.labels, "reason": correction.reason}


def _judged(run: Run, metric: Metric) -> bool:
    judges = {check.metric.name: check.judge for check in run.checks}
    return metric is GOOD_OR_BAD or (metric.can_pass and judges[metric.name].is_a_model)


def _correction(metric: Metric, sides: Values, judge: Values, clusters: Numbers) -> Correction:
    """Correct a figure. `sides` holds people's values for one run, or for two compared runs."""
    paired = len(sides) == 2
    people = sides[1] - sides[0] if paired else sides[0]
    known = ~np.isnan(people + judge)
    if (count := int(known.sum())) < MIN_LABELS:
        what = "questions labelled in both runs" if paired else "labelled rows"
        reason = f"A corrected figure needs {MIN_LABELS} {what}, and has {count}."
    elif np.ptp(sides[:, known]) == 0:
        reason = "Every label so far counts the same. A corrected figure needs some that differ."
    else:
        rest = ~known & ~np.isnan(judge)
        ordered = np.concatenate([clusters[known], clusters[rest]])
        figures = corrected(people[known], judge[known], judge[rest], -1 if paired else 0, ordered)
        return Correction(metric, paired, count, figures)
    return Correction(metric, paired, count, reason=reason)
