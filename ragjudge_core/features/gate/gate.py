"""Whether a run or a comparison lets a change through."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.records import TOLERANCE, Metric, Run, Summary
from ragjudge_core.results import wording
from ragjudge_core.results.summary import MAX_FAILED_GATED, UNFINISHED, faults

if TYPE_CHECKING:
    from ragjudge_core.features.compare.changes import Change
    from ragjudge_core.features.compare.comparison import Comparison

FAILED = 1
MAX_NAMED_ROWS = 100  # A pull request's comment has a limit. JUnit names every row.
Outcome = Literal["passed", "failed", "undecided", "not gated"]


class Bound(NamedTuple):
    metric: str
    side: Literal["under", "over"]  # The gate fails on this side of the value.
    value: float

    def holds(self, figure: float) -> bool:
        room = figure - self.value if self.side == "under" else self.value - figure
        return room >= -TOLERANCE

    def __str__(self) -> str:
        return f"at {'least' if self.side == 'under' else 'most'} {self.value:g}"


class GateResult(NamedTuple):
    name: str  # A metric's name, or a row's id.
    cells: list[str]
    outcome: Outcome = "not gated"
    reason: str = ""


@dataclass(frozen=True)
class Gate:
    title: str
    header: list[str]
    findings: list[GateResult]
    faults: list[str]  # Why the scores cannot be relied on at all.
    notes: Sequence[str] = ()
    rows: Sequence[GateResult] = ()  # Each one's only cell is its question.

    @property
    def exit_status(self) -> int:
        outcomes = {finding.outcome for finding in (*self.findings, *self.rows)}
        if "failed" in outcomes and not self.faults:
            return FAILED
        return UNFINISHED if self.faults or "undecided" in outcomes else 0

    @property
    def is_set(self) -> bool:
        return bool(self.rows) or any(each.outcome != "not gated" for each in self.findings)

    @property
    def stopping_rows(self) -> list[GateResult]:
        return _stopping(self.rows)

    @property
    def row_count(self) -> list[str]:
        counts = Counter[str](row.outcome for row in self.rows)
        said = {
            "failed": "passed in the baseline, and not now",
            "undecided": "passed in the baseline, and could not be judged now",
            "not gated": "did not pass, and had not passed in the baseline",
            "passed": "passed",
        }
        return [f"{wording.counted(counts[x], 'row')} {said[x]}." for x in said if counts[x]]

    @property
    def conclusion(self) -> list[str]:
        named = [*_stopping(self.findings), *self.stopping_rows[:MAX_NAMED_ROWS]]
        lines = [*self.faults, *self.row_count, *(f"{x.name}: {x.reason}" for x in named)]
        verdict = {0: "passed", FAILED: "failed", UNFINISHED: "could not be decided"}
        return [f"The gate {verdict[self.exit_status]}.", *lines] if self.is_set else lines


def _stopping(results: Sequence[GateResult]) -> list[GateResult]:
    return [each for each in results if each.outcome in ("failed", "undecided")]


def bound(side: Literal["under", "over"], given: str, metrics: Sequence[Metric]) -> Bound:
    """Parse a bound that is given as METRIC=VALUE."""
    name, _, number = (part.strip() for part in given.rpartition("="))
    try:
        value = float(number)
    except ValueError:
        value = -1
    if not name or not 0 <= value <= 1:
        raise UserError(
            f"--fail-{side} {given} should read METRIC=VALUE, with a value from 0 to 1, as in "
            f"{metrics[0].name}=0.8."
        )
    if not (metric := next((each for each in metrics if each.answers_to(name)), None)):
        names = ", ".join(each.name for each in metrics)
        raise UserError(f"--fail-{side} names {name}, but the run's metrics are {names}.")
    if not metric.can_pass:
        raise UserError(f"{metric.name} has neither numbers nor passing labels to gate on.")
    return Bound(metric.name, side, value)


def of_run(
    run: Run, summaries: list[Summary], bounds: Sequence[Bound] = (), failing: float | None = None
) -> Gate:
    findings = [
        _check_bounds(each, [x for x in bounds if x.metric == each.metric.name])
        for each in summaries
    ]
    usual = MAX_FAILED_GATED if bounds else None
    too_many = faults(run, summaries, usual if failing is None else failing)
    return Gate(run.name, wording.SUMMARY_HEADER, findings, too_many)


def of_comparison(
    comparison: "Comparison", summaries: list[Summary], gated: bool, failing: float | None = None
) -> Gate:
    """Build the gate of a comparison. `summaries` are the candidate's."""
    from ragjudge_core.features.compare import conclusions, rescoring

    def finding(change: "Change") -> GateResult:
        verdict, difference = conclusions.VERDICTS[change.verdict], conclusions.difference(change)
        likely = conclusions.likely_range(change)
        cells = [verdict, difference, likely, conclusions.denominators(comparison, change)]
        if not (gated and change.metric.can_pass):
            return GateResult(change.metric.name, cells)
        failing_verdicts = ("worse", "cannot_tell") if comparison.margin else ("worse",)
        outcome: Outcome = "failed" if change.verdict in failing_verdicts else "passed"
        figures = f", at {difference} (likely {likely})" if change.test else ""
        reason = f"{verdict}{figures}. {conclusions.advice(change)}".strip()
        return GateResult(
            change.metric.name, cells, outcome if change.verdict else "undecided", reason
        )

    findings = list(map(finding, comparison.changes))
    if gated and all(each.outcome == "not gated" for each in findings):
        raise UserError("No shared metric has numbers or passing labels to gate on.")
    notes = [] if comparison.is_paired else [conclusions.UNPAIRED]
    checked = gated or failing is not None
    limit = MAX_FAILED_GATED if failing is None else failing
    return Gate(
        f"{comparison.candidate.name} against {comparison.baseline.name}",
        ["Metric", "Verdict", "Difference", "Likely range", "Rows"],
        findings,
        faults(comparison.candidate, summaries, limit) if checked else [],
        notes + [rescoring.notice(run) for run in comparison.scored_again],
    )


def _check_bounds(summary: Summary, bounds: list[Bound]) -> GateResult:
    found = GateResult(summary.metric.name, wording.summary_cells(summary))
    if not bounds:
        return found
    what, figure = "mean", summary.mean
    if summary.metric.scale != "numeric":
        what, figure = "pass rate", summary.pass_rate
    if figure is None:
        return found._replace(outcome="undecided", reason="No row has a score.")
    reason = f"The {what} is {figure:.4g}, and must be {' and '.join(map(str, bounds))}."
    passes = all(each.holds(figure) for each in bounds)
    return found._replace(outcome="passed" if passes else "failed", reason=reason)
