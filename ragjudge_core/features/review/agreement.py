"""A judge's scores beside people's blind labels of the same rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean

import numpy as np

from ragjudge_core.features.review.records import GOOD_OR_BAD, Label, level_passes, review_scale
from ragjudge_core.features.review.statistics import Values, kappa
from ragjudge_core.features.review.store import LabelStore
from ragjudge_core.records import Level, Metric, Row, Run, Score
from ragjudge_core.results.diagnosis import TITLES
from ragjudge_core.results.wording import counted, share
from ragjudge_core.store import Store

MIN_LABELS = 10


@dataclass(frozen=True)
class Rated:
    """One row, as the judge and people rated it."""

    row: Row
    score: Score
    labels: list[Label]
    judge: Level
    people: Level  # Several reviewers get the level nearest their mean, or the commonest.


class Agreement:
    def __init__(self, metric: Metric, rated: list[Rated]) -> None:
        self.metric = metric
        self.rated = rated
        self.scale = review_scale(metric)
        self._ordered = metric.scale == "numeric"

    @property
    def obstacle(self) -> str | None:
        """Say why there are no statistics, or return None if there are."""
        if (count := len(self.rated)) < MIN_LABELS:
            return f"Agreement needs at least {MIN_LABELS} labelled rows, and there are {count}."
        if len({each.people for each in self.rated}) == 1:
            return (
                f"Every label so far is “{self.rated[0].people.label}”, so agreement cannot be "
                "told from chance. Label more rows, until other levels turn up."
            )
        return None

    @property
    def matrix(self) -> list[list[int]]:
        """Count the rows by level, with people's levels down and the judge's across."""
        counts = Counter((each.people, each.judge) for each in self.rated)
        return [[counts[people, judge] for judge in self.scale] for people in self.scale]

    @property
    def exact(self) -> float:
        return fmean(each.judge == each.people for each in self.rated)

    @property
    def same_verdict(self) -> int:
        """Count the rows that the judge and people both passed, or both failed."""
        return len(self.rated) - self.passed_bad[0] - self.failed_good[0]

    @property
    def sentence(self) -> str:
        """Lead with pass or fail, which is what decisions rest on."""
        rows, same = counted(len(self.rated), "labelled row"), share(self.exact)
        if not self.metric.can_pass:
            return f"The judge gives the same label as people on {same} of {rows}."
        lead = "In the random sample" if self.metric is GOOD_OR_BAD else "On pass or fail"
        found = f"{lead}, the judge agrees with people on {self.same_verdict:,} of {rows}."
        return found + (f" It gives the very same level on {same}." if self.scale[2:] else "")

    @property
    def mistakes(self) -> list[str]:
        lines = [
            "The judge passed {} of the {} answers that people did not.".format(*self.passed_bad),
            "It failed {} of the {} that people passed.".format(*self.failed_good),
        ]
        return lines if self.metric.can_pass else []

    @property
    def kappa(self) -> float | None:
        return self._kappa([(each.people, each.judge) for each in self.rated])

    @property
    def passed_bad(self) -> tuple[int, int]:
        """Count the rows that the judge passed and people failed, and all that people failed."""
        bad = [each for each in self.rated if not level_passes(self.metric, each.people)]
        return sum(self._judge_passes(each) for each in bad), len(bad)

    @property
    def failed_good(self) -> tuple[int, int]:
        good = [each for each in self.rated if level_passes(self.metric, each.people)]
        return sum(not self._judge_passes(each) for each in good), len(good)

    @property
    def between_reviewers(self) -> tuple[int, float | None]:
        """Return how many times two reviewers labelled the same row, and their kappa."""
        levels = {level.label: level for level in self.scale}
        pairs = [
            (levels[one.level], levels[other.level])
            for each in self.rated
            for one, other in combinations(
                sorted(each.labels, key=lambda x: x.reviewer.casefold()), 2
            )
        ]
        return len(pairs), self._kappa(pairs) if len(pairs) >= MIN_LABELS else None

    @cached_property
    def disagreements(self) -> list[Rated]:
        """List the rows on which the judge and people differ, the widest gap first."""
        differing = [each for each in self.rated if each.judge != each.people]
        return sorted(differing, key=lambda x: -abs((x.judge.value or 0) - (x.people.value or 0)))

    def _kappa(self, pairs: list[tuple[Level, Level]]) -> float | None:
        place = {level: n for n, level in enumerate(self.scale)}
        return kappa([(place[a], place[b]) for a, b in pairs], ordered=self._ordered)

    def _judge_passes(self, each: Rated) -> bool:
        value = each.score.value
        return each.judge.passing if value is None else self.metric.passes(value)


def agreement(store: Store, run: Run, metric: Metric) -> Agreement:
    by_row = _by_row(store, run, metric)
    rows = store.results.rows(run, sorted(by_row))
    scored = ((row, _score(row, metric)) for row in rows)
    return Agreement(
        metric,
        [
            Rated(row, score, its, level_of(metric, score), _consensus(metric, its))
            for row, score in scored
            if score and score.status == "scored" and (its := by_row[row.position])
        ],
    )


def mean_labels(store: Store, run: Run, metric: Metric) -> Values:
    """Give each row's mean random label, from 0 to 1, or NaN. A passing category is 1."""
    values, means = _values(metric), np.full(run.size, np.nan)
    for at, its in _by_row(store, run, metric).items():
        means[at] = fmean(values[label.level] for label in its)
    return means


def level_of(metric: Metric, score: Score) -> Level:
    scale, value = review_scale(metric), score.value
    if value is None:
        return next(level for level in scale if level.label == score.label)
    return min(scale, key=lambda level: abs((metric.value_of(level) or 0) - value))


def _score(row: Row, metric: Metric) -> Score | None:
    if metric is not GOOD_OR_BAD:
        return row.scores.get(metric.name)
    if not row.verdict or row.verdict.judged == "unjudged":
        return None
    label = "bad" if row.verdict.judge_problem else "good"
    return Score(status="scored", label=label, rationale=f"{TITLES[row.verdict.judged]}.")


def _by_row(store: Store, run: Run, metric: Metric) -> dict[int, list[Label]]:
    by_row, values = defaultdict(list), _values(metric)
    for label in LabelStore(store.engine).of([run], metric):
        if label.level in values:
            by_row[label.position].append(label)
    return by_row


def _values(metric: Metric) -> dict[str, float]:
    numeric = metric.scale == "numeric"
    return {
        level.label: metric.value_of(level) or 0 if numeric else float(level.passing)
        for level in review_scale(metric)
    }


def _consensus(metric: Metric, labels: list[Label]) -> Level:
    """Give the level nearest the labels' mean, or the commonest. A tie goes to the first."""
    values, counts = _values(metric), Counter(label.level for label in labels)
    mean = fmean(values[label.level] for label in labels)
    fit = {
        x: -round(abs(values[x.label] - mean), 9) if metric.scale == "numeric" else counts[x.label]
        for x in review_scale(metric)
    }
    return max(fit, key=fit.__getitem__)
