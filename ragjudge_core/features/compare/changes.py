"""One metric's change between two runs, its verdict, and whether the runs can be compared on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragjudge_core.features.compare.statistics import Contrast, Decision, decide, rows_needed
from ragjudge_core.records import Check, Metric, Run

# A row scores 1 on this if it has a problem. No real metric can have such a name.
PROBLEMS = Metric(
    name="(problems)", title="Rows with a problem", method="diagnosis", higher_is_better=False
)


@dataclass(frozen=True)
class Change:
    """One metric's difference, over all the rows or a group of them."""

    metric: Metric
    test: Contrast | None = None
    verdict: Decision | None = None
    means: tuple[float, float] | None = None
    reason: str = ""  # Why there is no verdict, or why one was held back.
    rows_needed: int | None = None
    other_instrument: bool = False
    paired: bool = True

    @property
    def is_real(self) -> bool:
        return self.verdict in ("better", "worse")


def in_a_series(changes: Sequence[Change]) -> list[Change]:
    """Decide again changes that come from separate comparisons. One held back stays so."""
    decided = with_verdicts(changes)
    return [old if old.reason else new for old, new in zip(changes, decided, strict=True)]


def with_verdicts(changes: Sequence[Change], margin: float | None = None) -> list[Change]:
    """Decide the changes together, so that having many raises no more false alarms."""
    tests = [gain_positive(each.test, each.metric) for each in changes if each.test]
    verdicts = iter(zip(tests, decide(tests, margin), strict=True))

    def decided(change: Change) -> Change:
        test, verdict = next(verdicts)
        needed = rows_needed(test, margin, len(tests)) if verdict == "cannot_tell" else None
        return replace(change, verdict=verdict, rows_needed=needed)

    return [decided(change) if change.test else change for change in changes]


def direction(metric: Metric) -> int:
    return 1 if metric.higher_is_better or metric.scale != "numeric" else -1


def gain_positive(test: Contrast, metric: Metric) -> Contrast:
    """Flip a test where lower is better, so that a gain is always a positive difference."""
    if direction(metric) > 0:
        return test
    return test._replace(difference=-test.difference, low=-test.high, high=-test.low)


SCORING_FIELDS = {"method", "instructions", "levels", "rule", "k", "basis", "higher_is_better"}


def shared_checks(baseline: Run, candidate: Run) -> list[tuple[Check, Check]]:
    ours = {check.metric.name: check for check in baseline.checks}
    return [(ours[c.metric.name], c) for c in candidate.checks if c.metric.name in ours]


def obstacle(ours: Check, theirs: Check) -> Change | None:
    metric = theirs.metric
    if ours.judge.identity != theirs.judge.identity:
        reason = f"The judges differ: {ours.judge.identity} and {theirs.judge.identity}."
    elif _scoring(ours.metric) != _scoring(metric):
        reason = "The runs used different versions of this metric."
    elif not metric.can_pass:
        return Change(metric, reason="It has neither numbers nor passing labels to compare.")
    else:
        return None
    return Change(metric, reason=reason, other_instrument=True)


def comparable(baseline: Run, candidate: Run) -> list[Metric]:
    return [y.metric for x, y in shared_checks(baseline, candidate) if not obstacle(x, y)]


def _scoring(metric: Metric) -> object:
    """Give what makes a metric one instrument. A built-in one stays so when it is reworded."""
    if metric.built_in:
        return metric.method, metric.k, [(level.label, level.value) for level in metric.levels]
    return metric.model_dump(include=SCORING_FIELDS)


def judged_alike(run: Run, other: Run, metric: Metric) -> bool:
    """Tell whether two runs' own figures on a metric mean the same."""
    names = {each.name for each in comparable(run, other)}
    if metric is not PROBLEMS:
        return metric.name in names
    same_lines = (_pass_marks(run), run.tuning) == (_pass_marks(other), other.tuning)
    return bool(names) and same_lines and names == {*_pass_marks(run)}


def _pass_marks(run: Run) -> dict[str, float]:
    return {x.metric.name: x.metric.threshold for x in run.checks if x.metric.can_pass}
